#include <algorithm>

#include "core/format.hpp"
#include "core/random.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/exposure_loop.hpp"
#include "jobs/map_output.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/polishing/particle_movies.hpp"
#include "jobs/polishing/polish_report.hpp"
#include "jobs/refinement/prediction_inputs.hpp"
#include "jobs/sets/new_images.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/alignment/noise.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

Output unusable_movies_output() {
  return {"unusable_movies", DataKind::kOther, "unusable_movies.star",
          "The movies that were set aside, if any, each with its reason."};
}

std::vector<std::size_t> shuffled_movies(const Job& job, const Exposures& movies) {
  std::vector<std::size_t> rows = movies.good_rows();
  std::ranges::sort(rows, {}, [&](std::size_t row) { return Random{job.seed(), row}.bits(); });
  return rows;
}

PolishModel learn(Job& job, const MoviePolisher& polisher, ParticleMovies& movies,
                  const Checkpoints::Transfer& state) {
  std::optional<InputError> first_error;
  bool any_opened = false;
  const auto open = [&](std::size_t row) -> std::optional<ParticleMovie> {
    if (job.checkpoints().due()) job.checkpoints().save(state);
    try {
      ParticleMovie movie = movies.open(row);
      any_opened = true;
      return movie;
    } catch (const InputError& error) {
      if (!first_error) first_error = error;
      return std::nullopt;  // It will be set aside in its turn.
    }
  };
  PolishModel model =
      learn_polishing(polisher, shuffled_movies(job, movies.exposures()), open, job.progress());
  if (!any_opened && first_error) throw InputError(*first_error);
  if (model.matches()) return model;
  throw InputError(
      job.input("micrographs").file, "its movies do not show the particles' images at their coordinates",
      "Give the micrographs that the particles were extracted from, and particles that have been refined.");
}

PolishedMovie polish(const Job& job, const MoviePolisher& polisher, const PolishModel& model,
                     const ParticleMovie& movie, const fs::path& stack, bool is_example) {
  const MotionPrior& prior = model.motion.prior;
  PolishedMovie result;
  result.schedule = movie.schedule;
  result.motions.resize(movie.particles.size());
  Trajectories paths;
  if (prior.spread > 0) {
    CorrelationMaps maps = polisher.correlate(movie, model.signal);
    paths = Tracker(maps, prior.distance).track(prior);
    if (is_example) std::tie(result.places, result.paths) = std::pair(std::move(maps.places), paths);
  }
  for (std::size_t i = 0; i < paths.size(); ++i)
    result.motions[i / movie.frames.size()] += static_cast<float>(dot(paths[i], paths[i]));
  for (float& motion : result.motions) motion = std::sqrt(motion / static_cast<float>(movie.frames.size()));
  const ImageStack images = polisher.sum(movie, paths, model.weights);
  write_stack(stack, images, stack_pixel_type(job));
  result.pixel_size = images.pixel_size;
  return result;
}

/// A box of whole pixels of the frames may differ a little from the old one, and so then do its pixels.
/// Returns those of each optics group, and sets aside the movies that would give it others.
std::vector<double> agree_on_pixel_sizes(const ParticleSet& set, ParticleMovies& movies,
                                         std::span<const PolishedMovie> results) {
  constexpr double kRounding = 1e-5;
  std::vector<double> sizes(set.optics.size());
  for (const std::size_t row : movies.exposures().good_rows()) {
    for (const std::size_t particle : movies.particles_of(row)) {
      double& size = sizes[set.particles[particle].group];
      if (size == 0) size = results[row].pixel_size;
      if (std::abs(results[row].pixel_size / size - 1) > kRounding)
        movies.exposures().faults[row] = "has other pixels than the rest of its particles' optics group";
    }
  }
  for (std::size_t group = 0; group < sizes.size(); ++group) {
    const double old = set.optics[group].pixel_size;
    if (sizes[group] == 0 || std::abs(sizes[group] / old - 1) < kRounding) sizes[group] = old;
  }
  return sizes;
}

void save_tables(Job& job, LoadedParticles& particles, ParticleMovies& movies,
                 std::span<const fs::path> stacks, std::span<const double> pixel_sizes) {
  std::vector<std::optional<ImageRef>> found(particles.set.particles.size());
  for (const std::size_t row : movies.exposures().good_rows()) {
    std::uint32_t count = 0;
    for (const std::size_t particle : movies.particles_of(row))
      found[particle] = {static_cast<std::uint32_t>(row), count++};
  }
  std::vector<std::size_t> kept, left;
  std::vector<ImageRef> images;
  for (std::size_t row = 0; row < found.size(); ++row) {
    const std::optional<ImageRef>& image = found[row];
    (image ? kept : left).push_back(row);
    if (image) images.push_back(*image);
  }
  job.result("unpolished", left.size(), left.empty() ? "" : "Left unpolished");
  if (!left.empty()) {
    write_particle_table(job.output("unpolished"), select_particles(particles.table, left));
    job.progress().warn(formatted(
        "{} particles have no usable movie, and are in unpolished.star with their old images. If the "
        "movies have moved, give their folder with --moved-to.",
        left.size()));
  }
  particles.table.optics.set_numbers("rlnImagePixelSize", pixel_sizes);
  for (const char* label : {"rlnCtfDataArePhaseFlipped", "rlnCtfDataAreCtfPremultiplied"})
    particles.table.optics.remove(label);
  ParticleTable table = select_particles(particles.table, kept);
  std::vector<std::string> names;
  for (const fs::path& stack : stacks) names.push_back(job.table_path(stack));
  point_at_new_images(table.rows, names, images);
  save_table(job, table);
}

