#include "engine/live/picking.hpp"

#include "core/format.hpp"

namespace frazil::live {

Picking::Picking(Desk& desk) : desk_(desk) {
  next_batch_ = recover<PickBatch>(desk.job, [&](const PickBatch& batch) {
    take(batch);
    recipe_ = batch.recipe;
  });
}

void Picking::take(const PickBatch& batch) {
  if (batch.has_measured) {
    measured_ = batch.recipe.diameter;
    desk_.job.chose("diameter", measured_, "measured on the first micrographs");
  }
  desk_.ledger.add(batch);
  desk_.needs_review = true;
  desk_.last_work = session_clock();
}

/// A reference stays once it is taken, since each new one has every micrograph picked again.
PickRecipe Picking::wanted_recipe(const Findings& findings) const {
  const Values& settings = desk_.settings;
  PickRecipe recipe{.diameter =
                        settings.real_or("diameter", findings.diameter > 0 ? findings.diameter : measured_)};
  for (const char* name : kPickFlags) {
    if (settings.has(name)) recipe.flags[name] = settings.all().at(name).exact_text();
  }
  if (settings.text("pick-with") == "auto" && !findings.first_map.empty()) {
    recipe.input = "map";
    recipe.reference = findings.first_map;
    recipe.flags["symmetry"] = desk_.job.parameters().text("symmetry");
  } else if (settings.text("pick-with") == "classes" && !findings.classes.empty()) {
    recipe.input = "templates";
    recipe.reference = recipe_.input == recipe.input ? recipe_.reference : findings.classes;
  }
  if (!recipe.input.empty()) recipe.flags.erase("shape");
  return recipe;
}

void Picking::collect(const Findings& findings) {
  constexpr int kMostFailures = 5;
  constexpr double kRespite = 5;  // s
  if (const std::optional<Picked> picked = result_of(task_)) {
    const std::optional<Failure>& failure = picked->failure;
    const std::string problem =
        failure ? formatted("Picking failed. {}: {}. {}", failure->subject, failure->cause, failure->remedy)
                : "";
    if (problem_.empty() && failure) desk_.job.progress().note(problem);
    problem_ = problem;
    failures_in_a_row_ = picked->is_recorded ? 0 : failures_in_a_row_ + 1;
    if (failure && failures_in_a_row_ == kMostFailures) end_session_with(*failure);
    not_before_ = picked->is_recorded ? 0 : session_clock() + kRespite;
    const std::vector<std::size_t>& rows = picked->batch.rows;
    suspects_ =
        picked->is_recorded ? suspects_ - std::min(suspects_, rows.size()) : std::max(suspects_, rows.size());
    if (failure && picked->is_recorded)
      desk_.job.progress().note(
          formatted("{} has no particles. {}", desk_.ledger.movies()[rows[0]].file.name, problem));
    if (picked->is_recorded) take(picked->batch);
  }
  PickRecipe wanted = wanted_recipe(findings);
  if (wanted.hash() == recipe_.hash()) return;
  if (wanted.reference != recipe_.reference)
    desk_.job.progress().note("Picking again, with " +
                              (wanted.input.empty() ? "blobs." : wanted.reference + "."));
  recipe_ = std::move(wanted);
  desk_.needs_review = true;
}

void Picking::start() {
  constexpr std::size_t kLargest = 16, kForDiameter = 5;
  constexpr double kLongestWait = 10;  // s, for more of those
  if (desk_.is_paused || is_busy() || session_clock() < not_before_) return;
  const bool may_wait = !desk_.is_finishing && session_clock() < desk_.last_work + kLongestWait;
  if (recipe_.diameter == 0 && desk_.tally.accepted < kForDiameter && may_wait) return;
  const Ledger& ledger = desk_.ledger;
  PickBatch batch{.number = next_batch_, .recipe = recipe_, .box = ledger.box_for(recipe_.diameter)};
  batch.rows = ledger.rows_to_pick(recipe_.hash(),
                                   suspects_ > 0 ? 1 : std::max<std::size_t>(kLargest, desk_.job.threads()));
  if (batch.rows.empty()) return;
  for (const std::size_t row : batch.rows) batch.sources.push_back(ledger.movies()[row].batch);
  ++next_batch_;
  task_ = std::async(std::launch::async, &Batches::pick, &desk_.batches, batch,
                     select_particles(ledger.micrographs().table, batch.rows), failures_in_a_row_ >= 2);
}

}  // namespace frazil::live
