#include "host/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "core/error.hpp"
#include "host/descriptor.hpp"
#include "host/gpu/system.hpp"
#include "host/machine.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

std::string start_time_of(int pid) {
  return start_time_in(file_text("/proc/" + std::to_string(pid) + "/stat"));
}

}  // namespace

ProcessId this_process() {
  return {host_name(), getpid(), start_time_of(getpid())};
}

std::string start_time_in(std::string_view stat) {
  constexpr std::size_t kFieldsFromState = 19;
  // The second field is the command's name in brackets, which may hold anything.
  const std::vector<std::string> fields = split_at(stat.substr(stat.rfind(')') + 1), " \n");
  if (fields.size() <= kFieldsFromState || fields[0] == "Z" || fields[0] == "X") return {};
  return fields[kFieldsFromState];
}

bool is_running_here(const ProcessId& process) {
  return !process.start_time.empty() && start_time_of(process.pid) == process.start_time;
}

void name_this_process() {
  prctl(PR_SET_NAME, "frazil");
}

std::string current_user() {
  return user_name(geteuid());
}

std::filesystem::path program_path() {
  constexpr std::string_view kReplaced = " (deleted)";
  std::string path = std::filesystem::read_symlink("/proc/self/exe");
  if (path.ends_with(kReplaced)) path.resize(path.size() - kReplaced.size());
  return path;
}

void detach(const std::function<void()>& settle) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) {
    throw Error("frazil", "cannot start a process: " + last_system_error(),
                "Check the limits on processes and open files (ulimit -a).");
  }
  const Descriptor read_end(ends[0]);
  Descriptor write_end(ends[1]);
  if (child > 0) {
    write_end = {};
    char sign = 0;
    _exit(read(read_end.get(), &sign, 1) == 1 ? 0 : 1);
  }
  setsid();
  name_this_process();
  const int kept_open = write_end.release();  // If `settle` throws, the parent waits for the message.
  settle();
  Descriptor(kept_open).write_all("!");
}

void redirect_output(const std::filesystem::path& file) {
  const Descriptor log(open(file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log) throw Error(file, "cannot be written: " + last_system_error(), "Check the folder's permissions.");
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  dup2(nothing.get(), STDIN_FILENO);
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
}

}  // namespace frazil
