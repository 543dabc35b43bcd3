#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "core/format.hpp"
#include "jobs/tasks/crew.hpp"
#include "jobs/tasks/roles.hpp"
#include "jobs/tasks/split.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// The followers' work reaches a checkpoint only at the end of a round. In batches, this is some minutes'.
constexpr std::size_t kMostUnitsInShare = 1000;
/// Up to so many shares, the leader sums their grids as quickly by itself.
constexpr std::size_t kMostUnsliced = 2;

/// Of the state, zeros included: what fast storage exchanges in the time that one thread takes over a
/// particle.
constexpr double kBytesWorthAParticle = 1e8;

/// Under a new name, so that no host has seen it before, and no follower of an earlier leader can get in.
Exchange new_exchange(const fs::path& job_folder, const JobRecord& record) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const fs::path folder =
      fs::absolute(job_folder) / kTasksFolder / kExchangeFolder / formatted("{:x}-{}", now, getpid());
  fs::create_directories(folder);
  write_record(folder, record);
  return Exchange(folder);
}

class Leader final : public TaskRole {
 public:
  Leader(const JobRecord& record, const fs::path& folder, Progress& progress, const Tell& tell,
         std::function<bool()> is_finishing)
      : threads_(record.threads),
        is_finishing_(std::move(is_finishing)),
        exchange_(new_exchange(folder, record)),
        meter_(record, tell),
        crew_(record, exchange_, progress, tell) {}

  void play(const std::function<void()>& job) override {
    job();
    meter_.report();
  }

  void share(const SharedLoop& loop) override {
    for (std::size_t first = loop.first, last = 0; first < loop.sizes.size(); first = last) {
      const std::size_t tasks = 1 + crew_.available();
      last = std::min(loop.sizes.size(), first + tasks * kMostUnitsInShare);
      if (cuts_of(loop, first, last, tasks).size() == 2) {
        work(loop, first, last);
      } else {
        meter_.exchange([&] { return exchange_.open_round(++round_, loop.state); });
        run_round(loop, cuts_of(loop, first, last, useful_tasks(loop, size_of(loop, first, last), tasks)));
        exchange_.close_round(round_);
      }
      meter_.report();
    }
    if (loop.is_preparation) meter_.exchange([&] { return exchange_.write_preparation(loop); });
  }

 private:
  static std::uint64_t size_of(const SharedLoop& loop, std::size_t first, std::size_t last) {
    const std::span sizes = std::span(loop.sizes).subspan(first, last - first);
    return std::reduce(sizes.begin(), sizes.end());
  }

  static std::vector<std::size_t> cuts_of(const SharedLoop& loop, std::size_t first, std::size_t last,
                                          std::size_t tasks) {
    std::vector<std::size_t> cuts = split_evenly(std::span(loop.sizes).subspan(first, last - first), tasks);
    for (std::size_t& cut : cuts) cut += first;
    return cuts;
  }

  /// The shares take a time that falls as 1 / tasks, and their exchange through one storage a time that grows
  /// with the tasks. The sum is least where the two are equal.
  std::size_t useful_tasks(const SharedLoop& loop, std::uint64_t size, std::size_t tasks) const {
    if (!loop.state || !loop.sums.has_grids()) return tasks;
    const double computing = static_cast<double>(size) / threads_;
    const double exchanging = static_cast<double>(exchange_.state_length(round_)) / kBytesWorthAParticle;
    return static_cast<std::size_t>(
        std::clamp(std::sqrt(computing / exchanging), 2.0, static_cast<double>(tasks)));
  }

  void work(const SharedLoop& loop, std::size_t first, std::size_t last) {
    meter_.share(loop, first, last, size_of(loop, first, last));
  }

  /// A share keeps its bounds, and its place in the sum, whoever does it in the end. So a loss changes no bit
  /// of the result, unless it leaves the leader alone.
  void run_round(const SharedLoop& loop, std::span<const std::size_t> cuts) {
    std::vector<TaskOrder> shares(cuts.size() - 2);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      shares[i] = {.loop = loop_id(loop),
                   .round = round_,
                   .index = i,
                   .count = shares.size(),
                   .first = cuts[i + 1],
                   .last = cuts[i + 2],
                   .size = size_of(loop, cuts[i + 1], cuts[i + 2]),
                   .is_finishing = is_finishing_()};
    }
    crew_.post(shares);
    work(loop, cuts[0], cuts[1]);
    const bool has_slices = loop.sums.has_grids() && shares.size() > kMostUnsliced;
    if (crew_.wait(loop.waiting) && (!has_slices || merge_slices(loop, shares))) {
      meter_.exchange([&] {
        exchange_.collect(shares, has_slices, loop);
        return 0;
      });
    } else {
      work(loop, cuts[1], cuts.back());
    }
  }

  /// Each follower sums one slice of all the grids, so no task reads more than one grid's worth.
  bool merge_slices(const SharedLoop& loop, std::span<const TaskOrder> shares) {
    std::vector<TaskOrder> merges;
    for (const TaskOrder& share : shares)
      merges.push_back({.round = round_, .index = share.index, .count = share.count, .merges = true});
    crew_.post(merges);
    return crew_.wait(loop.waiting);
  }

  int threads_;
  std::function<bool()> is_finishing_;
  Exchange exchange_;
  WorkMeter meter_;
  Crew crew_;
  std::uint64_t round_ = 0;
};

}  // namespace

std::unique_ptr<TaskRole> make_leader(const JobRecord& record, const fs::path& folder, Progress& progress,
                                      const Tell& tell, std::function<bool()> is_finishing) {
  return std::make_unique<Leader>(record, folder, progress, tell, std::move(is_finishing));
}

}  // namespace frazil
