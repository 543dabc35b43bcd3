#include "engine/live/intake.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <thread>

#include "core/format.hpp"
#include "core/quantile.hpp"

namespace frazil::live {
namespace {

/// The storage, or a record that comes after its movie, may be to blame for the first ones.
constexpr int kMostAttempts = 3;

WatchRules watch_rules(const Values& flags) {
  const auto text = [&](const char* name) { return flags.has(name) ? flags.text(name) : ""; };
  return {flags.text("watch"), text("pattern"), text("gain"), flags.real("patience")};
}

}  // namespace

Intake::Intake(Desk& desk)
    : desk_(desk), rules_(watch_rules(desk.job.parameters())), watcher_(std::make_shared<Watcher>(rules_)) {
  next_camera_ = recover<Camera>(desk.job, [&](const Camera& camera) { camera_ = camera; });
  next_batch_ = recover<MovieBatch>(desk.job, [&](const MovieBatch& batch) {
    desk.ledger.add(batch, read_fits(desk.job.folder(), batch.number));
  });
  for (const Movie& movie : desk.ledger.movies()) {
    if (camera_ && movie.camera == camera_->number) watcher_->take_as_done(movie.file);
  }
  if (camera_) desk.job.output("session");
}

std::size_t Intake::room() const {
  const Values& flags = desk_.job.parameters();
  if (!flags.has("finish-after")) return SIZE_MAX;
  const std::size_t most = flags.integer("finish-after");
  return most - std::min(most, desk_.ledger.movies().size() + set_aside_.size());
}

void Intake::offer_again(const std::string& name) {
  again_.push_back(name);
  seen_.is_exhausted = false;
}

void Intake::put_aside(const std::string& name, const std::string& reason) {
  constexpr std::size_t kWarned = 5;
  const std::string text = formatted("Set aside {}: {}.", name, reason);
  set_aside_.size() < kWarned ? desk_.job.progress().warn(text) : desk_.job.progress().note(text);
  set_aside_.push_back({name, reason});
  attempts_.erase(name);
}

void Intake::fail(const MovieFile& movie, const std::string& reason, const Failure* of_job) {
  Attempts& attempts = attempts_[movie.name];
  attempts = {movie.state, attempts.state == movie.state ? attempts.count + 1 : 1};
  if (attempts.count < kMostAttempts) return offer_again(movie.name);
  if (of_job != nullptr && desk_.ledger.movies().empty()) {
    const bool blames_flag =
        of_job->remedy.find("--") != std::string::npos ||
        (!rules_.gain.empty() && of_job->subject.ends_with(rules_.gain.filename().native()));
    if (blames_flag || !of_job->bad_input) end_session_with(*of_job);
  }
  put_aside(movie.name, reason);
}

void Intake::take(Look look) {
  if (look.trouble != seen_.trouble)
    desk_.job.progress().note(look.trouble.empty() ? rules_.folder.string() + " is back." : look.trouble);
  for (Arrival& arrival : std::exchange(look.arrivals, {})) {
    const std::string name = arrival.file.name;
    std::erase_if(queue_, [&](const Arrival& earlier) { return earlier.file.name == name; });
    std::erase_if(set_aside_, [&](const SetAside& earlier) { return earlier.name == name; });
    arrival.fault.empty() ? queue_.push_back(std::move(arrival)) : put_aside(name, arrival.fault);
  }
  look.is_exhausted &= again_.empty();
  seen_ = std::move(look);
}

void Intake::take(const Imported& imported) {
  const std::vector<MovieFile> sample = std::exchange(sample_, {});
  if (const std::optional<Failure>& failure = imported.failure; failure && !camera_) {
    for (const MovieFile& movie : sample) {
      std::erase_if(queue_, [&](const Arrival& one) { return one.file.name == movie.name; });
      fail(movie, failure->cause, &*failure);
    }
  } else if (failure) {
    if (found_gain_.count == kMostAttempts)
      desk_.job.progress().warn(formatted("{} is not used as the gain: {}. {}", seen_.gain.string(),
                                          failure->cause, failure->remedy));
  } else {
    if (camera_) desk_.job.chose("gain", seen_.gain.string(), "found among the movies");
    camera_ = imported.camera;
    desk_.job.output("session");
    desk_.job.checkpoints().save([](Archive&) {});  // It says that there is work to keep.
    for (const Movie& movie : desk_.ledger.movies()) offer_again(movie.file.name);
  }
}

void Intake::take(const Corrected& corrected) {
  constexpr std::size_t kRecent = 20;
  const std::vector<MovieFile> batch = std::exchange(in_hand_, {});
  if (const std::optional<Failure>& failure = corrected.failure) {
    failures_in_a_row_ += failure->bad_input ? 0 : 1;
    const bool lacks_memory = failure->bad_input && failure->needed_memory > 0;
    if (lacks_memory || failures_in_a_row_ > 2 * kMostAttempts) end_session_with(*failure);
    for (const MovieFile& movie : batch) fail(movie, failure->cause, &*failure);
    return;
  }
  failures_in_a_row_ = 0;
  for (const SetAside& fault : corrected.faults)
    fail(*std::ranges::find(batch, fault.name, &MovieFile::name), fault.reason);
  const std::vector<MovieFile>& movies = corrected.batch.movies;
  for (const MovieFile& movie : movies) attempts_.erase(movie.name);
  desk_.ledger.add(corrected.batch, read_fits(desk_.job.folder(), corrected.batch.number));
  desk_.needs_review = true;
  recent_.emplace_back(desk_.last_work = session_clock(), movies.size());
  if (recent_.size() > kRecent) recent_.pop_front();
  desk_.job.progress().note(formatted("Corrected {}{}. That makes {}.", movies.back().name,
                                      movies.size() > 1 ? formatted(" and {} more", movies.size() - 1) : "",
                                      desk_.ledger.movies().size()));
}

void Intake::collect() {
  if (std::optional<Look> look = result_of(looking_)) take(std::move(*look));
  if (const std::optional<Imported> imported = result_of(importing_)) take(*imported);
  if (const std::optional<Corrected> corrected = result_of(correcting_)) take(*corrected);
}

/// On a share that hangs the thread may never end, so nothing waits for it.
void Intake::start_look() {
  constexpr double kInterval = 0.5;  // s
  if (looking_.valid() || session_clock() < looked_ + kInterval) return;
  looked_ = session_clock();
  LookRequest request{std::exchange(again_, {}), desk_.ledger.usual_frames(), desk_.is_finishing};
  std::packaged_task<Look()> task([watcher = watcher_, request] { return watcher->look(request); });
  looking_ = task.get_future();
  std::thread(std::move(task)).detach();
}

/// Without --gain, `import` first gets the chance to take the one that SerialEM names.
bool Intake::start_import() {
  constexpr std::size_t kSample = 8;
  if (found_gain_.state != seen_.gain_state) found_gain_ = {seen_.gain_state};
  const bool has_found_gain = camera_ && !camera_->has_gain && !seen_.gain.empty();
  if (camera_ && (!has_found_gain || found_gain_.count == kMostAttempts)) return false;
  std::vector<MovieFile> sample;
  for (const Arrival& arrival : queue_ | std::views::take(kSample)) sample.push_back(arrival.file);
  for (const Movie& movie : desk_.ledger.movies() | std::views::reverse | std::views::take(kSample))
    sample.push_back(movie.file);
  if (sample.empty() || (!rules_.gain.empty() && seen_.gain.empty())) return false;
  if (has_found_gain) ++found_gain_.count;
  sample_ = sample;
  importing_ = std::async(std::launch::async, &Batches::import_camera, &desk_.batches, next_camera_++, sample,
                          has_found_gain ? seen_.gain : rules_.gain);
  return true;
}

void Intake::start_batch() {
  constexpr std::size_t kLargest = 16;
  const std::size_t most = std::max<std::size_t>(kLargest, desk_.job.threads());
  for (std::size_t left = room(); !queue_.empty() && in_hand_.size() < most; queue_.pop_front()) {
    const auto& [file, width, height, fault] = queue_.front();
    // One that has failed goes alone, so that it takes no others with it.
    const bool is_suspect = attempts_.contains(file.name);
    if (!in_hand_.empty() && (left == 0 || is_suspect || attempts_.contains(in_hand_.front().name))) break;
    if (!desk_.ledger.has(file.name) && left == 0) continue;
    left -= desk_.ledger.has(file.name) ? 0 : 1;
    if (width == camera_->width && height == camera_->height) {
      in_hand_.emplace_back(file).earlier_name = desk_.ledger.twin_of(file);
    } else {
      put_aside(file.name,
                formatted("has the wrong size: its frames have {} × {} pixels, and the others' {} × {}",
                          width, height, camera_->width, camera_->height));
    }
  }
  if (in_hand_.empty()) return;
  correcting_ = std::async(std::launch::async, &Batches::correct, &desk_.batches,
                           MovieBatch{next_batch_++, camera_->number, 0, in_hand_});
}

/// A session that is finishing waits out a share that has vanished, but not for ever.
void Intake::weigh_outage() {
  constexpr double kWithBacklog = 10;  // times the patience
  if (seen_.trouble.empty() || !desk_.is_finishing) last_whole_ = session_clock();
  const bool gives_up = session_clock() - last_whole_ > rules_.patience * (backlog() > 0 ? kWithBacklog : 2);
  if (std::exchange(has_given_up_, gives_up) || !gives_up) return;
  desk_.job.progress().warn(
      formatted("{} Finishing without the {} movies that were waiting there, and any that came since.",
                seen_.trouble, backlog()));
}

void Intake::start() {
  start_look();
  weigh_outage();
  if (desk_.is_paused || is_busy() || !seen_.trouble.empty()) return;
  if (start_import()) return;
  if (camera_) return start_batch();
  if (seen_.is_exhausted && !queue_.empty())
    throw InputError(rules_.gain, "has not come, so no movie was corrected",
                     "Put it there, or correct --gain.");
}

bool Intake::is_drained() const {
  return !is_busy() && (has_given_up_ || (seen_.is_exhausted && queue_.empty()));
}

std::string Intake::problem() const {
  constexpr double kLongLook = 10;  // s
  if (looking_.valid() && session_clock() > looked_ + kLongLook)
    return rules_.folder.string() + " does not answer.";
  if (!seen_.trouble.empty()) return seen_.trouble;
  const bool lacks_gain = !camera_ && !rules_.gain.empty() && seen_.gain.empty() && !queue_.empty();
  return lacks_gain
             ? formatted("Waiting for the gain {}, which is absent or unreadable.", rules_.gain.string())
             : "";
}

double Intake::rate() const {
  constexpr double kHour = 3600, kStep = 10;  // s
  if (recent_.size() < 2) return -1;
  double count = 0;
  for (const auto& batch : recent_ | std::views::drop(1)) count += static_cast<double>(batch.second);
  // It falls while nothing comes, in steps, so that the status need not be written all the time.
  const double overdue = std::max(0.0, session_clock() - recent_.back().first - usual_gap());
  return std::round(kHour * count /
                    (recent_.back().first - recent_.front().first + kStep * std::floor(overdue / kStep)));
}

double Intake::usual_gap() const {
  std::vector<double> gaps;
  for (std::size_t i = 1; i < recent_.size(); ++i) gaps.push_back(recent_[i].first - recent_[i - 1].first);
  return gaps.empty() ? 0 : middle_value(gaps);
}

}  // namespace frazil::live
