// How a loop over files or batches is shared among the processes, or tasks, of one job.
//
// The first task leads: it alone runs the method from end to end. The others follow. Each restores the state
// that the leader had at the top of a loop, as if from a checkpoint, arrives at that loop, does a share of
// it, and starts again. So a method needs no second form for them, and they cannot drift from the leader.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/checkpoint.hpp"

namespace frazil {

/// Points at what a loop adds to. A class lists its own, much as it lists its state:
///
///     void list_sums(Sums& sums) { sums(count_, squares_, accumulator_); }
class Sums {
 public:
  template <class... T>
  static Sums of(T&&... values) {
    Sums sums;
    sums(values...);
    return sums;
  }

  template <class... T>
  void operator()(T&&... values) {
    (list(values), ...);
  }

  void clear() const;
  /// All but the grids.
  void write_numbers(Archive& writer) const;
  void add_numbers(Archive& reader) const;
  bool has_grids() const { return !grids_.empty(); }
  /// Nothing but floats, so that they can be summed as they lie in files.
  void transfer_grids(Archive& archive) const;

 private:
  void list(double& number) { numbers_.push_back(&number); }
  void list(std::uint64_t& count) { counts_.push_back(&count); }
  /// It may be short, or empty, until something is added to it.
  void list(std::vector<double>& curve) { curves_.push_back(&curve); }

  /// An Accumulator.
  template <class Grid>
  void list(std::unique_ptr<Grid>& grid) {
    grids_.emplace_back([&grid](Archive& archive) { grid->transfer(archive); });
  }

  template <class T>
  void list(T& value) {
    if constexpr (requires { value.list_sums(*this); }) {
      value.list_sums(*this);
    } else {
      for (auto& element : value) list(element);
    }
  }

  std::vector<double*> numbers_;
  std::vector<std::uint64_t*> counts_;
  std::vector<std::vector<double>*> curves_;
  std::vector<Checkpoints::Transfer> grids_;
};

/// A loop whose units may be done in any order, by any task.
struct SharedLoop {
  std::string name = {};                  ///< by which a follower knows that it has come to the leader's loop
  std::vector<std::uint64_t> sizes = {};  ///< of each unit, as the progress counts it
  std::size_t first = 0;                  ///< those before it are done
  /// Does the units from `first` up to `last`, and advances the progress. The leader's come first, so
  /// whenever it works or waits, all that it holds is of the units up to some point.
  std::function<void(std::size_t first, std::size_t last)> work = {};
  /// Moves what a unit yields, other than by adding to the sums.
  std::function<void(std::size_t unit, Archive&)> result = {};
  Sums sums = {};
  /// What Checkpoints::restore() must give the method for it to come to this loop. None if it comes anyway.
  Checkpoints::Transfer state = {};
  /// Called several times a second while the leader waits for the others.
  std::function<void()> waiting = {};
  /// Followers cannot go on to later loops without all of this one's results.
  bool is_preparation = false;
};

/// This base class is a job of one task.
class Tasks {
 public:
  virtual ~Tasks() = default;

  /// The leader returns with all the results and sums. A follower throws ShareDone if the loop has a state.
  virtual void share(const SharedLoop& loop) { loop.work(loop.first, loop.sizes.size()); }
};

/// Without tasks, this process does it all.
inline void share(Tasks* tasks, const SharedLoop& loop) {
  tasks != nullptr ? tasks->share(loop) : Tasks().share(loop);
}

/// Unwinds a follower, which then runs its job again from the top. It is no std::exception, so that no
/// handler of errors takes it for one.
struct ShareDone {};

/// Has a follower start again here instead, which spares it loading the inputs for every loop. `method` must
/// begin by restoring its state.
template <class Method>
auto rejoining(const Method& method) {
  while (true) {
    try {
      return method();
    } catch (const ShareDone&) {
      continue;
    }
  }
}

/// Where to cut units into at most `count` runs of about the same size: 0, each cut, and the number of units.
/// No run has a size of 0, unless it is the only one.
std::vector<std::size_t> split_evenly(std::span<const std::uint64_t> sizes, std::size_t count);

}  // namespace frazil
