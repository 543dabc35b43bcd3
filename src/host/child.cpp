#include "host/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <thread>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "host/process.hpp"
#include "host/signals.hpp"

namespace frazil {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds kTick = 100ms;

[[noreturn]] void cannot_start() {
  throw Error("frazil", "cannot start a worker process: " + last_system_error(),
              "Check the limits on processes and open files (ulimit -a).");
}

std::vector<std::string> environment_with(const std::vector<std::string>& variables) {
  std::vector<std::string> all = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry, name = text.substr(0, text.find('=') + 1);
    if (std::ranges::none_of(variables, [&](const std::string& given) { return given.starts_with(name); }))
      all.emplace_back(text);
  }
  return all;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

}  // namespace

std::string ChildEnd::text() const {
  if (exited) return "exited with status " + std::to_string(status);
  if (status == SIGKILL) {
    return "was killed by SIGKILL, which is how the system and Slurm end a process when memory runs out";
  }
  if (status == SIGXCPU) return "reached its limit of CPU time (SIGXCPU)";
  return "died of signal " + std::to_string(status) + " (" + strsignal(status) + ")";
}

Child::Child(const ChildLaunch& launch) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) cannot_start();
  pipe_ = Descriptor(ends[0]);
  const Descriptor write_end(ends[1]);

  std::vector<std::string> arguments = launch.arguments, environment = environment_with(launch.variables);
  arguments.push_back(std::to_string(write_end.get()));
  const std::vector<char*> argv = null_terminated(arguments), envp = null_terminated(environment);

  const pid_t parent = getpid();
  block_stop_signals(true);  // A worker lets them through once it has its own handler.
  pid_ = fork();
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    fcntl(write_end.get(), F_SETFD, 0);
    for (const int descriptor : launch.shared_descriptors) fcntl(descriptor, F_SETFD, 0);
    // This is the running program even if an upgrade has since replaced its file.
    execve("/proc/self/exe", argv.data(), envp.data());
    _exit(127);
  }
  block_stop_signals(false);
  if (pid_ < 0) cannot_start();
}

Child::~Child() {
  if (pid_ > 0) kill(5s);
}

std::optional<ChildEnd> Child::listen(const std::function<void(std::string_view)>& take_line) {
  if (!pipe_) {
    std::optional<ChildEnd> end = collect();
    if (!end) std::this_thread::sleep_for(200us);
    return end;
  }
  pollfd request{.fd = pipe_.get(), .events = POLLIN, .revents = 0};
  if (poll(&request, 1, static_cast<int>(kTick.count())) <= 0) return std::nullopt;
  std::array<char, 1 << 16> buffer{};
  const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
  if (count == 0 || (count < 0 && errno != EINTR)) pipe_ = {};

  std::string_view fresh(buffer.data(), std::max<ssize_t>(count, 0));
  for (std::size_t end = fresh.find('\n'); end != std::string_view::npos; end = fresh.find('\n')) {
    take_line(unfinished_line_.append(fresh.substr(0, end)));
    unfinished_line_.clear();
    fresh.remove_prefix(end + 1);
  }
  unfinished_line_.append(fresh);
  return std::nullopt;
}

std::optional<ChildEnd> Child::collect() {
  int status = 0;
  rusage usage{};
  if (wait4(pid_, &status, WNOHANG, &usage) != pid_) return std::nullopt;
  pid_ = 0;

  const auto seconds = [](timeval time) { return double(time.tv_sec) + 1e-6 * double(time.tv_usec); };
  return ChildEnd{.exited = WIFEXITED(status),
                  .status = WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                  .cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime),
                  .peak_memory = std::uint64_t(usage.ru_maxrss) << 10};
}

std::optional<ChildEnd> Child::kill(Seconds patience) {
  require(pid_ > 0, "a child that has not ended");
  ::kill(pid_, SIGKILL);
  for (WatchTimer waited; waited.read() < patience; std::this_thread::sleep_for(1ms)) {
    if (const std::optional<ChildEnd> end = collect()) return end;
    count_work();  // In a workflow, this process is watched in its turn.
  }
  pid_ = 0;
  return std::nullopt;
}

void settle_in_as_child(int descriptor) {
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  name_this_process();
}

Seconds WatchTimer::read() {
  const auto now = std::chrono::steady_clock::now();
  total_ += std::min<Seconds>(now - last_, 2 * kTick);
  last_ = now;
  return total_;
}

}  // namespace frazil
