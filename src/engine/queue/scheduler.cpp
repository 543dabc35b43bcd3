#include "engine/queue/scheduler.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "core/format.hpp"
#include "engine/catalog/catalog.hpp"
#include "host/machine.hpp"
#include "jobs/growth.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

FolderLock lock_of(const Instance& instance) {
  instance.part("inbox");
  try {
    return FolderLock(instance.lock_file());
  } catch (const FolderInUse&) {
    const ProcessId other = instance.scheduler().value_or(ProcessId());
    throw InputError(instance.folder(),
                     formatted("has a scheduler already (process {} on {})", other.pid, other.host),
                     "Use that one, or give this one another FRAZIL_HOME.");
  }
}

std::string new_token(const fs::path& folder) {
  std::random_device device;
  return formatted("frazil-{}-{:08x}{:08x}", folder.filename().string(), device(), device());
}

}  // namespace

/// The jobs that are ready in one turn.
struct Scheduler::Round {
  std::vector<Path> folders;
  std::vector<Candidate> candidates;
  std::vector<Offer> offers;
};

Scheduler::Scheduler(Instance instance, Path lanes_file, std::span<const JobType> types, Log log)
    : instance_(std::move(instance)),
      lock_(lock_of(instance_)),
      lanes_file_(std::move(lanes_file)),
      types_(types),
      log_(std::move(log)),
      capacity_(errands_, [this] { has_news_ = true; }),
      lanes_(read_lanes(lanes_file_)) {
  capacity_.set_lanes(lanes_);
  folders_.watch_only({instance_.folder() / "inbox"});
}

void Scheduler::turn() {
  for (const Path& folder : folders_.take_news()) has_news_ |= parents_.erase(folder) > 0;
  const std::vector<Path> pokes = instance_.take_pokes();
  const bool is_new_second = Clock::now() >= next_second_;
  if (is_new_second || !pokes.empty()) {
    read_lanes_if_changed();
    capacity_.set_barred_gpus(barred_gpus(instance_));
  }
  if (is_new_second) {
    next_second_ = Clock::now() + 1s;
    lock_.renew();
    count_usage();
    leftovers_.sweep(capacity_, errands_);
  }
  if (Clock::now() >= next_review_) {
    parents_.clear();
    has_news_ |= !entries_.empty();
  }
  if (Clock::now() >= next_scan_) scan_projects();
  for (const Path& folder : pokes) guarded(folder, [&] { load(folder); });
  follow_attempts();
  if (std::exchange(has_news_, false)) review();
  errands_.wait(has_news_ ? 0 : Seconds(next_second_ - Clock::now()).count(), folders_.descriptor());
}

void Scheduler::review() {
  const Clock::time_point began = Clock::now();
  const bool was_due = began >= next_review_;
  start_jobs();
  guarded(instance_.folder(), [&] { publish(); });
  std::set<Path> watched{instance_.folder() / "inbox"};
  for (const auto& parent : parents_) watched.insert(parent.first);
  folders_.watch_only(watched);
  // Without news, a long queue is gone through so seldom that this stays a small share of a core.
  if (was_due) next_review_ = began + std::clamp<Clock::duration>(200 * (Clock::now() - began), 900ms, 10s);
}

void Scheduler::guarded(const Path& folder, const std::function<void()>& action) {
  try {
    action();
    troubles_.erase(folder);
  } catch (const std::exception&) {
    const Failure failure = current_failure(folder);
    const std::string text = failure.subject + ": " + failure.cause;
    if (std::exchange(troubles_[folder], text) != text)
      log_(folder.string() + ": " + text + ". " + failure.remedy);
  }
}

void Scheduler::read_lanes_if_changed() {
  std::error_code error;
  const std::string stamp =
      formatted("{} {}", fs::last_write_time(lanes_file_, error).time_since_epoch().count(),
                fs::file_size(lanes_file_, error));
  if (std::exchange(lanes_stamp_, stamp) == stamp) return;
  has_news_ = true;
  try {
    lanes_ = read_lanes(lanes_file_);
    lanes_problem_.clear();
    capacity_.set_lanes(lanes_);
  } catch (const std::exception&) {
    const Failure failure = current_failure(lanes_file_);
    lanes_problem_ =
        failure.subject + ": " + failure.cause + ". The lanes stay as they were. " + failure.remedy;
    log_(lanes_problem_);
  }
}

