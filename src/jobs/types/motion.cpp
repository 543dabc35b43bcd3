#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "jobs/estimates.hpp"
#include "jobs/exposure_loop.hpp"
#include "jobs/motion/motion_report.hpp"
#include "jobs/motion/movie_plan.hpp"
#include "jobs/sets/new_images.hpp"
#include "methods/motion/motion_summary.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

struct MovieResult {
  MotionSummary motion;
  bool has_signal = true;
};

/// The files of one kind: a column names each.
struct Product {
  const char* label;
  std::vector<fs::path> files;
};

/// Micrographs, motion and, if asked for, unweighted sums, in that order.
std::vector<Product> list_products(Job& job, const Exposures& movies) {
  const std::vector<fs::path> names = exposure_names(movies);
  std::vector<Product> products;
  const auto add = [&](const char* label, const char* output, const char* extension) {
    const fs::path folder = job.output(output);
    products.push_back({label, {}});
    for (const fs::path& name : names) products.back().files.push_back((folder / name).concat(extension));
  };
  add("rlnMicrographName", "sums", ".mrc");
  add("rlnMicrographMetadata", "motion", ".star");
  if (job.parameters().flag("unweighted")) add("rlnMicrographNameNoDW", "unweighted", ".mrc");
  return products;
}

void write_sum(const Job& job, const fs::path& file, const Volume& image) {
  MrcStackWriter writer(file, image.shape(), image.pixel_size, stack_pixel_type(job));
  writer.append(image.section(0));
  writer.commit();
}

MovieResult correct(const Job& job, MovieBackend& backend, const MoviePlan& plan, const fs::path& file,
                    std::span<const fs::path> outputs, std::size_t row) {
  PlannedMovie movie = plan.open(row);
  const std::optional<CorrectedMovie> result =
      correct_motion(backend, *movie.frames, movie.gain, movie.settings);
  if (!result) throw InputError(file, "is blank: all its pixels are equal", "");
  movie.record.field = result->alignment.motion;
  movie.record.hot_pixels = result->hot_pixels;
  write_sum(job, outputs[0], result->micrograph);
  write_motion_file(outputs[1], movie.record);
  if (movie.settings.keeps_plain_sum) write_sum(job, outputs[2], result->plain_sum);
  return {summarise_motion(movie.record.field, movie.settings.schedule), result->alignment.has_signal};
}

void add_columns(const Job& job, Table& rows, std::span<const Product> products,
                 std::span<const MovieResult> results) {
  for (const char* stale : {"rlnMicrographNameNoDW", "rlnCtfPowerSpectrum"}) rows.remove(stale);
  for (const Product& product : products) {
    Column paths(product.label);
    for (const fs::path& file : product.files) paths.push_back(job.table_path(file));
    rows.set(std::move(paths));
  }
  const auto add = [&](const char* label, const auto& value) {
    Column lengths(label);
    for (const MovieResult& result : results) lengths.push_back(formatted("{:.3f}", value(result.motion)));
    rows.set(std::move(lengths));
  };
  add("rlnAccumMotionTotal", [](const MotionSummary& motion) { return motion.early + motion.late; });
  add("rlnAccumMotionEarly", [](const MotionSummary& motion) { return motion.early; });
  add("rlnAccumMotionLate", [](const MotionSummary& motion) { return motion.late; });
  add("frazilLocalMotion", [](const MotionSummary& motion) { return motion.local; });
}

void warn_of_empty_movies(Job& job, const Exposures& movies, std::span<const MovieResult> results) {
  const auto first = std::ranges::find(results, false, &MovieResult::has_signal);
  if (first == results.end()) return;
  job.progress().warn(formatted(
      "The frames of {} movie(s), such as {}, show nothing to align on, and were summed as they are.",
      std::ranges::count(results, false, &MovieResult::has_signal),
      movies.files[first - results.begin()].string()));
}

/// Large movies share their threads, but not so many that a GPU would lack a second movie to work on while
/// the first is read.
int threads_each(Job& job, const MoviePlan& plan) {
  constexpr std::uint64_t kBytesForAThread = 400'000'000, kMostThreads = 4;
  const auto wanted = static_cast<int>(std::min(kMostThreads, 1 + plan.bytes_each() / kBytesForAThread));
  const auto gpus = static_cast<int>(job.devices().gpu_count());
  return gpus == 0 ? wanted : std::clamp(job.threads() / (2 * gpus), 1, wanted);
}

