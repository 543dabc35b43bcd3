// Keeps every accepted micrograph picked and extracted as the settings ask.
#pragma once

#include <future>
#include <string>

#include "engine/live/desk.hpp"

namespace frazil::live {

/// What the rounds have found.
struct Findings {
  std::string classes = {};    ///< the latest
  std::string first_map = {};  ///< the first that was convincing
  double diameter = 0;         ///< Å, by that map
};

class Picking {
 public:
  /// Adds the batches of earlier runs to the ledger.
  explicit Picking(Desk& desk);

  /// Takes in what has been finished, and follows the settings. Throws if its jobs keep failing.
  void collect(const Findings& findings);
  void start();

  bool is_busy() const { return task_.valid(); }
  const PickRecipe& recipe() const { return recipe_; }
  const std::string& problem() const { return problem_; }

 private:
  void take(const PickBatch& batch);
  PickRecipe wanted_recipe(const Findings& findings) const;

  Desk& desk_;
  std::future<Picked> task_;
  PickRecipe recipe_;
  double measured_ = 0, not_before_ = 0;
  std::size_t suspects_ = 0;  // of a batch that failed; so many go alone
  int next_batch_ = 1, failures_in_a_row_ = 0;
  std::string problem_;
};

}  // namespace frazil::live
