#include "jobs/picker/labels.hpp"

#include <algorithm>

#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "core/random.hpp"
#include "jobs/extraction/extraction.hpp"
#include "jobs/picker/images.hpp"
#include "jobs/picks_input.hpp"
#include "methods/learned_picking/training.hpp"
#include "methods/picking/diameter.hpp"

namespace frazil {
namespace {

constexpr const char* kTrainingMemoryRemedy =
    "Check --diameter and the pixel size, or label fewer micrographs.";

void require_labels(const Job& job, std::size_t count, const char* where) {
  if (count >= kFewestLabels) return;
  throw InputError(extraction_source(job).file,
                   formatted("only {} of its particles {}, and {} are needed", count, where, kFewestLabels),
                   formatted("Give a few hundred. {}", kScaleRemedy));
}

/// How many of the first micrographs hold `labels`; all of them, if they do not.
std::size_t enough_for(std::span<const LabelledMicrograph> labelled, std::size_t labels) {
  std::size_t count = 0;
  for (std::size_t held = 0; count < labelled.size() && held < labels; ++count)
    held += labelled[count].centres.size();
  return count;
}

/// Calls work(i) for each of `count` micrographs, on as many threads as the memory allows. What is kept of
/// each takes a float for each of the grid's pixels.
void read_within_budget(Job& job, const Exposures& micrographs, std::size_t count, const PickingGrid& grid,
                        const std::function<void(std::size_t)>& work) {
  constexpr std::uint64_t kFieldImages = 20;
  const auto [pixels, area] = largest_size(micrographs);
  const auto kept = static_cast<std::uint64_t>(sizeof(float) * area / square(grid.pixel_size()));
  const std::uint64_t each = std::max(2 * sizeof(float) * pixels, kFieldImages * kept),
                      shared = count * kept + job.threads() * kScanBytes;
  job.require_memory(shared + each, kTrainingMemoryRemedy);
  const std::size_t lanes = std::clamp<std::uint64_t>((job.memory_budget() - shared) / each, 1, count);
  parallel_for(lanes, [&](std::size_t lane) {
    for (std::size_t i = lane; i < count; i += lanes) {
      work(i);
      job.progress().advance(1);
    }
  });
}

std::optional<double> measure_label_diameter(Job& job, const Exposures& micrographs,
                                             std::span<const LabelledMicrograph> labelled) {
  constexpr std::size_t kEnoughLabels = 300, kMostImages = 32;
  const PickingGrid grid = blob_grid(kSmallestDiameterScale);
  const bool bright = job.parameters().flag("bright");
  Devices& devices = job.devices();
  std::vector<PickingImage> images(std::min(kMostImages, enough_for(labelled, kEnoughLabels)));
  job.progress().begin("Measuring the diameter", images.size());
  read_within_budget(job, micrographs, images.size(), grid, [&](std::size_t i) {
    try {
      images[i] = read_picking_image(devices, micrographs, labelled[i].row, grid, bright);
    } catch (const InputError&) {
      return;  // It is set aside when it is read again.
    }
  });
  std::vector<std::vector<Vec2>> centres;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (!images[i].pixels.empty()) centres.push_back(labelled[i].centres_on(grid));
  }
  std::erase_if(images, [](const PickingImage& image) { return image.pixels.empty(); });
  return images.empty() ? std::nullopt : diameter_about(images, centres);
}

}  // namespace

std::vector<Vec2> LabelledMicrograph::centres_on(const PickingGrid& grid) const {
  std::vector<Vec2> places;
  for (const Vec2 centre : centres) places.push_back(1 / grid.pixel_size() * centre);
  return places;
}

