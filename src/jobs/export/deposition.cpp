#include <algorithm>
#include <array>

#include "compute/fft.hpp"
#include "compute/voxel_loops.hpp"
#include "core/format.hpp"
#include "formats/fsc_xml.hpp"
#include "formats/mrc.hpp"
#include "formats/particle_loader.hpp"
#include "jobs/export/export.hpp"
#include "jobs/export/methods_table.hpp"
#include "jobs/external/results.hpp"
#include "jobs/half_maps_input.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/report/html.hpp"
#include "methods/maps/mask.hpp"
#include "methods/maps/surface.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

struct Deposition {
  Volume primary, mask, half_a, half_b;
  Vec3 origin;  ///< Å, of the first voxel
  FscXml fsc;
  DepositedMap facts;
};

bool is_output_of(const std::optional<PastJob>& job, const char* output, const Source& source) {
  const std::optional<Source> own = job ? job->output(output) : std::nullopt;
  std::error_code error;
  return own && fs::equivalent(own->file, source.file, error);
}

/// `--map J7` names a job, whose sharpened map is meant. Any other file is itself the primary map.
bool has_own_primary(const Job& job, const ExportSources& sources) {
  if (!job.has_input("map")) return false;
  return !is_output_of(sources.map_job, "half_a", *sources.half_a) ||
         !(is_output_of(sources.map_job, "map", job.input("map")) ||
           is_output_of(sources.map_job, "sharpened", job.input("map")));
}

bool is_assessed(const Job& job, const ExportSources& sources) {
  const auto is_there = [&](const char* output) { return sources.map_job->output(output).has_value(); };
  return !job.has_input("mask") && is_output_of(sources.map_job, "half_a", *sources.half_a) &&
         is_output_of(sources.map_job, "half_b", *sources.half_b) &&
         std::ranges::all_of(std::array{"sharpened", "mask", "fsc_xml"}, is_there) &&
         parse_number(sources.map_job->result("resolution")).has_value();
}

Volume read_on_grid(const fs::path& file, Shape shape) {
  const MrcReader reader(file);
  if (const Shape own = reader.header().shape(); own != shape) {
    throw InputError(file,
                     formatted("it has {} × {} × {} voxels, but the other maps have {} × {} × {}", own.nx,
                               own.ny, own.nz, shape.nx, shape.ny, shape.nz),
                     "Give maps on one grid, as EMDB requires.");
  }
  Volume map = reader.read_volume();
  check_finite(map, file);
  return map;
}

Deposition take_assessed(Job& job, const PastJob& source) {
  const auto file = [&](const char* output) { return source.output(output).value().file; };
  const MrcHeader header = MrcReader(file("sharpened")).header();
  constexpr int kMapsHeld = 8;
  job.require_memory(kMapsHeld * sizeof(float) * header.shape().size());
  const auto read = [&](const char* output) { return read_on_grid(file(output), header.shape()); };
  return {read("sharpened"),
          read("mask"),
          read("half_a"),
          read("half_b"),
          header.placement.origin,
          read_fsc_xml(file("fsc_xml")),
          {.resolution = parse_number(source.result("resolution")).value(),
           .bfactor = parse_number(source.result("bfactor"))}};
}

Deposition assess_here(Job& job, const ExportSources& sources) {
  GivenHalfMaps given = read_half_maps(job, sources.half_a->file, sources.half_b->file, assessment_bytes);
  job.progress().begin("Assessing the map", 0);
  const std::string mask = given.mask ? "the given mask" : "a mask made from the map";
  MapAssessment assessment = assess(given.maps, {.mask = std::move(given.mask), .seed = job.seed()});
  const Volume& map = given.maps.map;
  FscXml fsc{"Frazil masked-corrected FSC", {}, assessment.fsc.corrected};
  for (int shell = 0; shell < std::ssize(fsc.correlation); ++shell)
    fsc.frequency.push_back(shell / (map.box() * map.pixel_size));
  const DepositedMap facts{
      .resolution = assessment.resolution,
      .bfactor = assessment.sharpened.bfactor,
      .own_step = "The FSC of the half maps was taken under " + mask +
                  (has_own_primary(job, sources) ? "." : ", and their mean was sharpened.")};
  job.progress().note(facts.own_step);
  return {std::move(assessment.sharpened.map),
          std::move(assessment.mask),
          std::move(given.maps.half_a),
          std::move(given.maps.half_b),
          given.origin,
          std::move(fsc),
          facts};
}