void Scheduler::scan_projects() {
  next_scan_ = Clock::now() + 5min;
  instance_.tidy_batch_folder();
  std::set<Path> folders;
  for (const auto& entry : entries_) folders.insert(entry.first);
  for (const auto& trouble : troubles_) {
    if (number_of(trouble.first) != 0) folders.insert(trouble.first);
  }
  for (const Path& root : instance_.projects()) {
    guarded(root, [&] {
      const std::optional<Project> project = Project::at(root);
      if (!project) return;
      Catalog catalog(*project, instance_);
      for (const JobSummary& job : catalog.all()) {
        if (job.has_open_order) folders.insert(project->folder_of(job.number));
      }
    });
  }
  for (const Path& folder : folders) guarded(folder, [&] { load(folder); });
}

void Scheduler::load(const Path& folder) {
  has_news_ = true;
  parents_.erase(folder);
  auto known = entries_.extract(folder);
  Entry entry = known ? std::move(known.mapped()) : Entry();
  if (entry.watch && fs::exists(entry.watch->attempt().folder())) {
    entry.watch->wake();
    entries_[folder] = std::move(entry);
    return;
  }
  if (entry.watch && entry.watch->runner().pid == 0) entry.watch->withdraw(errands_);
  const std::optional<Order> order = read_order(folder);
  if (!order || order->place.instance != instance_.folder() || order->folder != folder) return;
  if (order->submitted != entry.order.submitted || entry.watch) {
    entry = Entry();
    entry.missing_parents = order->recipe.parents();
  }
  entry.order = *order;
  entry.type = &find_job_type(types_, order->recipe.type);
  entry.history = history_of(folder, *order);
  if (const std::optional<Attempt>& attempt = entry.history.open) {
    const Launch launch = attempt->launch().value_or(Launch{.folder = folder});
    entry.watch = std::make_shared<Watch>(
        *attempt, launch, launch.instance == instance_.folder() ? capacity_.driver(launch.lane) : nullptr);
  } else if (entry.history.is_closed() || summarise(folder).is_settled()) {
    return;
  }
  entries_[folder] = std::move(entry);
}

void Scheduler::follow_attempts() {
  std::vector<std::shared_ptr<Watch>> watches;
  for (const auto& entry : entries_) {
    if (entry.second.watch) watches.push_back(entry.second.watch);
  }
  std::erase_if(watches, [&](const std::shared_ptr<Watch>& watch) {
    if (!watch->is_due()) return false;
    const auto shown = [&] { return watch->note() + watch->runner().host; };
    const std::string before = shown();
    const Path folder = watch->attempt().job_folder();
    guarded(folder, [&] {
      if (!fs::exists(watch->attempt().folder())) return load(folder);
      if (const std::optional<Ending> ending = watch->look()) conclude(folder, *ending);
      if (watch->runner().pid > 0 && watch->note().empty()) capacity_.note(watch->launch(), "");
    });
    has_news_ |= shown() != before;
    return !entries_.contains(folder) || entries_.at(folder).watch != watch;
  });
  Watch::ask_lanes(watches, errands_);
}

void Scheduler::conclude(const Path& folder, const Ending& ending) {
  Entry& entry = entries_.at(folder);
  const Watch& watch = *entry.watch;
  const bool is_done = ending.cause == Cause::kDone || summarise(folder).state == JobPhase::kDone;
  const Verdict verdict = judge(watch.launch(), is_done ? Ending{Cause::kDone} : ending,
                                watch.attempt().has_saved(), entry.history.last.value_or(Verdict()));
  // A runner that was killed leaves these. One on this host that is to be followed is left to the lock, which
  // also waits for its worker.
  if (watch.runner_is_gone() &&
      (!verdict.tries_again || watch.runner().host != host_name() || ending.cause == Cause::kPutOff))
    FolderLock::clear_after(folder / kLockFile, watch.runner());
  if (is_done) fs::remove(folder / kCheckpointFile);
  if (watch.launch().is_batch && watch.launch().folder == folder) leftovers_.add(watch.launch());
  watch.attempt().record(verdict);
  if (!is_done) watch.withdraw(errands_);
  if (!watch.host_problem().empty()) capacity_.note(watch.launch(), watch.host_problem());
  log_(folder.string() + ": " + verdict_text(verdict));
  const std::string host = watch.runner().host;
  entry.watch.reset();
  load(folder);
  for (const GpuTrouble& gpu : note_gpus(instance_, host, ending))
    log_(gpu.uuid + " " + gpu.as_fallback().cause + ".");
  if (!ending.failed_gpus.empty()) capacity_.set_barred_gpus(barred_gpus(instance_));
}

