#include "engine/live/batches.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "core/hash.hpp"
#include "core/random.hpp"
#include "engine/auto/course.hpp"
#include "formats/star.hpp"
#include "host/supervisor.hpp"
#include "jobs/sets/table_io.hpp"
#include "jobs/worker.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;

fs::path made_folder(const Job& job, const char* kind, int number) {
  fs::path folder = record_folder(job.folder(), kind, number);
  fs::create_directories(folder);
  return folder;
}

std::uint64_t movie_id(const MovieFile& movie) {
  return Random{hash_text(movie.name)}.bits();
}

const MovieFile& movie_with_id(const MovieBatch& batch, std::uint64_t id) {
  const auto found = std::ranges::find(batch.movies, id, movie_id);
  require(found != batch.movies.end(), "a movie of the batch");
  return *found;
}

void gather_faults(const Step& step, const MovieBatch& batch, std::vector<SetAside>& faults) {
  if (!step.is_done() || step.number("set_aside") == 0) return;
  const Table rows = read_star(step.output("rejected")).back();
  const std::vector<std::uint64_t> ids = rows.ids(kUidLabel);
  for (std::size_t row = 0; row < ids.size(); ++row)
    faults.push_back({movie_with_id(batch, ids[row]).name, rows.text(kRejectionLabel, row)});
}

}  // namespace

ExposureTable read_fits(const fs::path& job_folder, int batch) {
  return read_exposure_table(record_folder(job_folder, MovieBatch::kFolder, batch) / "ctf/micrographs.star",
                             ExposureKind::kMicrographs);
}

fs::path picks_file(const fs::path& job_folder, int batch) {
  return record_folder(job_folder, PickBatch::kFolder, batch) / "pick/picks.star";
}

fs::path particles_file(const fs::path& job_folder, int batch) {
  return record_folder(job_folder, PickBatch::kFolder, batch) / "extract/particles.star";
}

Batches::Batches(Job& job)
    : job_(job), project_(Project::create(job.root())), watched_(job.parameters().text("watch")) {}

void Batches::pass_on(const Event& event) {
  const std::scoped_lock lock(mutex_);
  if (const auto* fallback = std::get_if<Fallback>(&event)) {
    if (std::ranges::none_of(fallbacks_, [&](const Fallback& known) { return fallback->repeats(known); }))
      tell_supervisor(fallbacks_.emplace_back(*fallback));
  } else if (const auto* device = std::get_if<DeviceEvent>(&event)) {
    if (!told_device_ || told_device_->gpus != device->gpus) tell_supervisor(told_device_.emplace(*device));
  } else if (const auto* incident = std::get_if<Incident>(&event)) {
    job_.progress().note(incident->text());
  }
}

Step Batches::run(const StepRequest& request, const fs::path& batch) {
  const JobType& type = find_job_type(job_types(), request.type);
  Step step{
      .name = batch / type.name, .folder = batch / type.name, .record = {}, .reason = {}, .otherwise = {}};
  JobRequest wanted;
  try {
    wanted = step_job_request(job_, project_, request, step.folder);
  } catch (const InputError&) {
    step.record.state = JobState::kFailed;
    step.record.failure = current_failure(step.name);  // An input has just vanished.
    return step;
  }
  for (auto& input : wanted.record.inputs) {
    for (Source& source : input.second) source.root = project_.root();
  }
  {
    const std::scoped_lock lock(mutex_);
    wanted.earlier_fallbacks = fallbacks_;
  }
  // A few fits are over before a GPU would have been found and tested.
  if (type.name == "ctf" && !wanted.record.requested.insists_on_gpu())
    wanted.record.requested = {.device = "cpu"};
  // A refinement may hold the GPU for an hour, and a new movie is not to wait for that.
  bool gpu_is_busy = false;
  step.record = run_supervised(type, wanted, [&](const Event& event) {
    if (std::holds_alternative<WaitEvent>(event) && !wanted.record.requested.insists_on_gpu()) {
      gpu_is_busy = true;
      throw Stopped();
    }
    pass_on(event);
  });
  if (gpu_is_busy && !stop_was_asked()) {
    wanted.record.requested = {.device = "cpu"};
    step.record = run_supervised(type, wanted, [&](const Event& event) { pass_on(event); });
  }
  if (!step.is_done() && (!step.record.failure || stop_was_asked())) throw Stopped();
  return step;
}

Imported Batches::import_camera(int number, const std::vector<MovieFile>& sample, const fs::path& gain) {
  const fs::path folder = made_folder(job_, Camera::kFolder, number);
  StepRequest request = forwarded(job_, "import");
  request.parameters["groups"] = 1;
  for (const MovieFile& movie : sample)
    request.inputs["movies"].push_back(fs::absolute(watched_ / movie.name));
  for (const Source& source : job_.inputs("defects")) request.inputs["defects"].push_back(source.file);
  if (!gain.empty()) request.inputs["gain"] = {fs::absolute(gain)};
  const Step step = run(request, folder);
  Imported result{.camera = {number}, .failure = step.record.failure};
  const Values& found = step.record.results;
  if (step.is_done() && !gain.empty() && !job_.was_given("gain") && found.flag("gain_is_refuted"))
    result.failure = {gain, "the frames do not show its pattern", "To use it even so, give --gain.", true};
  if (result.failure) {
    fs::remove_all(folder);
    return result;
  }
  for (const std::string& warning : step.record.warnings) job_.progress().warn(warning);
  const std::string sides = found.text("size");
  result.camera = {number, std::stoi(sides), std::stoi(sides.substr(sides.find("×") + std::strlen("×"))),
                   found.has("gain_orientation")};
  commit_record(job_.folder(), result.camera);
  return result;
}