/// An adopted job's maps are links, which its program may have overwritten since their FSC was copied.
void check_links(const PastJob& source) {
  if (source.record.type != "external") return;
  for (const Output& map : external_map_outputs()) {
    const std::optional<Source> link = source.output(map.name);
    const auto taken = source.record.inputs.find(input_for(map));
    if (!link || taken == source.record.inputs.end() || !fs::is_symlink(link->file)) continue;
    if (file_fingerprint(link->file) == taken->second.front().fingerprint) continue;
    throw InputError(taken->second.front().file, "has changed since it was adopted",
                     "Run `frazil adopt` again, and export the job that it adds.");
  }
}

/// Sharpening and filtering leave a map's FSC with its halves near 1. Turning or mirroring it does not.
void warn_if_unlike_halves(Job& job, const Deposition& set) {
  Volume sum = set.half_a;
  change_voxels(sum, std::plus<>(), set.half_b);
  const ShellCurve curve = fsc(fft(masked(set.primary, set.mask)), fft(masked(sum, set.mask)));
  const double agreement = resolution_at(curve, sum.box(), sum.pixel_size, 0.5);
  if (agreement < 1.5 * set.facts.resolution) return;
  job.progress().warn(
      formatted("{} agrees with the half maps only to {:.1f} Å. If it was mirrored or moved, do the same to "
                "them and to "
                "the mask, and give those with --half-a, --half-b and --mask.",
                job.input("map").file.string(), agreement));
}

Deposition gather_maps(Job& job, const ExportSources& sources) {
  job.progress().begin("Reading the maps", 0);
  if (sources.map_job) check_links(*sources.map_job);
  Deposition set =
      is_assessed(job, sources) ? take_assessed(job, *sources.map_job) : assess_here(job, sources);
  if (has_own_primary(job, sources)) {
    const double pixel_size = set.primary.pixel_size;
    set.primary = read_on_grid(job.input("map").file, set.primary.shape());
    if (constexpr double kRounding = 1e-3; std::abs(set.primary.pixel_size / pixel_size - 1) > kRounding) {
      throw InputError(
          job.input("map").file,
          formatted("its pixels are {:.5g} Å, but those of the half maps {:.5g} Å", set.primary.pixel_size,
                    pixel_size),
          "Calibrate the half maps with `frazil postprocess --pixel-size`, and export that job.");
    }
    set.facts.bfactor.reset();
    warn_if_unlike_halves(job, set);
  }
  // EMDB wants these equal to the last digit.
  for (Volume* map : {&set.mask, &set.half_a, &set.half_b}) map->pixel_size = set.primary.pixel_size;
  set.facts.box = set.primary.box();
  set.facts.pixel_size = set.primary.pixel_size;
  return set;
}

void write_deposited_maps(const fs::path& folder, const Deposition& set) {
  MrcPlacement placement;
  placement.origin = set.origin;
  write_volume(folder / "primary_map.mrc", set.primary, placement);
  write_volume(folder / "half_map_1.mrc", set.half_a, placement);
  write_volume(folder / "half_map_2.mrc", set.half_b, placement);
  write_volume(folder / "mask.mrc", set.mask, placement);
  write_fsc_xml(folder / "fsc.xml", set.fsc);
}

double choose_contour(Job& job, const Deposition& set) {
  if (job.was_given("contour")) return job.parameters().real("contour");
  const double level = parse_number(formatted("{:.3g}", suggest_contour(set.primary, set.mask))).value_or(0);
  job.chose("contour", level, "to part particle from solvent within the mask");
  return level;
}

