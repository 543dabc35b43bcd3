#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "formats/fixture.hpp"
#include "host/folder_lock.hpp"
#include "host/machine.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

void write_text(const fs::path& file, const std::string& text) {
  fs::create_directories(file.parent_path());
  std::ofstream(file) << text;
}

/// The parameter says whether the mount has flock().
class Lock : public FolderTest, public testing::WithParamInterface<bool> {
 protected:
  fs::path file() const { return folder() / ".lock"; }
  void take() const { const FolderLock lock(file(), GetParam()); }
};

TEST_P(Lock, KeepsOthersOutUntilItIsReleased) {
  {
    const FolderLock held(file(), GetParam());
    EXPECT_TRUE(fails_with("process " + std::to_string(getpid()), [&] { take(); }));
  }
  EXPECT_FALSE(fs::exists(file()));
  EXPECT_NO_THROW(take());
}

TEST_P(Lock, DiesWithItsProcess) {
  const pid_t child = fork();
  if (child == 0) {
    const FolderLock held(file(), GetParam());
    std::raise(SIGKILL);
  }
  ASSERT_EQ(waitpid(child, nullptr, 0), child);
  ASSERT_TRUE(fs::exists(file()));
  EXPECT_NO_THROW(take());
}

TEST_P(Lock, IsNotHeldByALaterProcessOfTheSameNumber) {
  write_text(file(), host_name() + " " + std::to_string(getpid()) + " 1\n");
  EXPECT_NO_THROW(take());
}

TEST_P(Lock, OfAnotherHostHoldsUntilItsLeaseRunsOut) {
  write_text(file(), "node17 4242 1\n");
  EXPECT_TRUE(fails_with("process 4242 on node17", [&] { take(); }));
  fs::last_write_time(file(), fs::file_time_type::clock::now() - 2 * FolderLock::kLease);
  EXPECT_NO_THROW(take());
}

INSTANTIATE_TEST_SUITE_P(WithAndWithoutFlock, Lock, testing::Bool());

/// A made-up /proc and /sys, outside Slurm.
class Machine : public FolderTest {
 public:
  Machine() { leave_slurm(); }
  ~Machine() override { leave_slurm(); }

 protected:
  static void leave_slurm() {
    for (const char* name :
         {"SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"}) {
      unsetenv(name);
    }
  }
  void set(const char* file, const std::string& text) const { write_text(folder() / file, text); }
};

TEST_F(Machine, MemoryCountsCachesAsFree) {
  set("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 4000 kB\n");
  EXPECT_EQ(available_memory(folder()), 4000U * 1024);
}

TEST_F(Machine, TheLimitOfAnAncestorGroupHolds) {
  set("proc/self/cgroup", "0::/job/step\n");
  set("sys/fs/cgroup/job/memory.max", "5000\n");
  set("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\n");
  set("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  set("sys/fs/cgroup/job/step/memory.max", "max\n");
  set("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(available_memory(folder()), 4000U);
  EXPECT_EQ(available_threads(folder()), 1);
}

TEST_F(Machine, ReadsTheOlderControlGroups) {
  set("proc/self/cgroup", "5:memory:/job\n4:cpu,cpuacct:/job\n");
  set("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  set("sys/fs/cgroup/memory/job/memory.stat", "rss 1\ntotal_rss 2000\n");
  set("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
  set("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(available_memory(folder()), 3000U);
  EXPECT_EQ(available_threads(folder()), 1);
}

TEST_F(Machine, KeepsToTheSlurmAllocation) {
  setenv("SLURM_MEM_PER_CPU", "10", 1);
  setenv("SLURM_CPUS_ON_NODE", "3", 1);
  EXPECT_EQ(available_memory(folder()), 30U << 20U);
  setenv("SLURM_CPUS_PER_TASK", "1", 1);
  EXPECT_EQ(available_threads(folder()), 1);
  setenv("SLURM_MEM_PER_NODE", "7", 1);
  EXPECT_EQ(available_memory(folder()), 7U << 20U);
}

}  // namespace
}  // namespace frazil
