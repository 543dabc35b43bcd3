#include "host/errands.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <limits>
#include <optional>
#include <utility>

#include "host/descriptor.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kCannotRun = 127, kSignalBase = 128;

struct Pipe {
  Pipe() {
    std::array ends{-1, -1};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
  }

  Descriptor read_end, write_end;
};

Descriptor never_blocking(Descriptor descriptor) {
  fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
  return descriptor;
}

void drain(Descriptor& pipe, std::string& text) {
  constexpr std::size_t kMostKept = std::size_t{64} << 20U;
  std::array<char, 1 << 14> buffer{};
  while (pipe) {
    const ssize_t count = read(pipe.get(), buffer.data(), buffer.size());
    if (count < 0) return;
    if (count == 0) pipe = {};
    if (text.size() < kMostKept) text.append(buffer.data(), count);
  }
}

/// Another thread may have opened a socket that a job, which outlives this process, must not keep.
void close_others_on_exec() {
  constexpr long kCloseRange = 436, kOnExec = 4;  // Linux 5.11; the C library may be older
  if (syscall(kCloseRange, STDERR_FILENO + 1, ~0U, kOnExec) == 0) return;
  const long most = std::min(sysconf(_SC_OPEN_MAX), 1L << 16);
  for (int number = STDERR_FILENO + 1; number < most; ++number) fcntl(number, F_SETFD, FD_CLOEXEC);
}

[[noreturn]] void become(std::vector<std::string> words, const std::array<Pipe, 3>& pipes, pid_t parent) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(1);
  std::signal(SIGPIPE, SIG_DFL);
  dup2(pipes[0].read_end.get(), STDIN_FILENO);
  dup2(pipes[1].write_end.get(), STDOUT_FILENO);
  dup2(pipes[2].write_end.get(), STDERR_FILENO);
  close_others_on_exec();
  const std::string program = words.front();
  if (program == "/proc/self/exe") words.front() = "frazil";
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(program.c_str(), pointers.data());
  pipes[2].write_end.write_all(program + " cannot be run: " + last_system_error() + "\n");
  _exit(kCannotRun);
}

}  // namespace

std::string ErrandEnd::complaint() const {
  constexpr std::size_t kLines = 3, kLongest = 600;
  if (status == kTimedOut) return "it did not answer in time";
  const std::vector<std::string> lines = split_at(errors.empty() ? output : errors, "\r\n");
  std::string text;
  for (std::size_t i = lines.size() - std::min(kLines, lines.size()); i < lines.size(); ++i)
    text += (text.empty() ? "" : " ") + lines[i];
  if (text.ends_with('.')) text.pop_back();
  return text.empty() ? "it ended with status " + std::to_string(status) : text.substr(0, kLongest);
}

class RunningErrand {
 public:
  /// Without a callback it is a companion's, whose input stays open.
  RunningErrand(const Errand& errand, Errands::Callback when_ended)
      : when_ended_(std::move(when_ended)), unsent_(errand.input), seconds_(errand.seconds) {
    std::array<Pipe, 3> pipes;
    const pid_t parent = getpid();
    if (std::ranges::all_of(pipes, [](const Pipe& pipe) { return static_cast<bool>(pipe.read_end); }))
      pid_ = fork();
    if (pid_ == 0) become(errand.words, pipes, parent);
    if (pid_ < 0)
      end_ = {.status = kCannotRun, .errors = "no process can be started: " + last_system_error()};
    input_ = never_blocking(std::move(pipes[0].write_end));
    output_ = never_blocking(std::move(pipes[1].read_end));
    errors_ = never_blocking(std::move(pipes[2].read_end));
  }
  RunningErrand(const RunningErrand&) = delete;
  RunningErrand& operator=(const RunningErrand&) = delete;
  ~RunningErrand() {
    // srun has a child that cancels its step if it dies, and which must be left to do so.
    if (pid_ > 0) kill(when_ended_ ? -pid_ : pid_, SIGKILL);
  }

