#include "jobs/exposure_loop.hpp"

#include <algorithm>
#include <deque>
#include <exception>
#include <mutex>

#include "compute/gpu_error.hpp"
#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/page_reuse.hpp"
#include "core/tasks.hpp"
#include "host/storage_lag.hpp"
#include "jobs/checkpoint_file.hpp"
#include "jobs/growth.hpp"
#include "jobs/record.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

std::string row_text(const Table& block, std::size_t row) {
  std::string text;
  for (const Column& column : block.columns()) {
    // Groups are numbered anew when others are added.
    if (!column.name().starts_with("rlnOpticsGroup")) column.append_text(row, text += ' ');
  }
  return text;
}

bool has_written(const ExposureStep& step, std::size_t row) {
  return !step.writes ||
         std::ranges::all_of(step.writes(row), [](const fs::path& file) { return fs::exists(file); });
}

/// Each finished row has a small checkpoint of its own, which holds its result.
class FinishedRows {
 public:
  FinishedRows(Job& job, const Exposures& exposures, const ExposureStep& step,
               std::function<void(std::size_t, Archive&)> transfer)
      : exposures_(exposures),
        step_(step),
        transfer_(std::move(transfer)),
        folder_(job.output({"finished", DataKind::kOther, std::string(kFinishedFolder) + "/",
                            "A record of each finished file, so that it is never done twice."})),
        names_(exposures.table.rows.texts(exposure_label(exposures.kind))) {
    if (job.record().task == 1) write_exposure_list(job.folder(), names_);
  }

  bool restore(std::size_t row) const {
    if (!fs::exists(record(row)) || !has_written(step_, row)) return false;
    try {
      read_checkpoint(record(row), identity(row), [&](Archive& archive) { transfer_(row, archive); });
      return true;
    } catch (const InputError&) {
      return false;  // The file or its values have changed, or the record is damaged.
    }
  }

  void save(std::size_t row, const Identity& before) const {
    write_checkpoint(record(row), before, [&](Archive& archive) { transfer_(row, archive); });
  }

  Identity identity(std::size_t row) const {
    return {{"file", file_stamp(exposures_.files[row])},
            {"values", row_text(exposures_.table.rows, row)},
            {"optics", row_text(exposures_.table.optics, exposures_.groups[row])},
            {"more", step_.depends_on ? std::to_string(hash_text(step_.depends_on(row))) : ""}};
  }

 private:
  fs::path record(std::size_t row) const {
    return folder_ / std::to_string(hash_text(step_.title + '\n' + names_[row]));
  }

  const Exposures& exposures_;
  const ExposureStep& step_;
  std::function<void(std::size_t, Archive&)> transfer_;
  fs::path folder_;
  std::vector<std::string> names_;
};

/// Shares rows among workers that run side by side.
class RowQueue {
 public:
  RowQueue(std::span<const std::size_t> rows, std::size_t workers)
      : waiting_(rows.begin(), rows.end()), workers_(workers) {}

  /// After a failure no row is begun, since a full disk or a lost GPU would fail all the rest too. Those
  /// under way are finished, and then it is thrown. Returns whether any had to wait for room on the GPU.
  bool run(const std::function<void(std::size_t)>& process) {
    parallel_for(workers_, [&](std::size_t) { work(process); });
    if (failure_) std::rethrow_exception(failure_);
    return was_crowded_;
  }

 private:
  /// No exception may leave this. It would cancel the loops within the other workers' rows, which would go on
  /// to record what was half done.
  void work(const std::function<void(std::size_t)>& process) {
    std::unique_lock lock(mutex_);
    while (!failure_ && !waiting_.empty()) {
      const std::size_t row = waiting_.front();
      waiting_.pop_front();
      const bool is_alone = workers_ == 1;
      lock.unlock();
      const auto [error, lacked_gpu_memory] = attempt(process, row);
      lock.lock();
      if (lacked_gpu_memory && !is_alone) {
        waiting_.push_front(row);
        was_crowded_ = true;
        if (workers_ > 1) break;  // The others will take it up.
      } else if (!failure_) {
        failure_ = error;
      }
    }
    --workers_;
  }

  struct Outcome {
    std::exception_ptr error;
    bool lacked_gpu_memory = false;
  };

  static Outcome attempt(const std::function<void(std::size_t)>& process, std::size_t row) {
    try {
      process(row);
      return {};
    } catch (const GpuError& error) {
      return {std::current_exception(), error.fault() == GpuFault::kOutOfMemory};
    } catch (...) {
      return {std::current_exception()};
    }
  }

  std::mutex mutex_;  // for all below
  std::deque<std::size_t> waiting_;
  std::size_t workers_;  // those that have not left
  bool was_crowded_ = false;
  std::exception_ptr failure_;
};