std::vector<LabelledMicrograph> read_labels(Job& job, const Exposures& micrographs) {
  constexpr double kDuplicateDistance = 20;  // Å
  constexpr std::size_t kEnoughLabels = 3000, kEnoughMicrographs = 24;
  if (job.has_input("picks") == job.has_input("particles")) {
    throw InputError("train-picker", "takes exactly one of --picks and --particles",
                     "Give picks made by hand, or the particles of good classes.");
  }
  const ExtractionPlan plan = plan_extraction(job, micrographs, true, kDuplicateDistance);
  require_labels(job, plan.hosts.size(), "lie on these micrographs");
  std::vector<LabelledMicrograph> labelled(micrographs.size());
  for (std::size_t i = 0; i < plan.hosts.size(); ++i) {
    const std::size_t row = labelled[plan.hosts[i]].row = plan.hosts[i];
    labelled[row].centres.push_back(micrographs.optics_of(row).pixel_size *
                                    Vec2{1.0 * plan.centres[i].x, 1.0 * plan.centres[i].y});
  }
  std::erase_if(labelled, [](const LabelledMicrograph& one) { return one.centres.empty(); });
  std::ranges::sort(labelled, {},
                    [&](const LabelledMicrograph& one) { return Random{job.seed(), one.row}.bits(); });
  const std::size_t used =
      std::clamp(enough_for(labelled, kEnoughLabels), kEnoughMicrographs, kMostLabelledMicrographs);
  if (used < labelled.size()) {
    job.progress().note(
        formatted("It learns from {} of the {} labelled micrographs.", used, labelled.size()));
    labelled.resize(used);
  }
  return labelled;
}

double choose_label_diameter(Job& job, const Exposures& micrographs,
                             std::span<const LabelledMicrograph> labelled) {
  if (job.parameters().has("diameter")) return job.parameters().real("diameter");
  const Source& source = extraction_source(job);
  const std::optional<double> earlier = earlier_diameter(source),
                              found = earlier ? earlier : measure_label_diameter(job, micrographs, labelled);
  if (!found) {
    throw InputError(source.file, "no particle stands out about its coordinates",
                     formatted("Give --diameter, or --bright for negative stain. {}", kScaleRemedy));
  }
  const double diameter = std::clamp(std::round(*found), 10.0, 10000.0);
  job.chose("diameter", diameter, earlier ? "as the labels' job had it" : "measured about the labels");
  return diameter;
}

LabelledImages read_labelled_images(Job& job, Exposures& micrographs,
                                    std::vector<LabelledMicrograph>& labelled, const PickingGrid& grid) {
  const bool bright = job.parameters().flag("bright");
  Devices& devices = job.devices();
  std::vector<NetworkImage> images(labelled.size());
  job.progress().begin("Reading the micrographs", labelled.size());
  read_within_budget(job, micrographs, labelled.size(), grid, [&](std::size_t i) {
    const std::size_t row = labelled[i].row;
    try {
      if (!micrographs.faults[row].empty()) return;
      const PickingImage image = read_picking_image(devices, micrographs, row, grid, bright);
      PickingField field;
      images[i] = NetworkImage(level_image(devices, image, grid, field)->take());
    } catch (const InputError& error) {
      micrographs.faults[row] = error.cause();
    }
  });
  save_faults(job, micrographs);
  std::erase_if(labelled,
                [&](const LabelledMicrograph& one) { return !micrographs.faults[one.row].empty(); });
  std::erase_if(images, [](const NetworkImage& image) { return image.shape().size() == 0; });

  std::vector<ParticleLabel> labels;
  for (std::size_t i = 0; i < images.size(); ++i) {
    job.depends_on(micrographs.files[labelled[i].row]);
    for (const Vec2 place : labelled[i].centres_on(grid)) {
      if (images[i].depth_of(place) >= -1) labels.push_back({i, place});
    }
  }
  require_labels(job, labels.size(), "lie within micrographs that can be used");
  job.result("micrographs", images.size(), "Micrographs");
  job.result("labels", labels.size(), "Labels");
  return hold_out_labels(grid, std::move(images), std::move(labels), job.seed());
}

}  // namespace frazil
