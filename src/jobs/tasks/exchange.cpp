#include "jobs/tasks/exchange.hpp"

#include <unistd.h>

#include <ctime>
#include <sstream>
#include <utility>

#include "core/format.hpp"
#include "core/hash.hpp"
#include "jobs/tasks/packed_file.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

template <class A, class Field>
void for_each_order_field(A& one, Field field) {
  [&](auto&... members) { (field(members), ...); }(one.loop, one.round, one.index, one.count, one.merges,
                                                   one.first, one.last, one.size, one.is_finishing,
                                                   one.worker_pid);
}

void transfer_results(const SharedLoop& loop, std::size_t first, std::size_t last, Archive& archive) {
  for (std::size_t unit = first; loop.result && unit < last; ++unit) loop.result(unit, archive);
}

/// Of all this process's threads.
double cpu_seconds_so_far() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

}  // namespace

std::string TaskOrder::step() const {
  return formatted("Round {}, share {} of {}", round, index + 2, count + 1);
}

std::string TaskOrder::line() const {
  std::ostringstream text;
  for_each_order_field(*this, [&](auto member) { text << member << ' '; });
  return text.str();
}

std::optional<TaskOrder> TaskOrder::parse(const std::string& line) {
  std::istringstream text(line);
  TaskOrder one;
  for_each_order_field(one, [&](auto& member) { text >> member; });
  return text ? std::optional(one) : std::nullopt;
}

std::uint64_t loop_id(const SharedLoop& loop) {
  return hash_text(formatted("{} {}", loop.name, loop.sizes.size()));
}

Exchange Exchange::around(const fs::path& task_folder) {
  return Exchange(task_folder.parent_path());
}

fs::path Exchange::task_folder(int task, int launch) const {
  return folder_ / formatted("task-{}.{}", task, launch);
}

fs::path Exchange::round_folder(std::uint64_t round) const {
  return folder_ / formatted("round-{}", round);
}

std::vector<fs::path> Exchange::files(const TaskOrder& any, const char* extension) const {
  std::vector<fs::path> all(any.count);
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = round_folder(any.round) / (std::to_string(i) + extension);
  return all;
}

fs::path Exchange::preparation_file(const SharedLoop& loop) const {
  return folder_ / formatted("{:016x}.results", loop_id(loop));
}

std::uint64_t Exchange::open_round(std::uint64_t round, const Checkpoints::Transfer& state) const {
  fs::create_directory(round_folder(round));
  return state ? write_packed(round_folder(round) / "state", state) : 0;
}

std::uint64_t Exchange::state_length(std::uint64_t round) const {
  return packed_length(round_folder(round) / "state");
}

void Exchange::read_state(std::uint64_t round, const Checkpoints::Transfer& state) const {
  read_packed(round_folder(round) / "state", state);
}

std::uint64_t Exchange::write_share(const TaskOrder& share, const SharedLoop& loop) const {
  const auto results = [&](Archive& archive) {
    loop.sums.write_numbers(archive);
    transfer_results(loop, share.first, share.last, archive);
  };
  const auto grids = [&](Archive& archive) { loop.sums.transfer_grids(archive); };
  return write_packed(files(share, ".results")[share.index], results) +
         (loop.sums.has_grids() ? write_packed(files(share, ".sums")[share.index], grids) : 0);
}

std::uint64_t Exchange::write_slice(const TaskOrder& merge) const {
  return write_packed_slice(files(merge, ".sums"), merge.index, merge.count,
                            files(merge, ".slice")[merge.index]);
}

void Exchange::collect(std::span<const TaskOrder> shares, bool has_slices, const SharedLoop& loop) const {
  const std::vector<fs::path> results = files(shares.front(), ".results");
  for (const TaskOrder& share : shares) {
    read_packed(results[share.index], [&](Archive& archive) {
      loop.sums.add_numbers(archive);
      transfer_results(loop, share.first, share.last, archive);
    });
  }
  if (!loop.sums.has_grids()) return;
  add_packed(files(shares.front(), has_slices ? ".slice" : ".sums"),
             [&](Archive& archive) { loop.sums.transfer_grids(archive); });
}

void Exchange::close_round(std::uint64_t round) const {
  std::error_code harmless;  // A task that was given up may still be writing there.
  fs::remove_all(round_folder(round), harmless);
}

std::uint64_t Exchange::write_preparation(const SharedLoop& loop) const {
  return write_packed(preparation_file(loop),
                      [&](Archive& archive) { transfer_results(loop, 0, loop.sizes.size(), archive); });
}

void Exchange::read_preparation(const SharedLoop& loop) const {
  read_packed(preparation_file(loop),
              [&](Archive& archive) { transfer_results(loop, 0, loop.sizes.size(), archive); });
}

WorkMeter::WorkMeter(const JobRecord& record, Tell tell)
    : tell_(std::move(tell)),
      blank_{.task = record.task, .host = record.host, .device = record.device, .worker_pid = getpid()},
      work_(blank_) {}

void WorkMeter::share(const SharedLoop& loop, std::size_t first, std::size_t last, std::uint64_t size) {
  const double began = cpu_seconds_so_far();
  loop.work(first, last);
  work_.share_seconds += cpu_seconds_so_far() - began;
  work_.shares += 1;
  work_.items += size;
}

void WorkMeter::exchange(const std::function<std::uint64_t()>& transfer) {
  const double began = cpu_seconds_so_far();
  work_.bytes_written += transfer();
  work_.exchange_seconds += cpu_seconds_so_far() - began;
}

void WorkMeter::report() {
  const double now = cpu_seconds_so_far();
  work_.cpu_seconds = now - std::exchange(reported_seconds_, now);
  tell_(std::exchange(work_, blank_));
}

}  // namespace frazil
