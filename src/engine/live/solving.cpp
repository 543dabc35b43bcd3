#include "engine/live/solving.hpp"

#include <algorithm>
#include <ranges>

#include "core/format.hpp"
#include "core/hash.hpp"
#include "engine/auto/course.hpp"

namespace frazil::live {
namespace {

std::uint64_t settings_hash(const Values& settings, const PickRecipe& recipe) {
  std::string text = std::to_string(recipe.hash());
  for (const auto& [name, value] : settings.all()) text += formatted(" {}={}", name, value.exact_text());
  return hash_text(text);
}

}  // namespace

Solving::Solving(Desk& desk) : desk_(desk) {
  next_round_ = recover<Round>(desk.job, [&](const Round& round) {
    if (round.ended == 0) {
      open_ = round;
      return;
    }
    rounds_.push_back(round);
    if (!round.classes.empty()) link_.classes = round.classes;
    if (!round.refined.empty()) unpublished_ = round;
  });
  // Whatever made it fail may have been put right.
  if (!last().failure.empty()) rounds_.back().basis = 0;
}

bool Solving::goes_as_far_as_classes() const {
  const std::string& until = desk_.job.parameters().text("until");
  return until == "classes" || until == "map";
}

/// A new diameter starts afresh, since a wrong one is the usual cause of a wrong map.
bool Solving::is_model(const Round& round) const {
  return round.is_trusted && round.given_diameter == desk_.settings.real_or("diameter", 0);
}

std::string Solving::model() const {
  for (const Round& round : rounds_ | std::views::reverse) {
    if (is_model(round)) return round.refined;
  }
  return "";
}

Findings Solving::findings() {
  const auto first = std::ranges::find_if(rounds_, [&](const Round& round) { return is_model(round); });
  const std::scoped_lock lock(link_.mutex);
  if (first == rounds_.end()) return {link_.classes};
  return {link_.classes, first->refined, first->diameter};
}

void Solving::take(const Round& round) {
  rounds_.push_back(round);
  open_.reset();
  Progress& progress = desk_.job.progress();
  if (!round.failure.empty())
    progress.note(formatted("Round {} made no map: {}.", round.number, round.failure));
  if (!round.refined.empty()) {
    unpublished_ = round;
    progress.note(formatted("Round {} reached {:.2f} Å, with {} particles from {} micrographs.", round.number,
                            round.resolution, round.used, round.movies));
  }
  progress.begin("Watching " + desk_.job.parameters().text("watch"), 0);
}

void Solving::collect() {
  constexpr double kRest = 20;  // times as long as it took, since the tables grow without bound
  link_.is_paused = desk_.is_paused;
  link_.is_needless = desk_.is_finishing && open_ && !open_->is_final && !open_->model.empty() &&
                      open_->basis != desk_.tally.basis;
  if (const std::optional<Round> round = result_of(solving_)) take(*round);
  if (const std::optional<double> seconds = result_of(publishing_))
    publish_after_ = session_clock() + kRest * *seconds;
}

bool Solving::is_complete() const {
  if (open_) return false;
  if (!goes_as_far_as_classes() || static_cast<double>(desk_.tally.particles) < kFewestParticles) return true;
  const Round round = last();
  if (round.basis != desk_.tally.basis) return false;
  if (desk_.job.parameters().text("until") == "classes") return true;
  return round.model.empty() ? !round.failure.empty() : round.is_final;
}

std::optional<Failure> Solving::shortfall() const {
  if (desk_.ledger.movies().empty()) {
    return Failure{desk_.job.parameters().text("watch"), "no movie there could be corrected",
                   "Check --watch and --pattern. The same command goes on watching."};
  }
  if (!goes_as_far_as_classes()) return std::nullopt;
  if (static_cast<double>(desk_.tally.particles) < kFewestParticles) {
    return Failure{"live",
                   formatted("no structure emerged: there are only {} particles", desk_.tally.particles),
                   "If the micrographs show more, check --diameter and the limits."};
  }
  const Round round = last();
  return round.failure.empty() ? std::nullopt : std::optional(Failure{"live", round.failure, round.remedy});
}

std::optional<Round> Solving::due_round(const PickRecipe& recipe, bool is_settled, double usual_gap) {
  const Tally& tally = desk_.tally;
  if (open_ || desk_.is_paused || tally.outdated > 0 || !goes_as_far_as_classes()) return std::nullopt;
  const Round before = last();
  const double now = session_clock();
  const Prospect prospect{.particles = tally.particles,
                          .basis = tally.basis,
                          .settings = settings_hash(desk_.settings, recipe),
                          .now = wall_time(),
                          .quiet = is_settled ? now - desk_.last_work : 0,
                          .usual_gap = usual_gap,
                          .since_steering = now - desk_.last_steered};
  if (desk_.is_finishing ? !is_settled || is_complete() : !is_round_due(before, prospect))
    return std::nullopt;
  const bool is_current = before.basis == tally.basis && !before.refined.empty();
  if (is_current && !before.is_trusted) {  // No better first map will come.
    rounds_.back().is_trusted = true;
    commit_record(desk_.job.folder(), rounds_.back());
    return std::nullopt;
  }
  return Round{.number = next_round_++,
               .basis = tally.basis,
               .settings = prospect.settings,
               .movies = tally.accepted,
               .particles = tally.particles,
               .box = desk_.ledger.box(),
               .given_diameter = desk_.settings.real_or("diameter", 0),
               .model = model(),
               .is_final = desk_.is_finishing,
               .only_finishes = is_current && !before.model.empty(),
               .began = prospect.now};
}

Publication Solving::publication() {
  published_ = desk_.revision;
  const Exposures& micrographs = desk_.ledger.micrographs();
  return {.micrographs = micrographs.table,
          .rejections = micrographs.faults,
          .particles = desk_.ledger.particle_runs(),
          .has_map = std::ranges::any_of(rounds_, [](const Round& round) { return !round.refined.empty(); }),
          .solution = std::exchange(unpublished_, std::nullopt)};
}

void Solving::start(const PickRecipe& recipe, bool is_settled, double usual_gap) {
  if (publishing_.valid() || desk_.ledger.movies().empty()) return;
  if (open_ && !solving_.valid())
    solving_ = std::async(std::launch::async, run_round, std::ref(desk_.job), *open_, std::ref(link_));
  const std::optional<Round> next = due_round(recipe, is_settled, usual_gap);
  const bool is_lull = is_settled && session_clock() > desk_.last_work + shortest_pause(usual_gap);
  const bool is_stale = published_ != desk_.revision && (is_lull || session_clock() > publish_after_);
  if (!next && !unpublished_ && !is_stale) return;
  Publication wanted = publication();
  if (next) wanted.next = open_ = next;
  publishing_ = std::async(std::launch::async, [&job = desk_.job, wanted = std::move(wanted)] {
    const double began = session_clock();
    publish(job, wanted);
    return session_clock() - began;
  });
}

void Solving::publish_now() {
  if (!desk_.ledger.movies().empty()) publish(desk_.job, publication());
}

void Solving::describe(Status& status) {
  for (const Round& round : rounds_) {
    if (round.refined.empty() || round.refined == status.map) continue;
    status.map = round.refined;
    status.history.push_back({round.ended, round.refined, round.resolution, round.used, round.movies});
  }
  if (status.problem.empty() && !last().failure.empty())
    status.problem = "The last round made no map: " + last().failure + ".";
  const std::scoped_lock lock(link_.mutex);
  status.activity = link_.activity;
  status.classes = link_.classes;
}

}  // namespace frazil::live
