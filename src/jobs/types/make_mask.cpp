#include <algorithm>

#include "compute/fft.hpp"
#include "core/format.hpp"
#include "formats/model.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/map_tools.hpp"
#include "jobs/model_input.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/mask_parts.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/sections.hpp"

namespace frazil {
namespace {

constexpr int kCopies = 7;

struct Grid {
  int box = 0;
  double pixel_size = 0;
  std::optional<Vec3> centre;  ///< Å; absent unless a file places the box
};

/// Whether the map's density is a part of the mask, or only lends its grid.
bool uses_density(const Job& job) {
  if (!job.has_input("map")) return false;
  return job.was_given("threshold") || job.was_given("low-pass") ||
         !(job.has_input("mask") || job.has_input("model") || job.was_given("shape"));
}

void check_request(const Job& job) {
  const std::size_t parts = job.inputs("mask").size() + (uses_density(job) ? 1 : 0) +
                            job.inputs("model").size() + (job.was_given("shape") ? 1 : 0);
  if (parts == 0) {
    throw InputError("make-mask", "it has nothing to make a mask from",
                     "Give --map, --model, --shape or --mask.");
  }
  if (parts == 1) {
    refuse_parameters(
        job, {"combine"},
        "needs two parts or more; beside others, --map is a part only with --threshold or --low-pass");
  }
  if (!job.has_input("map")) refuse_parameters(job, {"threshold", "low-pass"}, "applies only with --map");
  if (!job.has_input("model")) refuse_parameters(job, {"chains"}, "applies only with --model");
  if (!job.was_given("shape")) refuse_parameters(job, {"size", "centre"}, "applies only with --shape");
  if (!job.has_input("map") && !job.has_input("mask") &&
      !(job.was_given("box") && job.was_given("pixel-size"))) {
    throw InputError("make-mask", "it has no grid to make the mask on",
                     "Give --map, or both --box and --pixel-size.");
  }
}

Grid choose_grid(const Job& job, const std::optional<PlacedMap>& first) {
  const Values& parameters = job.parameters();
  const double extent = first ? first->map.box() * first->map.pixel_size : 0;
  const double pixel_size =
      parameters.has("pixel-size") ? parameters.real("pixel-size") : first->map.pixel_size;
  double box = first ? first->map.box() : 0;
  if (parameters.has("pixel-size")) box = 2 * std::round(extent / pixel_size / 2);
  if (parameters.has("box")) box = parameters.integer("box");
  check_tool_box(job, box, kCopies, parameters.has("box") ? "--box" : "--pixel-size");
  return {static_cast<int>(box), pixel_size, first ? std::optional(first->centre) : std::nullopt};
}

MaskEdge choose_edge(const Job& job, const Grid& grid, double dilation) {
  const Values& parameters = job.parameters();
  return {parameters.has("dilate") ? parameters.real("dilate") : dilation,
          parameters.has("soften") ? parameters.real("soften")
                                   : std::max(MaskSettings{}.edge, 3 * grid.pixel_size)};
}

Volume part_from_mask(Job& job, const Source& source, const Grid& grid) {
  constexpr float kRinging = 0.2F;
  Volume mask = read_placed_map(job, source, kCopies).map;
  const auto [lowest, highest] = std::ranges::minmax(mask);
  if (lowest < -kRinging || highest > 1 + kRinging) {
    throw InputError(
        source.file.string(),
        formatted("its values run from {:.3g} to {:.3g}, but a mask's lie between 0 and 1", lowest, highest),
        "If it is a map, give it as --map.");
  }
  mask = resample(mask, grid.box, grid.pixel_size);
  for (float& value : mask) value = std::clamp(value, 0.0F, 1.0F);
  if (!job.was_given("dilate") && !job.was_given("soften")) return mask;
  return mask_of_region(region_above(mask, 0.5), grid.pixel_size, choose_edge(job, grid, 0));
}

Volume part_from_density(Job& job, Volume map, const Grid& grid) {
  const Values& parameters = job.parameters();
  const std::string name = job.input("map").file.string();
  check_has_density(map, name);
  const bool automatic = !parameters.has("threshold");
  EnvelopeSettings settings;
  if (parameters.has("low-pass")) settings.low_pass = parameters.real("low-pass");
  double threshold = automatic ? 0 : parameters.real("threshold");
  if (automatic || parameters.has("low-pass")) {
    Spectrum spectrum = fft(map);
    if (automatic) {
      const std::optional<Envelope> envelope = find_envelope(spectrum, settings);
      if (!envelope) {
        throw InputError(
            name, "no bright particle stands out from the solvent",
            "Give --threshold or a coarser --low-pass. If the particle is dark, run `edit-map --invert`.");
      }
      threshold = envelope->threshold;
      job.chose("threshold", threshold, formatted("on the map low-passed to {:g} Å", settings.low_pass));
    }
    smooth_for_envelope(spectrum, settings.low_pass);
    map = inverse_fft(std::move(spectrum));
  }
  const auto [lowest, highest] = std::ranges::minmax(map);
  if (threshold <= lowest || threshold > highest) {
    throw InputError("--threshold",
                     formatted("the values of {} run from {:.4g} to {:.4g}", name, lowest, highest),
                     "Give one between those, or leave it out.");
  }
  Region region = region_above(map, threshold);
  if (automatic) drop_small_components(region, settings.smallest_component);
  job.result("threshold", threshold);
  return mask_of_region(region, grid.pixel_size, choose_edge(job, grid, MaskSettings{}.dilation));
}

/// A box that no file has placed is centred on the whole model, so that masks of its chains fit together.
Volume part_from_model(Job& job, Grid& grid) {
  const std::filesystem::path& file = job.input("model").file;
  std::vector<Atom> atoms = read_atoms(file);
  if (!grid.centre) {
    Vec3 sum;
    for (const Atom& atom : atoms) sum = sum + atom.position;
    grid.centre = (1 / static_cast<double>(atoms.size())) * sum;
  }
  if (job.was_given("chains")) atoms = read_atoms(file, comma_separated(job.parameters().text("chains")));
  std::vector<Vec3> positions(atoms.size());
  std::ranges::transform(atoms, positions.begin(),
                         [&](const Atom& atom) { return atom.position - *grid.centre; });
  check_model_in_box(
      job, positions, grid.box, grid.pixel_size,
      "Fit the model to the map and save it in that position. Or give only a large enough --box and "
      "--pixel-size, which centres the box on the model.");
  job.result("atoms", atoms.size(), "Atoms");
  return mask_of_region(region_of_atoms(positions, grid.box, grid.pixel_size), grid.pixel_size,
                        choose_edge(job, grid, MaskSettings{}.dilation));
}

Volume part_from_shape(const Job& job, const Grid& grid) {
  const std::string& shape = job.parameters().text("shape");
  const std::vector<double> size = job.was_given("size")
                                       ? parse_numbers("size", job.parameters().text("size"), 1, 3)
                                       : std::vector<double>{};
  const std::size_t count = shape == "sphere" ? 1 : shape == "cylinder" ? 2 : 3;
  if (size.size() != count || std::ranges::min(size) <= 0) {
    throw InputError(
        "--size",
        formatted("a {} needs {}", shape, std::array{"its diameter", "DIAMETER,HEIGHT", "X,Y,Z"}[count - 1]),
        "Give positive lengths in Å.");
  }
  const Solid solid{std::array{Solid::Kind::kSphere, Solid::Kind::kCylinder, Solid::Kind::kBox}[count - 1],
                    {size.front(), size[count == 3 ? 1 : 0], size.back()},
                    triple(job, "centre")};
  return mask_of_solid(solid, grid.box, grid.pixel_size, choose_edge(job, grid, 0));
}

void report_mask(Job& job, const Volume& mask, const Volume& map) {
  const double volume = mask_volume(mask), share = volume / std::pow(mask.box() * mask.pixel_size, 3);
  report_grid(job, mask);
  job.result("volume", volume, "Volume", "Å³");
  job.result("box_share", 100 * share, "Share of the box", "%");
  job.report().gallery(map_gallery("Mask", mask));
  if (map.empty()) return;
  Volume outside = mask;
  invert_mask(outside);
  apply_mask(outside, map);
  Gallery split{.title = "The map inside and outside the mask",
                .shared_grey = true,
                .caption = "Projections, on one grey scale."};
  const Volume inside = masked(map, mask);
  for (const auto& [part, name] :
       {std::pair{&inside, "Inside"}, std::pair{&std::as_const(outside), "Outside"}}) {
    for (const MapAxis axis : {MapAxis::kX, MapAxis::kY, MapAxis::kZ}) {
      split.pictures.push_back(to_picture(axial_projection(*part, axis),
                                          formatted("{}, {}", name, "xyz"[static_cast<int>(axis)])));
    }
  }
  job.report().gallery(split);
}

void run(Job& job) {
  check_request(job);
  std::optional<PlacedMap> first;
  if (job.has_input("map") || job.has_input("mask")) {
    first = read_placed_map(job, job.inputs(job.has_input("map") ? "map" : "mask").front(), kCopies);
  }
  Grid grid = choose_grid(job, first);
  const Volume map = job.has_input("map") ? resample(first->map, grid.box, grid.pixel_size) : Volume();
  first.reset();

  const std::string& how = job.parameters().text("combine");
  const Combination combination = how == "union"       ? Combination::kUnion
                                  : how == "intersect" ? Combination::kIntersection
                                                       : Combination::kDifference;
  Volume mask;
  const auto add = [&](Volume part) {
    if (mask.empty()) {
      mask = std::move(part);
    } else {
      combine_masks(mask, part, combination);
    }
  };
  for (const Source& source : job.inputs("mask")) add(part_from_mask(job, source, grid));
  job.progress().begin("Making the mask", 0);
  if (uses_density(job)) add(part_from_density(job, map, grid));
  if (job.has_input("model")) add(part_from_model(job, grid));
  if (job.was_given("shape")) add(part_from_shape(job, grid));
  if (job.parameters().flag("invert")) invert_mask(mask);
  if (std::ranges::max(mask) < 0.5F) {
    throw InputError(
        "make-mask", "the mask is empty",
        "Check that its parts lie in the box, and that --dilate, --combine and --invert leave some of them.");
  }
  const Vec3 from_first_voxel = std::floor(grid.box / 2.0) * grid.pixel_size * Vec3{1, 1, 1};
  write_placed_map(job.output("mask"), mask, grid.centre.value_or(from_first_voxel));
  report_mask(job, mask, map);
}

std::vector<Parameter> parameters() {
  using enum ParameterType;
  return {
      {.name = "threshold",
       .help = "The map's density at the surface of the particle.",
       .automatic = "a fifth of the way from the solvent to the maximum"},
      {.name = "low-pass",
       .help = "Filters the map before the threshold is applied.",
       .unit = "Å",
       .automatic = "15, or none with --threshold",
       .minimum = 1,
       .maximum = 1000},
      {.name = "chains", .type = kText, .help = "The model's chains to use, as in A,B.", .automatic = "all"},
      {.name = "shape",
       .type = kText,
       .help = "A solid. A cylinder's axis is z.",
       .choices = {"sphere", "cylinder", "box"}},
      {.name = "size",
       .type = kText,
       .help = "A sphere's diameter, a cylinder's DIAMETER,HEIGHT, or a box's X,Y,Z.",
       .unit = "Å"},
      triple_parameter("centre", "The solid's centre, as X,Y,Z from that of the box.", "Å"),
      {.name = "dilate",
       .help = "How far beyond each part the mask stays 1. A negative length shrinks the part.",
       .unit = "Å",
       .automatic = "6 for a map or a model, and else 0",
       .minimum = -1000,
       .maximum = 1000},
      {.name = "soften",
       .help = "The width of the cosine edge beyond that. 0 gives a hard edge.",
       .unit = "Å",
       .automatic = "8, or three voxels if that is more",
       .minimum = 0,
       .maximum = 1000},
      {.name = "combine",
       .type = kText,
       .help = "How to join several parts. `subtract` takes the others from the first, in the order masks, "
               "map, model, shape.",
       .default_value = "union",
       .choices = {"union", "intersect", "subtract"}},
      {.name = "invert", .type = kFlag, .help = "Exchanges inside and outside, last of all."},
      {.name = "box",
       .type = kInteger,
       .help = "The mask's box.",
       .unit = "voxels",
       .automatic = "that of the map or the first mask",
       .minimum = kSmallestToolBox,
       .maximum = kLargestToolBox},
      {.name = "pixel-size",
       .help = "The mask's pixel size.",
       .unit = "Å",
       .automatic = "that of the map or the first mask",
       .minimum = 0.1,
       .maximum = 200}};
}

}  // namespace

JobType make_mask_job() {
  return {.name = "make-mask",
          .summary = "Makes a soft mask from a map, a model, a shape or other masks.",
          .description =
              "Each part is dilated and given a soft edge, and the parts are then combined. A given mask "
              "keeps its "
              "edge unless --dilate or --soften asks for a new one, which starts from its 0.5 surface.\n\n"
              "Beside other parts, --map only lends its grid and shows in the report, unless --threshold or "
              "--low-pass is given too. A model must lie in the map as a viewer shows the two.",
          .example = "--map refined --model fitted.pdb --chains A,B --out mask",
          .inputs = {{.name = "map",
                      .kind = DataKind::kMap,
                      .help = "A map to outline, or whose grid to use.",
                      .optional = true},
                     {.name = "model",
                      .kind = DataKind::kModel,
                      .help = "A PDB or mmCIF file whose atoms to cover.",
                      .optional = true},
                     {.name = "mask",
                      .kind = DataKind::kMask,
                      .help = "A mask to change or combine, of any box and pixel size.",
                      .optional = true,
                      .repeatable = true}},
          .parameters = parameters(),
          .outputs = {{"mask", DataKind::kMask, "mask.mrc", "The mask, from 0 to 1."}},
          .run = run};
}

}  // namespace frazil