bool Scheduler::has_inputs(const Path& folder, Entry& entry) {
  while (!entry.missing_parents.empty()) {
    const int number = *entry.missing_parents.rbegin();
    const Path parent = folder.parent_path() / job_name(number);
    const bool is_open = entries_.contains(parent);
    const bool may_serve = !is_open || outputs_grow(entries_.at(parent).order.recipe.type);
    if (may_serve && (is_open || !parents_.contains(parent))) parents_[parent] = summarise(parent);
    if (!may_serve || !parents_.at(parent).lets_children_start()) {
      entry.note = "its input, " + job_name(number);
      return false;
    }
    entry.missing_parents.erase(number);
  }
  return true;
}

void Scheduler::estimate(const Path& folder, Entry& entry) {
  constexpr int kMostAtOnce = 4;
  if (entry.is_estimating || estimates_ == kMostAtOnce) return;
  entry.is_estimating = true;
  ++estimates_;
  errands_.start({.words = {"/proc/self/exe", std::string(kEstimateFlag), folder}},
                 [this, folder](const ErrandEnd& end) {
                   // If its inputs cannot be read, it is for the job to say so.
                   constexpr Resources kGuess{.memory_bytes = 500'000'000};
                   --estimates_;
                   has_news_ = true;
                   if (entries_.contains(folder))
                     entries_.at(folder).estimate = read_estimate(end.output).value_or(kGuess);
                 });
}

void Scheduler::enter(const Path& folder, Entry& entry, Round& round) {
  if (!has_inputs(folder, entry)) return;
  if (!entry.ready) entry.ready = entry.advanced = Clock::now();
  const QueuePlace& place = entry.order.place;
  const Lane* lane = lanes_.find(place.lane);
  if (lane == nullptr) {
    entry.note = "lane " + place.lane + ", which " + lanes_file_.string() + " does not have";
    return;
  }
  Candidate candidate{job_name(number_of(folder)), place.user, lane->name, place.priority,
                      Seconds(Clock::now() - entry.advanced).count()};
  Offer offer;
  if (entry.type->makes_project) {
    offer.launches = {{.host = host_name()}};
    candidate.lane.clear();
  } else if (entry.estimate) {
    offer = capacity_.offer(
        lane->name, place.node,
        needs_of(*entry.type, entry.order, *entry.estimate, entry.history.last.value_or(Verdict())));
  } else {
    estimate(folder, entry);
    offer.waits_for = "an estimate of what it needs";
    candidate.is_being_sized = Clock::now() - *entry.ready < 2s;
  }
  entry.note = offer.launches.empty() ? offer.waits_for : "its turn";
  for (const Launch& launch : offer.launches) candidate.options.push_back(launch.booking);
  users_[place.user].share = lanes_.shares.contains(place.user) ? lanes_.shares.at(place.user) : 1;
  round.folders.push_back(folder);
  round.candidates.push_back(std::move(candidate));
  round.offers.push_back(std::move(offer));
}

