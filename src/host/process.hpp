// This process, and how to know another again.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace frazil {

/// The start time tells a process from a later one with its number.
struct ProcessId {
  std::string host = {};
  int pid = 0;
  std::string start_time = {};

  bool operator==(const ProcessId&) const = default;
};

ProcessId this_process();
/// From the text of /proc/PID/stat. Empty if the process has ended, even if its parent has not collected it.
std::string start_time_in(std::string_view stat);
/// Whatever host it names.
bool is_running_here(const ProcessId& process);

/// Started through /proc/self/exe, it would be listed as "exe".
void name_this_process();

std::string current_user();
/// Where this program is installed. An upgrade may have put another file there.
std::filesystem::path program_path();

/// Goes on as a new process in a session of its own, which outlives its parent and any ssh connection. The
/// old process exits with status 0 once the new one has run `settle`, or with 1 if that throws or dies.
/// Call it before any thread is started.
void detach(const std::function<void()>& settle);
/// Appends standard output and error to a file from now on, and reads nothing.
void redirect_output(const std::filesystem::path& file);

}  // namespace frazil