  /// Returns how long may pass before it needs another look.
  double add_to(std::vector<pollfd>& requests) const {
    if (when_ended_) requests.push_back({input_.get(), POLLOUT, 0});
    requests.push_back({output_.get(), POLLIN, 0});
    requests.push_back({errors_.get(), POLLIN, 0});
    // Its pipes close just before it ends, unless something that it started has them.
    return output_ || errors_ || end_.status == ErrandEnd::kTimedOut ? 0.1 : 0.001;
  }

  /// True once it has ended.
  bool tend() {
    if (pid_ < 0) return true;
    const ssize_t sent = input_ ? write(input_.get(), unsent_.data(), unsent_.size()) : 0;
    unsent_.erase(0, std::max<ssize_t>(sent, 0));
    if ((unsent_.empty() && when_ended_) || (sent < 0 && errno != EAGAIN)) input_ = {};
    int status = 0;
    const bool has_ended = waitpid(pid_, &status, WNOHANG) == pid_;
    drain(output_, end_.output);
    drain(errors_, end_.errors);
    if (has_ended) {
      pid_ = -1;
      if (end_.status == 0)
        end_.status = WIFEXITED(status) ? WEXITSTATUS(status) : kSignalBase + WTERMSIG(status);
    } else if (Seconds(Clock::now() - began_).count() > seconds_) {
      kill(-pid_, SIGKILL);
      end_.status = ErrandEnd::kTimedOut;
    }
    return has_ended;
  }

  void call_back() const { when_ended_(end_); }

 private:
  friend class Companion;

  Errands::Callback when_ended_;
  std::string unsent_;
  double seconds_;
  Clock::time_point began_ = Clock::now();
  pid_t pid_ = -1;
  Descriptor input_, output_, errors_;
  ErrandEnd end_;
};

Errands::Errands() = default;
Errands::~Errands() = default;

void Errands::start(const Errand& errand, Callback when_ended) {
  running_.emplace_back(errand, std::move(when_ended));
}

bool Errands::empty() const {
  return running_.empty();
}

void Errands::wait(double seconds, int descriptor) {
  const Clock::time_point began = Clock::now();
  for (bool is_woken = false; !is_woken;) {
    std::vector<pollfd> requests{{descriptor, POLLIN, 0}};
    const double left = seconds - Seconds(Clock::now() - began).count();
    double pause = std::max(0.0, left);
    for (const RunningErrand& running : running_) pause = std::min(pause, running.add_to(requests));
    const int count = poll(requests.data(), requests.size(), static_cast<int>(1000 * pause + 0.999));
    is_woken = count < 0 || requests.front().revents != 0 || left <= pause;
    for (auto next = running_.begin(); next != running_.end();) {
      const auto running = next++;
      if (!running->tend()) continue;
      std::list<RunningErrand> ended;
      ended.splice(ended.end(), running_, running);
      ended.front().call_back();
      is_woken = true;
    }
  }
}

ErrandEnd run_errand(const Errand& errand) {
  Errands errands;
  ErrandEnd end;
  errands.start(errand, [&](const ErrandEnd& ended) { end = ended; });
  while (!errands.empty()) errands.wait(errand.seconds);
  return end;
}

Companion::Companion(std::vector<std::string> words)
    : running_(std::make_unique<RunningErrand>(
          Errand{.words = std::move(words), .seconds = std::numeric_limits<double>::infinity()}, nullptr)) {}

Companion::~Companion() = default;

void Companion::send(const std::string& line) {
  running_->input_.write_all(line + '\n');  // If it has ended, listen() will tell.
}

void Companion::close_input() {
  running_->input_ = {};
}

std::optional<ErrandEnd> Companion::listen(const std::function<void(std::string_view)>& take_line) {
  const bool has_ended = running_->tend();
  std::string& output = running_->end_.output;
  const std::size_t whole = output.rfind('\n') + 1;
  for (const std::string& line : split_at(std::string_view(output).substr(0, whole), "\n")) take_line(line);
  output.erase(0, whole);
  return has_ended ? std::optional(running_->end_) : std::nullopt;
}

void Companion::wait_for_any(std::span<const Companion* const> companions) {
  std::vector<pollfd> requests;
  double pause = 0.1;
  for (const Companion* companion : companions)
    pause = std::min(pause, companion->running_->add_to(requests));
  poll(requests.data(), requests.size(), static_cast<int>(1000 * pause + 0.999));
}

}  // namespace frazil
