#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "core/error.hpp"
#include "jobs/identity.hpp"
#include "jobs/tasks/roles.hpp"

namespace frazil {
namespace {

/// The leader has no more work, or is gone.
struct Dismissed {};

class Follower final : public TaskRole, public Checkpoints {
 public:
  Follower(const JobType& type, const JobRecord& record, const std::filesystem::path& task_folder,
           Progress& progress, const Tell& tell)
      : type_(type),
        record_(record),
        exchange_(Exchange::around(task_folder)),
        progress_(progress),
        meter_(record, tell) {}

  void play(const std::function<void()>& job) override {
    try {
      for (;; next_share()) {
        try {
          has_read_inputs_ = true;
          job();
          go_astray();
        } catch (const ShareDone&) {
          continue;
        }
      }
    } catch (const Dismissed&) {
      return;
    }
  }

  void share(const SharedLoop& loop) override {
    while (next_share().loop == loop_id(loop)) {
      const TaskOrder share = next_share();
      if (std::exchange(has_read_inputs_, false)) check_inputs();
      progress_.begin(share.step(), share.size);
      meter_.exchange([&] {
        loop.sums.clear();  // The state has what the leader had summed before.
        return 0;
      });
      meter_.share(loop, share.first, share.last, share.size);
      meter_.exchange([&] { return exchange_.write_share(share, loop); });
      share_.reset();
      if (loop.state) throw ShareDone();
    }
    if (!loop.is_preparation) go_astray();
    exchange_.read_preparation(loop);
  }

  Checkpoints* checkpoints() override { return this; }

  bool restore(const Transfer& state) override {
    const std::uint64_t round = next_share().round;
    meter_.exchange([&] {
      exchange_.read_state(round, state);
      return 0;
    });
    return true;
  }

  bool should_finish() override { return next_share().is_finishing; }

 private:
  /// The leader goes on with what it read when it began.
  void check_inputs() const {
    const auto change =
        first_difference(identity_of(record_), identity_of(with_present_inputs(type_, record_)));
    if (!change) return;
    throw Error(record_.host, "sees another input than the first task read: " + *change,
                "Leave a job's inputs unchanged while it runs.");
  }

  [[noreturn]] void go_astray() const {
    throw Error(record_.host, "did not come to the work that the first task gave it",
                "Check that all nodes see the same files, and run one build of Frazil.");
  }

  /// The one in hand, or else the next to come. Slices need nothing of the job, and are merged meanwhile.
  const TaskOrder& next_share() {
    while (!share_) {
      meter_.report();
      const TaskOrder next = receive();
      if (next.merges) {
        meter_.exchange([&] { return exchange_.write_slice(next); });
      } else {
        share_ = next;
      }
    }
    return *share_;
  }

  TaskOrder receive() {
    while (true) {
      const std::optional<TaskOrder> one = TaskOrder::parse(read_line());
      if (one && one->worker_pid == getpid()) return *one;
    }
  }

  static std::string read_line() {
    constexpr int kMilliseconds = 200;
    std::string line;
    for (char next = 0; next != '\n'; count_work()) {  // To wait for the leader is no stall.
      pollfd request{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
      if (poll(&request, 1, kMilliseconds) <= 0) continue;
      const ssize_t count = read(STDIN_FILENO, &next, 1);
      if (count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN)) throw Dismissed();
      if (count == 1) line += next;
    }
    return line;
  }

  const JobType& type_;
  const JobRecord& record_;
  bool has_read_inputs_ = false;  // since they were last checked
  Exchange exchange_;
  Progress& progress_;
  WorkMeter meter_;
  std::optional<TaskOrder> share_;
};

}  // namespace

std::unique_ptr<TaskRole> make_follower(const JobType& type, const JobRecord& record,
                                        const std::filesystem::path& task_folder, Progress& progress,
                                        const Tell& tell) {
  return std::make_unique<Follower>(type, record, task_folder, progress, tell);
}

}  // namespace frazil
