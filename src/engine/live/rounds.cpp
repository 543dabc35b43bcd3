#include "engine/live/rounds.hpp"

#include <algorithm>
#include <thread>

#include "engine/auto/course.hpp"
#include "engine/live/publication.hpp"
#include "host/priority.hpp"
#include "host/supervisor.hpp"
#include "jobs/checkpoint_file.hpp"
#include "jobs/worker.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;

constexpr double kLeastWait = 10;  // s, for another movie or another change

/// The numbers of one round's jobs.
class RoundCheckpoints : public Checkpoints {
 public:
  explicit RoundCheckpoints(const fs::path& folder) : file_(folder / kCheckpointFile) {}

  bool restore(const Transfer& state) override {
    if (!fs::exists(file_)) return false;
    read_checkpoint(file_, {}, state);
    return true;
  }

  void save(const Transfer& state) override {
    write_checkpoint(file_, {}, state);
    if (stop_was_asked()) throw Stopped();
  }

  bool due() const override { return stop_was_asked(); }

 private:
  fs::path file_;
};

/// Unwinds a round whose result would at once be replaced.
struct Needless {};

/// Stands for the jobs that made one of the round's tables.
Step table_step(const fs::path& file, const Round& round) {
  Step step;
  step.name = file;
  step.record.state = JobState::kDone;
  step.record.results.set("particles", round.particles);
  step.record.results.set("pixel_size", round.box.pixel_size);
  step.record.results.set("micrograph_pixel_size", round.box.micrograph_pixel_size);
  return step;
}

void connect(Steps& steps, Round& round, RoundLink& link) {
  using namespace std::chrono_literals;
  steps.before_each = [&link] {
    while (link.is_paused && !stop_was_asked()) std::this_thread::sleep_for(100ms);
    if (stop_was_asked()) throw Stopped();
    if (link.is_needless) throw Needless();
  };
  steps.on_start = [&link](const std::string& title) {
    const std::scoped_lock lock(link.mutex);
    link.activity = title;
  };
  steps.after_each = [&](const Step& step) {
    const std::scoped_lock lock(link.mutex);
    link.activity.clear();
    if (step.is_done() && step.record.type == "classify-2d") link.classes = round.classes = step.name;
  };
}

/// Nothing if the session ends at the classes.
std::optional<Step> solve(Course& course, const Round& round, const fs::path& folder) {
  const Step particles = table_step(folder / kExtractedFile, round);
  const Step micrographs = table_step(folder / kAcceptedFile, round);
  if (round.only_finishes) return finish(course, finished_step(course.job, round.model), &micrographs);
  const Step selected = clean_in_2d(course, particles);
  if (course.job.parameters().text("until") == "classes") return std::nullopt;
  if (round.model.empty()) return build_model(course, few_enough(course, selected), round.box.pixel_size);
  const Step model = finished_step(course.job, round.model);
  course.outdated = model.name;
  const Step refined =
      refine_finer(course, micrographs, clean_in_3d(course, selected, model), particles, model);
  return round.is_final ? finish(course, refined, &micrographs) : refined;
}

}  // namespace

double shortest_pause(double usual_gap) {
  return std::max(kLeastWait, 3 * usual_gap);
}

bool is_round_due(const Round& last, const Prospect& prospect) {
  constexpr double kWorthwhile = 1000, kGrowth = 1.5, kHourlyGrowth = 1.15, kHour = 3600;
  const auto particles = static_cast<double>(prospect.particles),
             before = static_cast<double>(last.particles);
  if (particles < kFewestParticles || prospect.basis == last.basis) return false;
  // The longer a round takes, the longer a pause must be to be worth one.
  if (prospect.quiet > std::max(shortest_pause(prospect.usual_gap), last.ended - last.began)) return true;
  if (particles < kWorthwhile) return false;
  if (last.number > 0 && prospect.settings != last.settings) return prospect.since_steering > kLeastWait;
  return particles >= (prospect.now - last.began > kHour ? kHourlyGrowth : kGrowth) * before;
}

Round run_round(Job& job, Round round, RoundLink& link) {
  if (!round.is_final) lower_thread_priority();
  const fs::path folder = record_folder(job.folder(), Round::kFolder, round.number);
  RoundCheckpoints checkpoints(folder);
  Course course{job, Steps(job, checkpoints), job.parameters().text("symmetry"), round.box.diameter, true};
  connect(course.steps, round, link);
  try {
    if (const std::optional<Step> refined = solve(course, round, folder)) {
      round.refined = refined->name;
      round.resolution = refined->number("resolution");
      round.used = static_cast<std::size_t>(refined->number("particles"));
      round.is_trusted =
          round.is_final || !round.model.empty() || is_convincing(round.resolution, round.box.pixel_size);
      if (round.is_final && !round.model.empty()) course.steps.pass_on_warnings(*refined);
    }
  } catch (const Needless&) {
    round.basis = 0;
  } catch (const Error& error) {
    if (stop_was_asked()) throw Stopped();
    round.failure = error.subject() == "auto" ? error.cause() : error.subject() + ": " + error.cause();
    round.remedy = error.remedy();
  }
  round.diameter = round.given_diameter > 0 ? round.given_diameter : course.diameter.value_or(0);
  round.ended = wall_time();
  commit_record(job.folder(), round);
  const std::scoped_lock lock(link.mutex);
  link.activity.clear();
  return round;
}

Step finished_step(const Job& job, const std::string& name) {
  Step step;
  step.name = name;
  step.folder = path_from_root(job.root() / name, fs::current_path());
  step.record = read_record(step.folder).value_or(JobRecord());
  if (step.is_done()) return step;
  throw InputError(step.folder, "is gone, and the session needs it", "Restore it, or start a new session.");
}

}  // namespace frazil::live
