#include "engine/live/session.hpp"

#include <algorithm>
#include <thread>

#include "engine/live/intake.hpp"
#include "engine/live/report.hpp"
#include "engine/live/solving.hpp"
#include "engine/live/steering.hpp"
#include "host/supervisor.hpp"
#include "jobs/growth.hpp"
#include "jobs/stop.hpp"
#include "jobs/worker.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;

class Session {
 public:
  explicit Session(Job& job) : desk_{job}, intake_(desk_), picking_(desk_), solving_(desk_) {
    // The page must not take a new run's list for one that it has.
    desk_.revision = (told_ = read_status(job.folder())).revision;
    desk_.settings = settings_from(typed_flags(job.record()), read_steering(job.folder()).changes);
    desk_.last_work = active_ = session_clock();
  }

  void run() {
    desk_.job.progress().begin("Watching " + desk_.job.parameters().text("watch"), 0);
    try {
      while (!turn()) rest();
    } catch (...) {
      wind_up();
      throw;
    }
    conclude();
    if (const std::optional<Failure> failure = solving_.shortfall()) end_session_with(*failure);
  }

 private:
  /// The jobs have their own supervisors, and waiting for a microscope is no stall.
  static void rest() {
    count_work();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }

  /// True when all is done.
  bool turn() {
    if (stop_was_asked()) throw Stopped();
    heed_user();
    intake_.collect();
    solving_.collect();
    picking_.collect(solving_.findings());
    if (desk_.needs_review && session_clock() > review_after_) review();
    intake_.start();
    if (picks_particles()) picking_.start();
    bool is_over = false;
    if (!desk_.needs_review) {
      const bool is_settled = (desk_.is_finishing ? intake_.is_drained() : !intake_.is_busy()) &&
                              !picking_.is_busy() && unpicked() == 0;
      solving_.start(picking_.recipe(), is_settled, intake_.usual_gap());
      is_over = desk_.is_finishing && !desk_.is_paused && is_settled && !solving_.is_busy() &&
                solving_.is_complete();
      tell();
    }
    return is_over;
  }

  bool picks_particles() const { return desk_.job.parameters().text("until") != "micrographs"; }
  std::size_t unpicked() const { return picks_particles() ? desk_.tally.unpicked + desk_.tally.outdated : 0; }

  bool has_idled() {
    constexpr double kMinute = 60;
    const bool is_idle = !desk_.is_paused && intake_.backlog() == 0 && intake_.problem().empty() &&
                         !desk_.ledger.movies().empty();
    if (!is_idle) active_ = session_clock();
    return session_clock() - active_ > kMinute * desk_.job.parameters().real_or("finish-idle", INFINITY);
  }

  void heed_user() {
    constexpr double kInterval = 0.25;  // s
    if (session_clock() < heeded_ + kInterval) return;
    heeded_ = session_clock();
    Job& job = desk_.job;
    const Steering steering = read_steering(job.folder());
    Values settings = settings_from(typed_flags(job.record()), steering.changes);
    if (settings.all() != desk_.settings.all()) {
      desk_.settings = std::move(settings);
      desk_.needs_review = true;
      desk_.last_steered = desk_.last_work = heeded_;
      job.progress().note("The settings have changed.");
    }
    if (std::exchange(desk_.is_paused, steering.is_paused) != steering.is_paused)
      job.progress().note(steering.is_paused ? "Paused. `frazil steer --resume` goes on." : "Going on.");
    ends_itself_ = ends_itself_ || has_idled() || intake_.is_full();
    const bool finishes =
        ends_itself_ || steering.should_finish || read_stop(job.folder()).kind == StopKind::kFinish;
    if (!std::exchange(desk_.is_finishing, finishes) && finishes) job.progress().note("Finishing.");
  }

  /// This alone takes longer as the session grows, so it is then done for several batches at once.
  void review() {
    constexpr double kRest = 10, kLongestRest = 3;  // times as long as it took; s
    const double began = session_clock();
    condition_problem_ = desk_.ledger.curate(desk_.settings);
    desk_.tally = desk_.ledger.tally(picking_.recipe().hash());
    desk_.ledger.write_list(desk_.job);
    desk_.needs_review = false;
    ++desk_.revision;
    review_after_ = session_clock() + std::min(kLongestRest, kRest * (session_clock() - began));
  }

