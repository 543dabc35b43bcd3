#include "program/trial_sum.hpp"

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <thread>
#include <vector>

#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/tasks.hpp"
#include "formats/file.hpp"
#include "host/system_files.hpp"
#include "jobs/job.hpp"
#include "jobs/record.hpp"

namespace frazil {
namespace {

constexpr std::size_t kUnits = 24, kPasses = 3;

struct Grid {
  std::vector<float> cells = std::vector<float>(900'001);  // enough for several slices

  void transfer(Archive& archive) { archive.transfer_bytes(std::as_writable_bytes(std::span(cells))); }
};

struct Summation {
  std::uint64_t pass = 0, done = 0, count = 0, carried = 1;
  std::unique_ptr<Grid> grid = std::make_unique<Grid>();
  std::vector<std::uint64_t> results = std::vector<std::uint64_t>(kUnits);

  void transfer(Archive& archive) { archive(pass, done, count, carried, *grid, results); }

  void add(std::size_t unit) {
    results[unit] += carried + unit;
    count += 1;
    for (std::size_t i = unit; i < grid->cells.size(); i += 97) grid->cells[i] += float(carried % 100 + unit);
    done = unit + 1;
  }

  void end_pass() {
    const auto text = [](const auto& values) {
      return std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(values[0]));
    };
    carried = hash_text(text(grid->cells) + text(results) + std::to_string(count)) >> 16U;
    done = 0;
    ++pass;
  }
};

/// Files in the root steer a task in the middle of the second pass: hold-2 keeps the second working, hang-2
/// stalls it and fail-2 fails it. It then writes its worker's and its supervisor's pid, and its node, in
/// at-2.
void obey(Job& job, const std::function<void()>& working) {
  const auto file = [&](const char* name) {
    return job.root() / formatted("{}-{}", name, job.record().task);
  };
  if (exists(file("fail"))) throw Error("sum", "was told to fail", "Tell it otherwise.");
  write_file(file("at"), formatted("{} {} {}", getpid(), getppid(), variable("SLURMD_NODENAME")));
  for (; exists(file("hang")) || exists(file("hold"));
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (!exists(file("hold"))) continue;
    count_work();
    working();
  }
}

void run_sum(Job& job) {
  Summation sum;
  const Checkpoints::Transfer state = [&](Archive& archive) { archive(sum); };
  const auto save_if_due = [&] {
    if (job.checkpoints().due()) job.checkpoints().save(state);
  };
  const auto work = [&](std::size_t first, std::size_t last) {
    for (std::size_t unit = first; unit < last; ++unit) {
      sum.add(unit);
      job.progress().advance(1);
      if (sum.pass == 1 && unit == first) obey(job, save_if_due);
    }
  };
  job.checkpoints().restore(state);
  while (sum.pass < kPasses) {
    job.progress().begin(formatted("Pass {}", sum.pass + 1), kUnits - sum.done);
    job.tasks().share({.name = formatted("pass {}", sum.pass),
                       .sizes = std::vector<std::uint64_t>(kUnits, 1),
                       .first = sum.done,
                       .work = work,
                       .result = [&](std::size_t unit, Archive& archive) { archive(sum.results[unit]); },
                       .sums = Sums::of(sum.count, sum.grid),
                       .state = state,
                       .waiting = save_if_due});
    sum.end_pass();
    job.checkpoints().save(state);
  }
  job.result("sum", sum.carried, "Sum");
}

}  // namespace

JobType sum_job() {
  return {.name = "sum", .summary = "Adds up.", .run = run_sum, .can_split = true};
}

}  // namespace frazil
