// Starts the rounds when they are due, and keeps the outputs up to date.
#pragma once

#include <future>
#include <optional>
#include <vector>

#include "engine/live/picking.hpp"
#include "engine/live/publication.hpp"
#include "engine/live/rounds.hpp"

namespace frazil::live {

class Solving {
 public:
  /// Finds the rounds of earlier runs.
  explicit Solving(Desk& desk);

  void collect();
  /// `is_settled` if no movie or micrograph waits. The ledger must have been reviewed.
  void start(const PickRecipe& recipe, bool is_settled, double usual_gap);
  /// Brings the outputs up to date now. Nothing else may be under way.
  void publish_now();

  bool is_busy() const { return solving_.valid() || publishing_.valid(); }
  /// While finishing: it has made all that it can of the particles.
  bool is_complete() const;
  /// Why that is less than was asked, if it is.
  std::optional<Failure> shortfall() const;
  Findings findings();
  void describe(Status& status);

 private:
  Round last() const { return rounds_.empty() ? Round() : rounds_.back(); }
  bool is_model(const Round& round) const;
  std::string model() const;
  bool goes_as_far_as_classes() const;
  std::optional<Round> due_round(const PickRecipe& recipe, bool is_settled, double usual_gap);
  Publication publication();
  void take(const Round& round);

  Desk& desk_;
  RoundLink link_;
  std::vector<Round> rounds_;  // those that have ended
  std::optional<Round> open_, unpublished_;
  std::future<Round> solving_;
  std::future<double> publishing_;  // gives the seconds that it took
  int next_round_ = 1;
  std::int64_t published_ = -1;
  double publish_after_ = 0;
};

}  // namespace frazil::live