void run(Job& job) {
  Exposures movies = load_exposures(job, ExposureKind::kMovies);
  if (job.parameters().flag("known-motion")) movies.table.rows.column("rlnMicrographMetadata");
  const MoviePlan plan(job, movies);
  const std::vector<Product> products = list_products(job, movies);
  const auto files_of = [&](std::size_t row) {
    std::vector<fs::path> files(products.size());
    std::ranges::transform(products, files.begin(),
                           [&](const Product& product) { return product.files[row]; });
    return files;
  };
  const std::unique_ptr<MovieBackend> backend = make_movie_backend(job.devices());
  const std::vector<MovieResult> results = process_exposures<MovieResult>(
      job, movies,
      {.title = "Correcting motion",
       .bytes_each = plan.bytes_each(),
       .bytes_shared = plan.bytes_shared(),
       .threads_each = threads_each(job, plan),
       .depends_on = [&](std::size_t row) { return plan.dependencies(row); },
       .writes = files_of},
      [&](std::size_t row) { return correct(job, *backend, plan, movies.files[row], files_of(row), row); });

  save_faults(job, movies);
  add_columns(job, movies.table.rows, products, results);
  movies.table.optics.set_numbers(exposure_pixel_label(ExposureKind::kMicrographs),
                                  plan.micrograph_pixel_sizes());
  write_good_exposures(job, movies, ExposureKind::kMicrographs);
  warn_of_empty_movies(job, movies, results);
  report_motion(job, movies);
}

void check_binning(const std::string& text) {
  const double quarters = 4 * parse_number(text).value_or(0);
  if (quarters != std::round(quarters))
    throw InputError("--bin", text + " is no multiple of 0.25", "Give a factor such as 1.5 or 2.");
}

std::vector<Parameter> parameters() {
  using enum ParameterType;
  return {{.name = "dose",
           .help = "Of a whole movie.",
           .unit = "e/Å²",
           .automatic = "from the table",
           .minimum = 0.01,
           .maximum = 1000},
          {.name = "first-frame",
           .type = kInteger,
           .help = "The first frame, or EER fraction, to use.",
           .default_value = "1",
           .minimum = 1,
           .maximum = 100'000},
          {.name = "last-frame",
           .type = kInteger,
           .help = "The last one to use.",
           .automatic = "each movie's last",
           .minimum = 2,
           .maximum = 100'000},
          {.name = "bin",
           .help = "Makes the pixels this many times as large, by Fourier cropping. A multiple of 0.25.",
           .default_value = "1",
           .minimum = 1,
           .maximum = 16,
           .check = check_binning},
          {.name = "eer-grouping",
           .type = kInteger,
           .help = "EER frames to a fraction. A remainder is dropped.",
           .automatic = "about 1 e/Å² to a fraction",
           .minimum = 1,
           .maximum = 65'535},
          {.name = "eer-upsampling",
           .type = kText,
           .help = "Renders EER on a grid this many times as fine as the sensor's.",
           .default_value = "1",
           .choices = {"1", "2", "4"}},
          {.name = "resolution",
           .help = "The finest detail that frames are aligned on.",
           .unit = "Å",
           .default_value = "5",
           .minimum = 2,
           .maximum = 40},
          {.name = "whole-frame", .type = kFlag, .help = "Corrects no local motion."},
          {.name = "known-motion",
           .type = kFlag,
           .help = "Aligns nothing, and applies the motion that the table's rlnMicrographMetadata names, "
                   "Frazil's or RELION's."},
          {.name = "no-dose-weighting", .type = kFlag, .help = "Gives all frames the same weight."},
          {.name = "unweighted", .type = kFlag, .help = "Also writes sums without dose weighting."},
          {.name = "float16",
           .type = kFlag,
           .help = "Writes micrographs of half the size, which RELION reads from version 4 on."}};
}

/// A movie is quickest if all its frames are held, at a byte a pixel. It keeps about four threads busy.
Resources estimate(const JobRecord& record) {
  constexpr std::uint64_t kUsualEerFrames = 50, kWorkingImages = 12, kThreadsEach = 4;
  const MovieInfo movie = sample_exposure(record, ExposureKind::kMovies);
  const std::uint64_t upsampling = movie.is_eer ? std::stoi(record.parameters.text("eer-upsampling")) : 1;
  const std::uint64_t pixels = upsampling * movie.shape.nx * upsampling * movie.shape.ny;
  const std::uint64_t frames = movie.is_eer ? kUsualEerFrames : movie.shape.nz;
  const std::uint64_t each = pixels * (frames + kWorkingImages * sizeof(float));
  return {.memory_bytes = each + table_memory(record, "movies"), .bytes_each_thread = each / kThreadsEach};
}

}  // namespace

JobType motion_job() {
  return {.name = "motion",
          .summary = "Aligns the frames of movies and sums them into micrographs.",
          .description =
              "It replaces hot pixels, finds the drift of the whole frame and the smooth local motion of the "
              "ice, and "
              "sums the frames with weights for the radiation damage. Local motion is applied only as far as "
              "the movie "
              "supports it.\n\nA movie that cannot be used is set aside with its reason. The same command "
              "goes on with "
              "the movies that are unfinished or new.",
          .example = "--movies imported --out corrected",
          .inputs = {exposures_input(ExposureKind::kMovies)},
          .parameters = parameters(),
          .outputs = {exposures_output(ExposureKind::kMicrographs),
                      {"sums", DataKind::kImages, "micrographs/", "The dose-weighted sums."},
                      {"unweighted", DataKind::kImages, "unweighted/", "The plain sums, if asked for."},
                      {"motion", DataKind::kOther, "motion/", "Each movie's trajectories and hot pixels."},
                      rejected_exposures_output(ExposureKind::kMovies)},
          .estimate = estimate,
          .run = run,
          .can_use_gpu = true,
          .can_split = true};
}

}  // namespace frazil
