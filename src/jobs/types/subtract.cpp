#include <algorithm>
#include <future>

#include "core/format.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/new_images.hpp"
#include "methods/maps/envelope.hpp"
#include "methods/maps/mask_parts.hpp"
#include "methods/refinement/predictions.hpp"
#include "methods/refinement/subtraction.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Those of the job that made the map, if one did.
std::vector<Source> half_maps_beside(const Source& map) {
  std::vector<Source> halves;
  const fs::path folder = map.file.has_parent_path() ? map.file.parent_path() : ".";
  try {
    const std::vector<Output> outputs = read_record(folder).value_or(JobRecord()).outputs;
    if (std::ranges::count(outputs, map.file.filename().string(), &Output::file) == 0) return {};
    for (const Output& output : outputs) {
      if (output.name.starts_with("half_") && map.file.stem() == "map" && fs::exists(folder / output.file))
        halves.push_back({folder / output.file, map.root, {}});
    }
  } catch (const InputError&) {
    return {};  // It is another program's job.json.
  }
  return halves.size() == 2 ? halves : std::vector<Source>();
}

std::vector<Volume> maps_to_subtract(Job& job, const ParticleSet& set, Volume given) {
  std::vector<Volume> maps;
  for (const Source& half : half_maps_beside(job.input("map"))) {
    job.depends_on(half.file);
    maps.push_back(read_reference(job, half, set));
  }
  job.result("used_half_maps", !maps.empty());
  if (maps.empty()) maps.push_back(std::move(given));
  return maps;
}

/// Runs of batches that go into one stack. A job that is resumed keeps those that were finished.
std::vector<std::span<const BatchPlan>> parts_of(std::span<const BatchPlan> plans) {
  constexpr std::size_t kMostBatches = 8;
  std::vector<std::span<const BatchPlan>> parts;
  for (const BatchPlan& plan : plans) {
    const bool joins =
        !parts.empty() && parts.back().size() < kMostBatches && parts.back()[0].group == plan.group;
    if (joins) {
      parts.back() = {parts.back().data(), parts.back().size() + 1};
    } else {
      parts.emplace_back(&plan, 1);
    }
  }
  return parts;
}

void write_stacks(Job& job, LoadedParticles& particles, const Subtraction& subtraction) {
  const std::vector<BatchPlan> plans = plan_batches(particles.set);
  std::uint64_t finished = 0;
  const auto state = [&](Archive& archive) { archive(finished); };
  job.checkpoints().restore(state);
  job.progress().begin("Subtracting", particles.set.particles.size());
  std::vector<std::string> stacks;
  std::vector<ImageRef> images(particles.set.particles.size());
  for (const std::span<const BatchPlan> part : parts_of(plans)) {
    const auto number = static_cast<std::uint32_t>(stacks.size());
    const fs::path file = job.output("stacks") / formatted("part_{:05}.mrcs", number + 1);
    stacks.push_back(job.table_path(file));
    const OpticsGroup& optics = particles.set.optics[part[0].group];
    std::optional<MrcStackWriter> stack;
    if (number >= finished || !fs::exists(file))
      stack.emplace(file, Shape::square(optics.box), optics.pixel_size, stack_pixel_type(job));
    std::uint32_t count = 0;
    std::future<void> writing;  // of one batch, while the next is made
    for (const BatchPlan& plan : part) {
      for (const std::size_t row : plan.particles) images[row] = {number, count++};
      job.progress().advance(plan.particles.size());
      if (!stack) continue;
      ImageStack rest = subtraction.subtract(plan);
      if (writing.valid()) writing.get();
      writing = std::async(std::launch::async, [&stack, batch = std::move(rest)] { stack->append(batch); });
    }
    if (!stack) continue;
    writing.get();
    stack->commit();
    finished = number + 1;
    job.checkpoints().save(state);
  }
  point_at_new_images(particles.table.rows, stacks, images);
}