  Status status() {
    constexpr std::ptrdiff_t kMostListed = 100;
    const std::vector<Movie>& movies = desk_.ledger.movies();
    const std::vector<SetAside>& set_aside = intake_.set_aside();
    const PickRecipe& recipe = picking_.recipe();
    Status now{.phase = desk_.is_paused      ? "paused"
                        : desk_.is_finishing ? "finishing"
                                             : "watching",
               .problem = intake_.problem(),
               .revision = desk_.revision,
               .newest = desk_.ledger.newest_row(),
               .movies = movies.size(),
               .accepted = desk_.tally.accepted,
               .backlog = intake_.backlog(),
               .unpicked = unpicked(),
               .particles = desk_.tally.particles,
               .set_aside = {set_aside.end() - std::min(kMostListed, std::ssize(set_aside)), set_aside.end()},
               .rate = intake_.rate(),
               .diameter = recipe.diameter > 0 ? recipe.diameter : -1,
               .picking = recipe.input.empty() ? "blobs" : recipe.reference};
    if (now.problem.empty())
      now.problem = condition_problem_.empty() ? picking_.problem() : condition_problem_;
    solving_.describe(now);
    return now;
  }

  void tell() {
    Status now = status();
    if (now == told_) return;
    if (now.problem != told_.problem && now.problem.starts_with("Waiting"))
      desk_.job.progress().note(now.problem);
    write_status(desk_.job.folder(), told_ = std::move(now));
  }

  /// Stops the jobs that are under way, and takes in those that were just finishing.
  void wind_up() {
    if (!stop_was_asked()) ask_to_stop();
    while (intake_.is_busy() || picking_.is_busy() || solving_.is_busy()) {
      rest();
      try {
        intake_.collect();
        solving_.collect();
        picking_.collect(solving_.findings());
      } catch (const Stopped&) {
        continue;
      } catch (const std::exception&) {
        continue;  // The first failure is the one to tell.
      }
    }
    conclude();
  }

  void conclude() {
    review();
    solving_.publish_now();
    tell();
    report_session(desk_.job, desk_.ledger, told_);
    // Only a job that is done or has failed is asked for its report.
    tell_supervisor(ReportEvent{desk_.job.report().html()});
  }

  Desk desk_;
  Intake intake_;
  Picking picking_;
  Solving solving_;
  Status told_;
  std::string condition_problem_;
  double heeded_ = 0, review_after_ = 0, active_ = 0;
  bool ends_itself_ = false;
};

bool has_begun(const Job& job) {
  return std::ranges::any_of(folder_numbers(job.folder(), Camera::kFolder), [&](int number) {
    return load_record<Camera>(job.folder(), number).has_value();
  });
}

void check_watched_folder(const Job& job) {
  const std::string& folder = job.parameters().text("watch");
  check_folder("--watch", folder);
  std::error_code error;
  if (const fs::directory_iterator first(folder, error); error)
    throw InputError(folder, "cannot be read: " + error.message(), "Ask its owner for permission.");
  if (path_from_root(fs::canonical(folder), fs::canonical(job.folder())).is_relative())
    throw InputError(folder, "lies in the session's own folder", "Choose another --out.");
}

/// So that a command which was mistyped can be put right and run again in the same folder.
void leave_folder_empty(const Job& job) {
  fs::remove_all(job.folder() / kSessionFolder);
  if (fs::equivalent(job.folder(), job.root()) && Project::create(job.root()).job_numbers().empty())
    fs::remove(job.root() / kProjectFile);
}

void withdraw_finish(const Job& job) {
  Steering steering = read_steering(job.folder());
  if (std::exchange(steering.should_finish, false)) write_steering(job.folder(), steering);
}

}  // namespace

void run_session(Job& job) {
  const StopSignalScope for_all_jobs;
  // Later the folder may be away for a while.
  if (!has_begun(job)) check_watched_folder(job);
  const bool replaces_another = fs::exists(job.folder() / ".replaced");
  if (fs::create_directory(job.folder() / kSessionFolder) && replaces_another)
    fs::remove(job.folder() / kSteeringFile);
  try {
    Session(job).run();
  } catch (const Stopped&) {
    if (!has_begun(job)) leave_folder_empty(job);
    throw;
  } catch (const Error&) {
    withdraw_finish(job);  // It would only fail again.
    if (!has_begun(job)) leave_folder_empty(job);
    throw;
  }
}

}  // namespace frazil::live