/// Restores the results of the others.
std::vector<std::size_t> rows_to_do(Job& job, const Exposures& exposures, const FinishedRows& finished) {
  std::vector<std::size_t> rows = exposures.good_rows();
  const std::size_t restored = std::erase_if(rows, [&](std::size_t row) { return finished.restore(row); });
  if (restored > 0) {
    job.progress().note(std::to_string(restored) + " of " + std::to_string(restored + rows.size()) + " " +
                        exposure_word(exposures.kind) + " were finished before.");
  }
  return rows;
}

void run_side_by_side(Job& job, const Exposures& exposures, const ExposureStep& step,
                      std::span<const std::size_t> rows, const std::function<void(std::size_t)>& process) {
  const std::uint64_t fitting =
      (job.memory_budget() - step.bytes_shared) / std::max<std::uint64_t>(1, step.bytes_each);
  const PageReuse reuse(parallel_for);
  const std::uint64_t threaded = (job.threads() + step.threads_each - 1) / step.threads_each;
  if (RowQueue(rows, std::min<std::uint64_t>({fitting, rows.size(), threaded})).run(process)) {
    job.progress().note(std::string("The GPU's memory ran short, so fewer ") + exposure_word(exposures.kind) +
                        " were worked on at once.");
  }
}

/// Another task may lack a mount, and its files may be late. So the leader does again what it does not get.
void make_up_for_others(Job& job, Exposures& exposures, const ExposureStep& step,
                        std::vector<std::size_t> rows, const std::function<void(std::size_t)>& process) {
  const auto is_done = [&](std::size_t row) {
    return exposures.faults[row].empty() && has_written(step, row);
  };
  const auto has_fault = [&](std::size_t row) { return !exposures.faults[row].empty(); };
  wait_for_storage([&] {
    std::erase_if(rows, is_done);
    return std::ranges::all_of(rows, has_fault);
  });
  if (rows.empty()) return;
  job.progress().begin("Trying again what other tasks could not do", rows.size());
  for (const std::size_t row : rows) exposures.faults[row].clear();
  run_side_by_side(job, exposures, step, rows, process);
  if (const auto mended = std::ranges::count_if(rows, is_done); mended > 0) {
    job.progress().warn(
        formatted("Other tasks could not do {} of the {}, which the first then did. Check that all nodes see "
                  "the same files.",
                  mended, exposure_word(exposures.kind)));
  }
}

}  // namespace

std::string fault_text(const InputError& error, const fs::path& file) {
  return error.subject() == file.string() ? error.cause() : error.subject() + ": " + error.cause();
}

void run_exposure_step(Job& job, Exposures& exposures, const ExposureStep& step,
                       const std::function<void(std::size_t)>& work,
                       const std::function<void(std::size_t, Archive&)>& transfer) {
  job.require_memory(step.bytes_shared + step.bytes_each, step.remedy);
  const FinishedRows finished(job, exposures, step, transfer);
  const std::vector<std::size_t> rows =
      job.record().task == 1 ? rows_to_do(job, exposures, finished) : exposures.good_rows();
  std::string first_remedy;
  const auto process = [&](std::size_t row) {
    for (const fs::path& file : step.writes ? step.writes(row) : std::vector<fs::path>())
      fs::create_directories(file.parent_path());
    try {
      const Identity identity = finished.identity(row);
      // A task that was lost may have got this far.
      if (job.record().tasks == 1 || !finished.restore(row)) {
        work(row);
        finished.save(row, identity);
      }
    } catch (const InputError& error) {
      exposures.faults[row] = fault_text(error, exposures.files[row]);
      if (row == rows.front()) first_remedy = error.remedy();
    }
    job.progress().advance(1);
  };

  SharedLoop loop{.name = step.title + step.agreed,
                  .sizes = std::vector<std::uint64_t>(exposures.size()),
                  .state = step.state};
  for (const std::size_t row : rows) loop.sizes[row] = 1;
  loop.work = [&](std::size_t first, std::size_t last) {
    run_side_by_side(job, exposures, step,
                     {std::ranges::lower_bound(rows, first), std::ranges::lower_bound(rows, last)}, process);
  };
  std::vector<std::size_t> of_others;
  loop.result = [&](std::size_t row, Archive& archive) {
    if (exposures.faults[row].empty()) of_others.push_back(row);
    std::vector<char> fault(exposures.faults[row].begin(), exposures.faults[row].end());
    archive(fault);
    if (!fault.empty()) exposures.faults[row].assign(fault.begin(), fault.end());
    transfer(row, archive);
  };
  job.progress().begin(step.title, rows.size());
  job.tasks().share(loop);
  make_up_for_others(job, exposures, step, std::move(of_others), process);
  // A fault that all have lies in the flags as often as in the files, and its own remedy says which.
  if (exposures.good_rows().empty() && !first_remedy.empty()) {
    throw InputError(
        exposures.files[rows.front()],
        exposures.faults[rows.front()] + (exposures.size() > 1 ? "; and no other can be used" : ""),
        first_remedy);
  }
}

}  // namespace frazil
