#include "engine/queue/policy.hpp"

#include <gtest/gtest.h>

#include <random>

#include "engine/queue/sizing.hpp"
#include "engine/queue/verdict.hpp"

namespace frazil {
namespace {

using Names = std::vector<std::string>;

Stocks host(std::uint64_t cores, std::uint64_t used = 0, std::uint64_t gpus_used = 0) {
  return {{"cores", {"cores", false, cores, used}}, {"GPUs", {"GPUs", false, 1, gpus_used}}};
}

Candidate job(const std::string& name, std::uint64_t cores, const std::string& user = "ann",
              int priority = 0) {
  return {.name = name, .user = user, .priority = priority, .options = {{{"cores", cores}}}};
}

Names started(const Stocks& stocks, const std::vector<Candidate>& jobs,
              const std::map<std::string, Standing>& users = {}) {
  const std::vector<Decision> decisions = plan(stocks, jobs, users);
  Names names;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (decisions[i].option) names.push_back(jobs[i].name);
  }
  return names;
}

TEST(Policy, StartsInOrderWhatFitsAndSaysWhatTheRestWaitFor) {
  const std::vector jobs{job("a", 2), job("b", 3), job("c", 1)};
  const std::vector<Decision> decisions = plan(host(4), jobs, {});
  EXPECT_TRUE(decisions[0].option);
  EXPECT_EQ(decisions[1].waits_for, "cores: it needs 3, with 2 of 4 free");
  EXPECT_EQ(decisions[2].waits_for, "cores: b is ahead of it");
}

TEST(Policy, PriorityComesFirstAndALongWaitMakesUpForIt) {
  std::vector jobs{job("old", 1), job("urgent", 1, "bob", 2)};
  EXPECT_EQ(started(host(1), jobs), Names{"urgent"});
  jobs[0].waited = 3.5 * 3600;
  EXPECT_EQ(started(host(1), jobs), Names{"old"});
}

TEST(Policy, UsersTakeTurnsByTheirShares) {
  std::vector<Candidate> jobs;
  for (const char* user : {"ann", "bob"}) {
    for (int i = 1; i <= 6; ++i) jobs.push_back(job(user + std::to_string(i), 1, user));
  }
  EXPECT_EQ(started(host(4), jobs), (Names{"ann1", "ann2", "bob1", "bob2"}));
  EXPECT_EQ(started(host(4), jobs, {{"bob", {0, 3}}}), (Names{"ann1", "bob1", "bob2", "bob3"}));
  EXPECT_EQ(started(host(2), jobs, {{"ann", {1e4, 1}}}), (Names{"bob1", "bob2"}));
}

TEST(Policy, AJobThatLacksOnlyAGpuKeepsNoCoresIdleUntilItHasWaitedLong) {
  std::vector jobs{job("gpu", 4), job("cpu", 4)};
  jobs[0].options[0]["GPUs"] = 1;
  EXPECT_EQ(started(host(6, 2, 1), jobs), Names{"cpu"});
  jobs[0].waited = 3600;
  EXPECT_EQ(started(host(6, 2, 1), jobs), Names{});
}

TEST(Policy, NoJobTakesThePlaceOfOneThatIsBeingSized) {
  std::vector<Candidate> jobs{
      {.name = "first", .is_being_sized = true}, job("second", 1, ""), job("elsewhere", 1, "")};
  jobs[2].lane = "other";
  EXPECT_EQ(started(host(4), jobs), Names{"elsewhere"});
}

TEST(Policy, GoesToTheEmptiestHost) {
  const Stocks stocks{{"a", {"a", false, 8, 4}}, {"b", {"b", false, 8, 1}}};
  const std::vector<Candidate> jobs{{.name = "j", .options = {{{"a", 2}}, {{"b", 2}}}}};
  EXPECT_EQ(plan(stocks, jobs, {}).front().option, 1U);
}

TEST(Policy, NeverOverbooksAndALargeJobStartsAmidAnEndlessStreamOfSmallOnes) {
  std::mt19937 random(1);
  std::vector<Candidate> waiting;
  std::multimap<int, std::uint64_t> running;  // by the time of its end
  int large_started = -1;
  for (int now = 0; now < 200; ++now) {
    running.erase(now);
    waiting.push_back(now == 20 ? job("large", 8, "bob") : job("small", 1 + random() % 2));
    std::uint64_t used = 0;
    for (const auto& job_running : running) used += job_running.second;
    const std::vector<Decision> decisions = plan(host(8, used), waiting, {{"ann", {1.0 * now, 1}}});
    for (std::size_t i = waiting.size(); i-- > 0;) {
      if (!decisions[i].option) continue;
      if (waiting[i].name == "large") large_started = now;
      used += running.emplace(now + 1 + random() % 9, waiting[i].options[0].at("cores"))->second;
      waiting.erase(waiting.begin() + static_cast<std::ptrdiff_t>(i));
    }
    ASSERT_LE(used, 8U);
  }
  EXPECT_GT(large_started, 20);
  EXPECT_LE(large_started, 29);
}

constexpr std::uint64_t kGb = 1'000'000'000;

Launch sized(const Needs& needs, const Room& room, const Lane& lane = {}) {
  return std::get<Launch>(size_job(needs, lane, room));
}

TEST(Sizing, FollowsTheUserThenTheEstimateThenTheHost) {
  const Room room{64, 128 * kGb, 2};
  EXPECT_EQ(sized({}, room).cores, 32);
  EXPECT_EQ(sized({}, room, {.job_cores = 6}).cores, 6);
  EXPECT_EQ(sized({.estimate = {.most_threads = 2}}, room).cores, 2);
  EXPECT_EQ(sized({.threads = 48}, room).cores, 48);
  EXPECT_EQ(
      sized({.estimate = {.memory_bytes = 40 * kGb, .bytes_each_thread = kGb}, .threads = 8}, room).budget,
      60 * kGb);
  EXPECT_EQ(sized({.estimate = {.memory_bytes = 500 * kGb}}, room).memory, 128 * kGb);
  EXPECT_EQ(sized({.memory = 3 * kGb}, room).memory, 3 * kGb);
  EXPECT_EQ(sized({.devices = {"auto", 4}}, room).gpus, 2);
  EXPECT_EQ(std::get<std::string>(size_job({.threads = 65}, {}, room)), "needs 65 cores, and can have 64");
  EXPECT_EQ(std::get<std::string>(size_job({.devices = {"gpu", 3}}, {}, room)),
            "needs 3 of the GPUs, and can have 2");
}

TEST(Sizing, TheTasksOnAHostShareIt) {
  const Room room{64, 128 * kGb, 2};
  const Launch four =
      sized({.estimate = {.memory_bytes = 500 * kGb}, .devices = {"auto", 1}, .split = {4, 1}}, room);
  EXPECT_EQ(four.cores, 16);
  EXPECT_EQ(four.memory, 32 * kGb);
  EXPECT_TRUE(four.keeps_off_gpus);
  const Launch spread = sized({.devices = {"auto", 4}, .split = {6, 3}}, room, {.kind = LaneKind::kSlurm});
  EXPECT_EQ(spread.gpus, 1);
  EXPECT_TRUE(spread.uses_srun);
  EXPECT_EQ(std::get<std::string>(size_job({.split = {2, 2}}, {}, room)),
            "needs 2 nodes, which only Slurm can give");
}

TEST(Sizing, ABatchLaneGivesAGpuOnlyIfItHasSomeOrTheJobInsists) {
  const Lane lane{.kind = LaneKind::kSlurm};
  EXPECT_TRUE(sized({.devices = {"auto", 1}}, {}, lane).keeps_off_gpus);
  EXPECT_EQ(sized({.devices = {"gpu", 2}}, {}, lane).gpus, 2);
}

int attempts_until_failure(Cause cause, bool has_saved) {
  constexpr int kEnough = 100;
  Verdict verdict;
  int attempts = 0;
  do {
    verdict = judge({.memory = kGb, .budget = kGb}, {cause}, has_saved, verdict);
  } while (++attempts < kEnough && verdict.tries_again);
  return attempts;
}

TEST(Verdict, OnlyAJobThatGetsSomewhereIsTriedWithoutEnd) {
  EXPECT_EQ(attempts_until_failure(Cause::kFailed, true), 1);
  EXPECT_EQ(attempts_until_failure(Cause::kCancelled, true), 1);
  EXPECT_EQ(attempts_until_failure(Cause::kTimeLimit, false), 3);
  EXPECT_EQ(attempts_until_failure(Cause::kKilledForMemory, true), 5);
  EXPECT_EQ(attempts_until_failure(Cause::kLost, false), 9);
  EXPECT_EQ(attempts_until_failure(Cause::kTimeLimit, true), 100);
}

TEST(Verdict, AMemoryKillDoublesTheBookingAndLeavesTheBudget) {
  const Verdict verdict = judge({.memory = 4 * kGb, .budget = 4 * kGb}, {Cause::kKilledForMemory}, false, {});
  const Launch next = sized({.memory = 4 * kGb, .least_memory = verdict.least_memory}, {8, 6 * kGb});
  EXPECT_EQ(next.budget, 4 * kGb);
  EXPECT_EQ(next.memory, 6 * kGb);
  EXPECT_EQ(std::get<std::string>(size_job({.least_memory = 12 * kGb}, {}, {8, 6 * kGb})),
            "was killed for memory though it had all 6 GB");
}

}  // namespace
}  // namespace frazil