/// Makes `table` the batch's, with the camera's optics.
fs::path Batches::list_movies(const MovieBatch& batch, ExposureTable& table) const {
  constexpr auto kMovies = ExposureKind::kMovies;
  const fs::path imported =
      record_folder(job_.folder(), Camera::kFolder, batch.camera) / "import/movies.star";
  table = select_particles(read_exposure_table(imported, kMovies), std::array<std::size_t, 1>{0});
  table.rows = Table(exposure_word(kMovies));
  for (const char* label : {exposure_label(kMovies), "rlnOpticsGroup", kUidLabel})
    table.rows.set(Column(label));
  for (const MovieFile& movie : batch.movies) {
    table.rows.append_row(std::array<std::string_view, 3>{job_.table_path(watched_ / movie.name), "1",
                                                          std::to_string(movie_id(movie))});
  }
  fs::path file = made_folder(job_, MovieBatch::kFolder, batch.number) / "movies.star";
  write_particle_table(file, table);
  return file;
}

Corrected Batches::correct(const MovieBatch& wanted) {
  ExposureTable movies;
  const fs::path list = list_movies(wanted, movies), folder = list.parent_path();
  Corrected result{.batch = {wanted.number, wanted.camera}};
  StepRequest request = motion_request(job_, movies.optics);
  request.inputs["movies"] = {list};
  Step step = run(request, folder);
  gather_faults(step, wanted, result.faults);
  if (step.is_done()) {
    request = forwarded(job_, "ctf");
    request.inputs["micrographs"] = {step.output("micrographs")};
    step = run(request, folder);
    gather_faults(step, wanted, result.faults);
  }
  if (!step.is_done()) {
    fs::remove_all(folder);
    return {result.batch, {}, step.record.failure};
  }
  if (wanted.number == 1) {  // such as of a wrong pixel size, which each batch would repeat
    for (const std::string& warning : step.record.warnings) job_.progress().warn(warning);
  }
  for (const std::uint64_t id : read_fits(job_.folder(), wanted.number).rows.ids(kUidLabel)) {
    MovieFile& movie = result.batch.movies.emplace_back(movie_with_id(wanted, id));
    // If the earlier file is still there, this is a copy and no rename.
    if (std::error_code error; fs::exists(watched_ / movie.earlier_name, error)) movie.earlier_name.clear();
  }
  result.batch.time = wall_time();
  commit_record(job_.folder(), result.batch);
  return result;
}

Step Batches::run_pick(PickBatch& batch, const fs::path& table) {
  PickRecipe& recipe = batch.recipe;
  StepRequest request{.type = "pick", .inputs = {{"micrographs", {table}}}};
  for (const auto& [name, text] : recipe.flags) request.parameters[name] = text;
  if (recipe.diameter > 0) request.parameters["diameter"] = recipe.diameter;
  if (!recipe.input.empty()) request.inputs[recipe.input] = {recipe.reference};
  Step step = run(request, table.parent_path());
  if (step.is_done() && recipe.diameter == 0 && step.record.chosen.at("diameter").reason != "a guess") {
    recipe.diameter = step.number("diameter");
    batch.has_measured = true;
  }
  return step;
}

Step Batches::run_extract(PickBatch& batch, const ExposureTable& micrographs, const fs::path& table,
                          const Step& picked) {
  StepRequest request = coarse_extraction(batch.recipe.diameter);
  request.inputs = {{"micrographs", {table}}, {"picks", {picked.output("picks")}}};
  if (batch.box.cut > 0) {  // Left to itself, each batch would choose a box to suit its defocus.
    request.parameters.erase("pixel-size");
    request.parameters["box"] = batch.box.cut;
    request.parameters["resize"] = batch.box.cropped;
  }
  Step step = run(request, table.parent_path());
  if (!step.is_done()) return step;
  const Values& found = step.record.results;
  if (batch.box.cut == 0) {
    batch.box = {batch.recipe.diameter, found.integer("micrograph_box"), found.integer("box"),
                 step.number("pixel_size"), step.number("micrograph_pixel_size")};
  }
  const char* label = exposure_label(ExposureKind::kMicrographs);
  const std::vector<std::string> hosts = read_star(step.output("particles")).back().texts(label);
  for (std::size_t i = 0; i < batch.rows.size(); ++i)
    batch.counts[i] = std::ranges::count(hosts, micrographs.rows.text(label, i));
  require(std::reduce(batch.counts.begin(), batch.counts.end()) == hosts.size(), "known micrographs");
  return step;
}

Picked Batches::pick(const PickBatch& wanted, const ExposureTable& micrographs, bool is_last_try) {
  const fs::path folder = made_folder(job_, PickBatch::kFolder, wanted.number);
  const fs::path table = folder / "micrographs.star";
  write_particle_table(table, micrographs);
  PickBatch batch = wanted;
  batch.counts.assign(batch.rows.size(), 0);
  Step step = run_pick(batch, table);
  if (step.is_done() && batch.recipe.diameter > 0 && step.number("picks") > 0)
    step = run_extract(batch, micrographs, table, step);
  const std::optional<Failure>& failure = step.record.failure;
  if (failure && (!is_last_try || !failure->bad_input || failure->needed_memory > 0)) {
    fs::remove_all(folder);
    return {batch, failure};
  }
  commit_record(job_.folder(), batch);
  return {batch, failure, true};
}

}  // namespace frazil::live