void draw_map(Job& job, const fs::path& file, const Deposition& set) {
  constexpr int kSide = 500;                 // pixels, as EMDB asks
  constexpr double kVolumePerDalton = 1.21;  // Å³, of protein
  const auto level = static_cast<float>(set.facts.contour);
  const double volume = enclosed_volume(set.primary, set.mask, level);
  if (volume == 0) {
    throw InputError(
        "--contour", formatted("no voxel within the mask reaches {:.3g}", level),
        formatted("Give a level below the map's maximum, {:.3g}.", std::ranges::max(set.primary)));
  }
  job.progress().begin("Drawing the map", 0);
  Gallery gallery{
      .title = "The primary map at its contour level",
      .caption = formatted("The first is picture.png. Within the mask, {:.3g} encloses the volume of "
                           "{:.0f} kDa of protein. Check the level in a viewer.",
                           level, volume / kVolumePerDalton / 1000)};
  for (const auto& [angles, label] :
       {std::pair{Euler{-60, 60, 90}, "Oblique"}, {{0, 0, 0}, "Along z"}, {{0, 90, 90}, "Along x"}}) {
    const int side = gallery.pictures.empty() ? kSide : kSide / 2;
    const Volume image = draw_surface(set.primary, set.mask, level, to_matrix(angles), side);
    gallery.pictures.push_back({side, side, {image.begin(), image.end()}, label, 0.F, 1.F});
  }
  write_file(file, picture_png(gallery.pictures.front()));
  job.report().gallery(gallery);
}

MapProvenance find_provenance(Job& job, const ExportSources& sources) {
  MapProvenance found{sources.map_job, job_behind(sources.half_a->file), {}, {}, {}};
  if (has_own_primary(job, sources)) found.primary_job = job_behind(job.input("map").file);
  if (found.refinement) found.refinement = refinement_behind(*found.refinement);
  std::optional<Source> table = sources.particles;
  if (!table && found.refinement) {
    table = found.refinement->output("particles");
    const auto& inputs = found.refinement->record.inputs;
    if (!table && inputs.contains("particles")) table = inputs.at("particles").front();
  }
  if (!table) return found;
  found.particles_job = job_behind(table->file);
  try {
    Progress unheard;
    found.particles = read_particle_table(table->file, unheard);
  } catch (const InputError& error) {
    if (sources.particles) throw;
    job.progress().warn("The particles' values are left to fill in. " + error.subject() + ": " +
                        error.cause() + ".");
  }
  const std::string refined = found.refinement ? found.refinement->result("particles") : "";
  if (found.particles && !refined.empty() && refined != std::to_string(found.particles->rows.rows()))
    job.progress().warn(formatted("{} has {} particles, but the map was made of {}.", table->file.string(),
                                  found.particles->rows.rows(), refined));
  return found;
}

}  // namespace

void export_deposition(Job& job, const ExportSources& sources) {
  Deposition set = gather_maps(job, sources);
  set.facts.contour = choose_contour(job, set);
  const Methods methods = describe_methods(set.facts, find_provenance(job, sources));
  if (std::ranges::all_of(set.fsc.correlation, [](double value) { return value >= kHalfMapThreshold; }))
    job.progress().warn("The FSC never falls to 0.143, so the resolution given is only the pixels' limit.");

  const fs::path folder = job.output("emdb");
  job.report().section("For EMDB");
  draw_map(job, folder / "picture.png", set);
  job.progress().begin("Writing the maps", 0);
  write_deposited_maps(folder, set);
  write_file(folder / "methods.md", methods_markdown(methods));
  write_file(folder / "methods.csv", methods_csv(methods));
  std::string citations;
  for (const std::vector<std::string>& row : methods.references.rows)
    citations += row[0] + ". " + row[1] + "\n";
  write_file(folder / "citations.txt", citations);

  job.result("resolution", set.facts.resolution, "Resolution", "Å");
  job.result("contour", set.facts.contour, "Contour level");
  job.result("to_fill_in",
             std::ranges::count(methods.statistics.rows, kToFillIn, [](auto& row) { return row.back(); }),
             "Values to fill in");
  Plot plot = fsc_plot("Fourier shell correlation", 0, {});
  plot.series.push_back({"Corrected", set.fsc.frequency, set.fsc.correlation});
  job.report().plot(plot);
  for (const ReportTable& table : {methods.statistics, methods.references, methods.steps})
    job.report().table(table);
}

}  // namespace frazil