void run(Job& job) {
  LoadedParticles particles = load_alignable(job, {.poses = true});
  const ParticleSet& set = particles.set;
  ParticleMovies movies(job, particles);
  PredictionSettings settings = read_prediction_settings(job, set);
  const std::uint64_t shared = prediction_bytes(set, settings.diameter) + table_bytes(particles.table.rows);
  const std::string remedy =
      "Use fewer frames in `motion`, or give the job more memory: it holds a whole movie.";
  job.require_memory(shared + movies.bytes_each() + polish_learning_bytes(), remedy);

  const JobBench bench(job, particles);
  Predictions predictions(*bench, set, std::move(settings));
  bool is_predicted = false;
  PolishModel model;
  const auto state = [&](Archive& archive) { archive(predictions, is_predicted, model); };
  job.checkpoints().restore(state);
  if (!is_predicted) predictions.update(estimate_noise(*bench, set), state);
  is_predicted = true;
  const MoviePolisher polisher((*bench).backend, set, predictions);
  if (!model.matches()) model = learn(job, polisher, movies, state);
  job.checkpoints().save(state);

  Exposures& exposures = movies.exposures();
  std::vector<fs::path> stacks = exposure_names(exposures);
  for (fs::path& stack : stacks) stack = (job.output("stacks") / stack) += ".mrcs";
  const std::size_t example = shuffled_movies(job, exposures).front();
  const std::string learnt = formatted("{} {} {}", job.input("particles").fingerprint,
                                       model.motion.held_out_gain, model.weights.held_out_gain);
  const std::vector<PolishedMovie> results = process_exposures<PolishedMovie>(
      job, exposures,
      {.title = "Polishing",
       .bytes_each = movies.bytes_each(),
       .bytes_shared = shared,
       .threads_each = 4,
       .remedy = remedy,
       .depends_on = [&](std::size_t) -> const std::string& { return learnt; },
       .writes = [&](std::size_t row) { return std::vector{stacks[row]}; },
       .state = state},
      [&](std::size_t row) {
        return polish(job, polisher, model, movies.open(row), stacks[row], row == example);
      });

  const std::vector<double> pixel_sizes = agree_on_pixel_sizes(set, movies, results);
  save_faults(job, exposures, unusable_movies_output());
  save_tables(job, particles, movies, stacks, pixel_sizes);
  report_polishing(job, model, results);
}

/// The size of the movies is known only from the motion files, so this counts on a usual number of frames.
Resources estimate(const JobRecord& record) {
  constexpr std::uint64_t kFrames = 60;
  const ParticleSketch sketch = sketch_particles(record);
  const std::uint64_t movie = kFrames * sample_exposure(record, ExposureKind::kMicrographs).shape.size();
  return sketch.beside(prediction_bytes(sketch.set, sketch.diameter) + polish_learning_bytes() + movie);
}

}  // namespace

JobType polish_job() {
  std::vector<Parameter> parameters = prediction_parameters();
  parameters.insert(
      parameters.end(),
      {{.name = "moved-to",
        .type = ParameterType::kText,
        .help = "A folder to look in for the movies, their gain and their motion, if they have moved.",
        .is_path = true,
        .check = [](const std::string& text) { check_folder("--moved-to", text); }},
       float16_parameter()});
  Input micrographs = exposures_input(ExposureKind::kMicrographs);
  micrographs.help =
      "The micrographs that the particles came from, with their motion. The sums themselves are not needed.";
  return {
      .name = "polish",
      .summary = "Follows each particle through its movie, and sums its frames anew.",
      .description =
          "It finds what each particle moves beyond the motion of the ice, and how much each frame shows at "
          "each "
          "frequency. The prior of the motion is tuned on a sample of the movies, and neither is applied "
          "unless held-out "
          "data agree. Poses, half sets and the box stay as they are, so refine again afterwards.\n\n"
          "It holds one whole movie in memory.",
      .example = "--particles refined --micrographs corrected --map refined --out polished",
      .inputs = {particles_input(), micrographs, posed_map_input(), mask_input()},
      .parameters = std::move(parameters),
      .outputs = {particles_output(),
                  {"stacks", DataKind::kImages, "stacks/", "The new images, in one stack for each movie."},
                  {"unpolished", DataKind::kParticles, "unpolished.star",
                   "The particles without a usable movie, if there are any."},
                  rejected_output(),
                  unusable_movies_output()},
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_split = true};
}

}  // namespace frazil
