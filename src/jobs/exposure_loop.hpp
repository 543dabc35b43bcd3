// Runs one step on every movie or micrograph: shared among the job's tasks, side by side within the memory
// budget, outliving a bad file, and never doing again what an earlier run of the job has finished.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jobs/exposures.hpp"

namespace frazil {

struct ExposureStep {
  std::string title;             ///< "Fitting the CTF"
  std::uint64_t bytes_each = 0;  ///< the memory that working on one takes
  std::uint64_t bytes_shared = 0;
  int threads_each = 1;     ///< how many threads one can keep busy; fewer then run side by side
  std::string remedy = {};  ///< a sentence on how to need less
  /// Whatever a row's result depends on besides its file, its values and the job's parameters: its picks, or
  /// what the job worked out from all the rows.
  std::function<std::string(std::size_t row)> depends_on = {};
  /// The files that working on a row writes. If one is gone, the row is done again.
  std::function<std::vector<std::filesystem::path>(std::size_t row)> writes = {};
  /// What else each task has worked out for itself. One that differs from the leader gets no share.
  std::string agreed = {};
  /// That of a job which restores a checkpoint before this step; see SharedLoop.
  Checkpoints::Transfer state = {};
};

/// The cause, with the file at fault if that is not the row's own.
std::string fault_text(const InputError& error, const std::filesystem::path& file);

/// The untyped form of process_exposures(): `transfer` moves a row's result to or from its record.
void run_exposure_step(Job& job, Exposures& exposures, const ExposureStep& step,
                       const std::function<void(std::size_t)>& work,
                       const std::function<void(std::size_t, Archive&)>& transfer);

/// Returns work(row) for each row that has no fault, and an empty Result for the others. An InputError from
/// `work` becomes that row's fault. It runs on several threads, so of the job it may use only progress() and
/// the const members, and may itself use parallel_for(). The folders of step.writes() are made for it.
/// Any task of the job may do a row, so `work` must change nothing that its Result does not hold.
/// A Result is anything that an Archive takes; all are held in memory.
///
/// Any other error, such as a GpuError, is no row's fault: it is thrown once the rows under way are recorded.
/// But a row that runs a GPU out of memory beside others is done again, with fewer at once.
template <class Result>
std::vector<Result> process_exposures(Job& job, Exposures& exposures, const ExposureStep& step,
                                      const std::function<Result(std::size_t)>& work) {
  std::vector<Result> results(exposures.size());
  run_exposure_step(
      job, exposures, step, [&](std::size_t row) { results[row] = work(row); },
      [&](std::size_t row, Archive& archive) { archive(results[row]); });
  return results;
}

}  // namespace frazil