void report_subtraction(Job& job, const LoadedParticles& particles, const Subtraction& subtraction) {
  constexpr std::size_t kShown = 6;
  job.result("share_removed", 100 * subtraction.share_removed(), "Signal removed", "%");
  job.result("subtracted_to", 1 / subtraction.calibration().frequency, "Subtracted to", "Å");
  job.report().gallery(map_gallery("What was subtracted", subtraction.removed()));
  BatchPlan plan = plan_batches(particles.set).front();
  plan.particles.resize(std::min(kShown, plan.particles.size()));
  const ImageStack rest = subtraction.subtract(plan);
  std::array galleries{Gallery{.title = "Before"}, Gallery{.title = "Subtracted"}, Gallery{.title = "After"}};
  for (int i = 0; i < rest.count(); ++i) {
    std::array<Volume, 3> views;
    views.fill(read_image(particles, plan.particles[i]));
    std::ranges::transform(views[0], rest.section(i), views[1].begin(), std::minus<>());
    std::ranges::copy(rest.section(i), views[2].begin());
    for (std::size_t kind = 0; kind < views.size(); ++kind)
      galleries[kind].pictures.push_back(blurred_picture(views[kind], std::to_string(plan.particles[i] + 1)));
  }
  for (Gallery& gallery : galleries) {
    gallery.columns = kShown;
    job.report().gallery(gallery);
  }
}

void run(Job& job) {
  LoadedParticles particles = load_alignable(job, {.poses = true});
  const ParticleSet& set = particles.set;
  const FourierGrid grid = checked_output_grid(job, set);
  Volume map = read_reference(job, job.input("map"), set);
  Volume mask = read_mask(job, grid.shape.nx, grid.pixel_size, MaskNeed::kRequired).value_or(Volume());
  if (job.parameters().flag("keep")) invert_mask(mask);
  const double diameter =
      choose_diameter(job, set, job.parameters().has("diameter") ? std::nullopt : estimate_diameter(map),
                      "measured on the map");
  job.require_memory(prediction_bytes(set, diameter) + table_bytes(particles.table.rows),
                     "Downsample the particles.");

  const JobBench bench(job, particles);
  job.progress().begin("Scaling the map to the images", 0);
  const Subtraction subtraction(*bench, set, WorkingSpace(set, diameter).lean().in_whole_pixels(),
                                maps_to_subtract(job, set, std::move(map)), mask);
  if (subtraction.calibration().evidence <= 0) {
    throw InputError(job.input("map").file,
                     "the images do not show this map at their poses, so there is nothing to subtract",
                     "Give the map and the particles of one refinement.");
  }
  report_subtraction(job, particles, subtraction);
  constexpr double kNextToNothing = 0.01;
  if (subtraction.share_removed() < kNextToNothing)
    job.progress().warn(
        "Next to nothing was subtracted. Check that the mask lies on the map, and whether you meant --keep.");
  write_stacks(job, particles, subtraction);
  save_particles(job, particles, {});
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  return sketch.beside(prediction_bytes(sketch.set, sketch.diameter));
}

}  // namespace

JobType subtract_job() {
  return {
      .name = "subtract",
      .summary = "Takes what a mask holds out of the particles' images.",
      .description =
          "The masked map is projected at each particle's pose, with its CTF and scale, and subtracted. The "
          "map is "
          "first brought to the images' grey scale shell by shell, so it may be sharpened or filtered. If "
          "--map is "
          "a refinement, each particle loses its own half set's map, which keeps the halves independent.\n\n"
          "The images keep their box and centre; `recentre` moves and crops them.",
      .example = "--particles refined --map refined --mask rest_mask.mrc --out subtracted",
      .inputs = {particles_input(),
                 posed_map_input(),
                 {.name = "mask",
                  .kind = DataKind::kMask,
                  .help = "A soft mask that is 1 over what is to be removed, of any box and pixel size."}},
      .parameters = {{.name = "keep",
                      .type = ParameterType::kFlag,
                      .help = "Keeps what the mask holds and removes the rest, as RELION does."},
                     diameter_parameter("measured on the map"),
                     float16_parameter()},
      .outputs = {particles_output(),
                  {"stacks", DataKind::kImages, "stacks/", "The new images."},
                  rejected_output()},
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true};
}

}  // namespace frazil