void Scheduler::start_jobs() {
  constexpr int kMostSubmissions = 8;  // at once on a lane; sshd drops connections beyond ten
  std::vector<Entries::value_type*> waiting;
  std::map<std::string, int> submissions;
  for (auto& entry : entries_) {
    const std::shared_ptr<Watch>& watch = entry.second.watch;
    if (!watch) waiting.push_back(&entry);
    if (watch && watch->is_submitting()) ++submissions[watch->launch().lane];
  }
  std::ranges::sort(waiting, {}, [](const auto* entry) {
    return std::tuple<int, const std::string&, std::size_t>(
        -entry->second.order.place.priority, entry->second.order.submitted, entry->first.native().size());
  });
  Round round;
  for (auto* entry : waiting) guarded(entry->first, [&] { enter(entry->first, entry->second, round); });

  const std::vector<Decision> decisions = plan(booked_stocks(), round.candidates, users_);
  for (std::size_t i = 0; i < decisions.size(); ++i) {
    const Path& folder = round.folders[i];
    const Offer& offer = round.offers[i];
    const std::optional<std::size_t> option = decisions[i].option;
    if (!decisions[i].waits_for.empty()) entries_.at(folder).note = decisions[i].waits_for;
    if (offer.refusal)
      guarded(folder, [&] { start(folder, {.lane = round.candidates[i].lane}, offer.refusal); });
    if (option && submissions[round.candidates[i].lane]++ < kMostSubmissions)
      guarded(folder, [&] { start(folder, offer.launches[*option]); });
  }
}

void Scheduler::start(const Path& folder, Launch launch, const std::optional<Failure>& refusal) {
  Entry& entry = entries_.at(folder);
  if (const std::optional<ProcessId> holder = FolderLock::holder(folder / kLockFile)) {
    entry.note = formatted("its folder, which process {} on {} is using", holder->pid, holder->host);
    return;
  }
  const std::optional<Order> order = read_order(folder);
  if (!order || order->submitted != entry.order.submitted || summarise(folder).is_settled())
    return load(folder);
  launch.time = utc_now();
  launch.folder = folder;
  launch.instance = instance_.folder();
  launch.token = new_token(folder);
  const Attempt attempt(folder, entry.history.next);
  if (!attempt.begin(launch)) return load(folder);
  entry.watch = std::make_shared<Watch>(attempt, launch, refusal ? nullptr : capacity_.driver(launch.lane));
  if (refusal) return conclude(folder, {Cause::kFailed, *refusal});

  entry.watch->submit(errands_);
  log_(folder.string() + ": " + launch_text(launch));
  users_[entry.order.place.user].usage += kUsageOfStart;
  // A job gains nothing by the time that it spends behind its user's own.
  for (auto& [other_folder, other] : entries_) {
    const QueuePlace &own = entry.order.place, &its = other.order.place;
    if (its.user == own.user && its.lane == own.lane && other.order.submitted > entry.order.submitted)
      other.advanced = Clock::now();
  }
}

Stocks Scheduler::booked_stocks() const {
  Stocks stocks = capacity_.stocks();
  for (const auto& entry : entries_) {
    if (entry.second.watch) use(stocks, entry.second.watch->launch().booking);
  }
  return stocks;
}

void Scheduler::count_usage() {
  constexpr double kHalfLife = 3600, kCoresForGpu = 16;
  const double seconds = Seconds(Clock::now() - std::exchange(counted_, Clock::now())).count();
  for (auto& user : users_) user.second.usage *= std::exp2(-seconds / kHalfLife);
  for (const auto& [folder, entry] : entries_) {
    if (!entry.watch || entry.watch->runner().pid == 0) continue;
    const Launch& launch = entry.watch->launch();
    users_[entry.order.place.user].usage +=
        seconds * launch.tasks * (launch.cores + kCoresForGpu * launch.gpus);
  }
}

void Scheduler::publish() {
  SchedulerStatus status{.problem = lanes_problem_, .hosts = capacity_.status(booked_stocks())};
  for (const auto& [folder, entry] : entries_) {
    const Lane* lane = lanes_.find(entry.order.place.lane);
    QueueEntry& shown = status.jobs[folder] = {.type = entry.type->name,
                                               .user = entry.order.place.user,
                                               .lane = lane != nullptr ? lane->name : entry.order.place.lane,
                                               .note = entry.watch ? entry.watch->note() : entry.note};
    if (entry.watch) shown.host = entry.watch->runner().host;
    shown.is_running = !shown.host.empty();
  }
  for (const auto& [folder, text] : troubles_) {
    if (number_of(folder) != 0) status.jobs[folder].note = "a fault that the scheduler has with it: " + text;
  }
  instance_.publish(status, published_);
}

}  // namespace frazil
