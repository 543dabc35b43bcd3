#include <algorithm>

#include "core/format.hpp"
#include "formats/picker_file.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/exposure_loop.hpp"
#include "jobs/map_tools.hpp"
#include "jobs/pick_references.hpp"
#include "jobs/pick_report.hpp"
#include "jobs/picker/images.hpp"
#include "jobs/picks_output.hpp"
#include "methods/learned_picking/scan.hpp"
#include "methods/picking/diameter.hpp"
#include "methods/picking/references.hpp"

namespace frazil {
namespace {

constexpr std::size_t kSampled = 8, kOverlays = 4, kMostWithAllPeaks = 40;
constexpr double kUsualDiameter = 150, kUsualResolution = 20;  // Å
constexpr const char* kNoiseWarning =
    "The peaks look like noise, as on empty ice. If you see particles, check --diameter and the pixel size, "
    "give --bright if they are brighter than the ice, or give a --threshold.";
constexpr const char* kMemoryRemedy = "Check --diameter and the pixel size, or raise --low-pass.";

/// A few micrographs from all through the table, on which the job makes its choices.
struct MicrographSample {
  std::vector<std::size_t> rows;
  std::vector<PickingImage> images;
  bool bright = false;
};

ExposureStep picking_step(const Exposures& micrographs, const PickingGrid& grid) {
  const auto [pixels, area] = largest_size(micrographs);
  return {.title = "Picking",
          .bytes_each = std::max(2 * sizeof(float) * pixels, picking_bytes(area, grid)),
          .bytes_shared = picking_bytes(area, grid) / 2,
          .remedy = kMemoryRemedy};
}

MicrographSample read_sample(Job& job, Exposures& micrographs, const PickingGrid& grid, bool bright) {
  const ExposureStep step = picking_step(micrographs, grid);
  job.require_memory(step.bytes_each + step.bytes_shared, step.remedy);
  const std::vector<std::size_t> rows = micrographs.good_rows();
  const std::size_t count = std::min(kSampled, rows.size());
  job.progress().begin("Reading a sample", count);
  MicrographSample sample{{}, {}, bright};
  for (std::size_t part = 0; part < count; ++part) {
    for (std::size_t i = part * rows.size() / count; i < (part + 1) * rows.size() / count; ++i) {
      try {
        sample.images.push_back(read_picking_image(job.devices(), micrographs, rows[i], grid, bright));
        sample.rows.push_back(rows[i]);
        break;
      } catch (const InputError& error) {
        micrographs.faults[rows[i]] = error.cause();
      }
    }
    job.progress().advance(1);
  }
  if (sample.rows.empty()) save_faults(job, micrographs);
  return sample;
}

std::optional<BlobShape> given_shape(const Job& job) {
  const auto name = std::ranges::find(kBlobShapeNames, job.parameters().text("shape"));
  if (name == kBlobShapeNames.end()) return std::nullopt;
  return static_cast<BlobShape>(name - kBlobShapeNames.begin());
}

double choose_pick_diameter(Job& job, Exposures& micrographs, std::span<const Volume> references) {
  if (job.parameters().has("diameter")) return job.parameters().real("diameter");
  std::optional<double> measured;
  if (references.empty()) {
    const MicrographSample sample =
        read_sample(job, micrographs, blob_grid(kSmallestDiameterScale), job.parameters().flag("bright"));
    job.progress().begin("Estimating the diameter", 0);
    measured = estimate_picking_diameter(job.devices(), sample.images, given_shape(job));
  } else {
    measured = reference_diameter(references);
  }
  const std::string source = references.empty() ? "the micrographs" : "the reference";
  if (!measured) job.progress().warn(formatted("No particle stands out in {}. Give --diameter.", source));
  const double diameter = std::max(10.0, std::round(measured.value_or(kUsualDiameter)));
  job.chose("diameter", diameter, measured ? "measured on " + source : "a guess");
  return diameter;
}

PickingGrid choose_grid(const Job& job, const Exposures& micrographs, double diameter, bool blobs) {
  const Values& parameters = job.parameters();
  PickingGrid grid = blobs ? blob_grid(diameter)
                           : PickingGrid{diameter, std::clamp(kUsualResolution, diameter / 15, diameter / 4)};
  if (parameters.has("low-pass")) {
    grid.resolution = parameters.real("low-pass");
    if (grid.resolution < diameter / 40 || grid.resolution > diameter / 2) {
      throw InputError("--low-pass",
                       formatted("{:g} Å does not suit particles of {:g} Å", grid.resolution, diameter),
                       formatted("Give from {:.3g} to {:.3g}.", diameter / 40, diameter / 2));
    }
  }
  const double pixel_size = std::ranges::max(micrographs.optics, {}, &OpticsGroup::pixel_size).pixel_size;
  grid.resolution = std::max(grid.resolution, 2.5 * pixel_size);
  if (grid.resolution > diameter / 2) {
    throw InputError("--diameter", formatted("{:g} Å is under five pixels of {:g} Å", diameter, pixel_size),
                     "Give it in Å, and check the pixel size.");
  }
  return grid;
}

/// The best comes first.
std::vector<Blob> choose_blob(Job& job, std::span<const PickingField> fields, const PickingGrid& grid) {
  job.progress().begin("Trying shapes", 0);
  std::vector<Blob> blobs = rank_blobs(job.devices(), fields, grid, given_shape(job));
  const Blob& best = blobs.front();
  if (!given_shape(job))
    job.chose("shape", best.shape_name(),
              formatted("at {:.0f} × {:.0f} Å, it fits best", best.length, best.width));
  job.result("shape", best.shape_name());
  return blobs;
}

std::vector<Volume> template_images(Job& job, std::vector<Volume> references, const PickingGrid& grid) {
  for (Volume& reference : references) reference = picking_reference(reference, grid);
  if (job.has_input("map"))
    references = picking_projections(references.front(), Symmetry(job.parameters().text("symmetry")), grid);
  job.result("templates", references.size(), "Templates");
  return references;
}

PickingRules picking_rules(const Values& parameters, const PickingRules& usual) {
  const auto given = [&](const char* name) {
    return parameters.has(name) ? std::optional(parameters.real(name)) : std::nullopt;
  };
  return {.spacing = given("spacing").value_or(usual.spacing),
          .margin = given("margin").value_or(usual.margin),
          .threshold = given("threshold"),
          .max_power = given("max-power")};
}

void report_picks(Job& job, const Exposures& micrographs, const MicrographSample& sample,
                  std::vector<FieldPicks> found, const PickingGrid& grid) {
  for (std::size_t i = 0; i < sample.rows.size(); i += 1 + (sample.rows.size() - 1) / kOverlays) {
    const std::size_t row = sample.rows[i];
    if (micrographs.faults[row].empty())
      report_pick_overlay(job.report(), job.devices(), micrographs.files[row].filename().string(),
                          sample.images[i], found[row], grid);
  }
  std::vector<FieldPicks> searched;
  for (const std::size_t row : micrographs.good_rows()) searched.push_back(std::move(found[row]));
  const PickLimits limits = median_limits(searched);
  job.result("threshold", limits.threshold, "Median threshold");
  job.result("max_power", limits.max_power);
  report_pick_statistics(job.report(), searched,
                         job.has_input("picker") ? "log likelihood ratio" : "standard deviations of noise");
}

void save_found(Job& job, const Exposures& micrographs, std::span<const FieldPicks> found,
                const PickingGrid& grid) {
  std::vector<std::vector<Pick>> picks;
  for (std::size_t row = 0; row < found.size(); ++row) {
    const auto scale = static_cast<float>(grid.pixel_size() / micrographs.optics_of(row).pixel_size);
    for (Pick& pick : picks.emplace_back(found[row].picks)) {
      pick.x *= scale;
      pick.y *= scale;
    }
  }
  save_faults(job, micrographs);
  save_picks(job, micrographs, picks);
}

/// Picks, saves and reports. `choices` names what the job worked out, on which each result depends.
void pick_all(Job& job, Exposures& micrographs, const MicrographSample& sample, const PickingGrid& grid,
              const std::function<FieldPicks(const PickingImage&)>& picker, const std::string& choices) {
  Devices& devices = job.devices();
  ExposureStep step = picking_step(micrographs, grid);
  step.depends_on = [&](std::size_t) { return choices; };
  step.agreed = choices;
  for (const std::size_t row : sample.rows) step.agreed += " " + std::to_string(row);
  const std::size_t stride = 1 + micrographs.size() / kMostWithAllPeaks;
  std::vector<FieldPicks> found = process_exposures<FieldPicks>(job, micrographs, step, [&](std::size_t row) {
    const auto index = static_cast<std::size_t>(std::ranges::find(sample.rows, row) - sample.rows.begin());
    if (index < sample.rows.size()) return picker(sample.images[index]);
    FieldPicks result = picker(read_picking_image(devices, micrographs, row, grid, sample.bright));
    if (row % stride != 0) result.others = std::vector<Pick>();
    return result;
  });
  save_found(job, micrographs, found, grid);
  report_picks(job, micrographs, sample, std::move(found), grid);
}

void run_with_picker(Job& job) {
  for (const std::string other : {"templates", "map"}) {
    if (job.has_input(other))
      throw InputError("--" + other, "does not go with --picker", "Give one of them.");
  }
  refuse_parameters(job, {"shape", "symmetry", "low-pass"}, "does not go with --picker");
  const Source& source = job.input("picker");
  const PickerModel model = read_picker(source.file);
  const PickingGrid grid = learned_grid(model);
  Exposures micrographs = load_exposures(job, ExposureKind::kMicrographs);
  check_network_pixels(job, micrographs, grid, source.file);
  const double diameter = job.parameters().real_or("diameter", model.diameter);
  job.result("diameter", diameter, "Diameter", "Å");
  const PickingRules rules = picking_rules(job.parameters(), learned_rules(model, diameter));
  Devices& devices = job.devices();
  const auto pick_one = [&](const PickingImage& image) {
    return pick_with_model(devices, model, rules, image);
  };
  pick_all(job, micrographs,
           read_sample(job, micrographs, grid, model.bright || job.parameters().flag("bright")), grid,
           pick_one, source.fingerprint);
}

void run(Job& job) {
  if (job.has_input("picker")) return run_with_picker(job);
  std::vector<Volume> references = read_pick_references(job);
  const bool blobs = references.empty();
  Exposures micrographs = load_exposures(job, ExposureKind::kMicrographs);
  const double diameter = choose_pick_diameter(job, micrographs, references);
  job.result("diameter", diameter, "Diameter", "Å");
  const PickingGrid grid = choose_grid(job, micrographs, diameter, blobs);
  const MicrographSample sample = read_sample(job, micrographs, grid, job.parameters().flag("bright"));
  Devices& devices = job.devices();
  const std::vector<PickingField> fields = sample_fields(devices, sample.images, grid);
  if (fields.empty()) {
    throw InputError(job.input("micrographs").file,
                     formatted("its micrographs are blank, or too small for particles of {:g} Å", diameter),
                     "Check --diameter and the pixel size.");
  }

  const std::vector<Blob> tried = blobs ? choose_blob(job, fields, grid) : std::vector<Blob>(1);
  const Blob& blob = tried.front();
  const std::vector<Volume> images =
      blobs ? blob_images(blob, grid) : template_images(job, std::move(references), grid);
  Picker picker(devices, {images, grid}, grid, picking_rules(job.parameters(), usual_picking_rules(diameter)),
                fields);
  picker.learn(fields);
  if (!picker.has_learned()) job.progress().warn(kNoiseWarning);

  const auto pick_one = [&](const PickingImage& image) {
    return picker(make_picking_field(devices, image, grid));
  };
  pick_all(job, micrographs, sample, grid, pick_one,
           formatted("{} {} {} {}", diameter, static_cast<int>(blob.shape), blob.length, blob.width));
  blobs ? report_blobs(job.report(), tried) : report_pick_templates(job.report(), images);
}

std::vector<Parameter> pick_parameters() {
  return {
      diameter_parameter("measured on the reference, or else on the micrographs"),
      {.name = "shape",
       .type = ParameterType::kText,
       .help = "The blob to look for, if there are no templates and no map.",
       .default_value = "auto",
       .choices = {"auto", kBlobShapeNames[0], kBlobShapeNames[1], kBlobShapeNames[2]}},
      symmetry_parameter(),
      {.name = "low-pass",
       .help = "The finest detail that is matched. A reference finds its finer detail even in pure noise.",
       .unit = "Å",
       .automatic = "20 with a reference, and a seventh of the diameter for blobs",
       .minimum = 4,
       .maximum = 5000},
      {.name = "threshold",
       .help = "The least score of a pick, in standard deviations of the noise, or a picker's log likelihood "
               "ratio.",
       .automatic = "for each micrograph, from the noise; or the picker's",
       .minimum = 0,
       .maximum = 1000},
      {.name = "max-power",
       .help = "Places of more contrast than this are taken for contamination.",
       .automatic = "from the typical pick",
       .minimum = 0.1,
       .maximum = 1e6},
      {.name = "spacing",
       .help = "The least distance between picks.",
       .unit = "Å",
       .automatic = "0.6 diameters",
       .minimum = 1,
       .maximum = 20000},
      {.name = "margin",
       .help = "The least distance from a pick to an edge.",
       .unit = "Å",
       .automatic = "an eighth of the diameter; or as near as the picker's labels came",
       .minimum = 0,
       .maximum = 20000},
      bright_parameter()};
}

/// The filters take about as much again as the micrograph and its transform.
Resources estimate(const JobRecord& record) {
  const std::uint64_t each =
      4 * sizeof(float) * sample_exposure(record, ExposureKind::kMicrographs).shape.size();
  return {.memory_bytes = 2 * each + table_memory(record, "micrographs"), .bytes_each_thread = each};
}

}  // namespace

JobType pick_job() {
  std::vector<Output> outputs = pick_outputs();
  outputs.push_back(rejected_exposures_output(ExposureKind::kMicrographs));
  return {
      .name = "pick",
      .summary = "Finds particles on micrographs, with blobs, templates, a map or a trained picker.",
      .description =
          "Without a reference it tries round, elongated and hollow blobs on a sample of the micrographs, "
          "and uses the one that fits best. CTF fits are used if the table has them.\n\n"
          "Thresholds follow from the noise, so empty ice gives few picks or none. Contamination and carbon "
          "are avoided.\n\n"
          "A picker from `train-picker` brings its own diameter, threshold and margin, and works at any "
          "pixel size. "
          "With one, --diameter only sets the default of --spacing.",
      .example = "--micrographs ctf --diameter 130 --out picks",
      .inputs =
          {exposures_input(ExposureKind::kMicrographs),
           {.name = "templates",
            .kind = DataKind::kImages,
            .help = "Centred images of white particles. Of a `classify-2d` job, the classes that score well.",
            .optional = true},
           {.name = "map",
            .kind = DataKind::kMap,
            .help = "A map whose projections are the templates.",
            .optional = true},
           {.name = "picker",
            .help = "A network from `train-picker`, in place of blobs or templates.",
            .optional = true}},
      .parameters = pick_parameters(),
      .outputs = std::move(outputs),
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_split = true};
}

}  // namespace frazil
