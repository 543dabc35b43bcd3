#include "host/gpu/system.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/table.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

/// NVIDIA numbers its chips family by family.
int architecture_of(long pci_device) {
  // clang-format off
  static constexpr auto kFirstOfFamily = std::to_array<std::pair<long, int>>({
      {0, 30},      {0x1340, 50}, {0x15f0, 60}, {0x1600, 50}, {0x1b00, 60}, {0x1d80, 70}, {0x1e00, 75},
      {0x2000, 80}, {0x2180, 75}, {0x2200, 80}, {0x2300, 90}, {0x2400, 80}, {0x2680, 89}, {0x2900, 100}});
  // clang-format on
  const auto* next = std::ranges::upper_bound(kFirstOfFamily, pci_device, {}, &std::pair<long, int>::first);
  return pci_device > 0 ? std::prev(next)->second : 0;
}

/// RPATH, LD_LIBRARY_PATH and the system's folders, as the loader itself lists them.
std::vector<std::string> library_folders() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo size{};
  if (dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return {};
  std::vector<Dl_serinfo> room(size.dls_size / sizeof(Dl_serinfo) + 1, size);
  if (dlinfo(program, RTLD_DI_SERINFO, room.data()) != 0) return {};
  std::vector<std::string> folders;
  const Dl_serpath* first = room.front().dls_serpath;
  for (unsigned i = 0; i < size.dls_cnt; ++i) folders.emplace_back(first[i].dls_name);
  return folders;
}

}  // namespace

std::string system_root() {
  const std::string root = variable("FRAZIL_SYSTEM_ROOT");
  return root.empty() ? "/" : root;
}

std::vector<Card> installed_cards() {
  constexpr long kNvidia = 0x10de, kDisplayClass = 3;  // which takes in cards that have no display
  std::vector<Card> cards;
  const std::string bus = system_root() + "/sys/bus/pci/devices/";
  for (const std::string& address : names_in(bus)) {
    const auto number = [&](const char* file) {
      return std::strtol(file_text(bus + address + file).c_str(), nullptr, 16);
    };
    if (number("/vendor") == kNvidia && number("/class") >> 16 == kDisplayClass)
      cards.push_back({"", architecture_of(number("/device")), address});
  }
  return cards;
}

std::string kernel_module_version() {
  // "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05  Sat Aug 19…"; the open module's words
  // differ.
  std::istringstream words(file_text(system_root() + "/proc/driver/nvidia/version"));
  for (std::string word; words >> word;) {
    if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos)
      return word;
  }
  return {};
}

bool driver_may_be_installed() {
  const std::vector<std::string> folders = library_folders();
  const auto has_it = [](const std::string& folder) {
    return access((folder + '/' + kDriverLibrary).c_str(), F_OK) == 0;
  };
  return folders.empty() || std::ranges::any_of(folders, has_it) ||
         file_text("/etc/ld.so.cache").find(kDriverLibrary) != std::string::npos;
}

double seconds_in_variable(const char* name, double otherwise, double least) {
  const std::string text = variable(name);
  if (text.empty()) return otherwise;
  if (const std::optional<double> seconds = parse_number(text); seconds && *seconds >= least) return *seconds;
  throw InputError(name, "'" + text + "' is no time that can be used",
                   "Give a number of seconds, or unset it.");
}

std::string user_name(unsigned uid) {
  passwd entry{}, *found = nullptr;
  std::array<char, 4096> room{};
  getpwuid_r(uid, &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(uid);
}

std::string home_folder() {
  passwd entry{}, *found = nullptr;
  std::array<char, 4096> room{};
  getpwuid_r(geteuid(), &entry, room.data(), room.size(), &found);
  return found != nullptr ? found->pw_dir : "";
}

std::string program_name(int pid) {
  const std::string text = file_text(system_root() + "/proc/" + std::to_string(pid) + "/comm");
  return text.substr(0, text.find('\n'));
}

std::string process_text(int pid) {
  const std::string program = program_name(pid), number = std::to_string(pid);
  struct stat folder{};
  if (program.empty() || stat((system_root() + "/proc/" + number).c_str(), &folder) != 0)
    return "a program that is hidden from this one (pid " + number + ")";
  return program + " (user " + user_name(folder.st_uid) + ", pid " + number + ")";
}

std::optional<std::vector<std::string>> inherited_gpu_list() {
  const char* text = std::getenv("CUDA_VISIBLE_DEVICES");
  return text != nullptr ? std::optional(split_at(text, ",")) : std::nullopt;
}

std::vector<std::string> slurm_gpu_list() {
  const std::string of_step = variable("SLURM_STEP_GPUS");
  return split_at(of_step.empty() ? variable("SLURM_JOB_GPUS") : of_step, ",");
}

std::string why_gpus_are_withheld() {
  const auto list = inherited_gpu_list();
  const bool hides_all = list && (list->empty() || list->front() == "-1" || list->front() == "NoDevFiles");
  // A list that is set counts even without an allotment: a Slurm that manages GPUs would have replaced it.
  if (!variable("SLURM_JOB_ID").empty() && slurm_gpu_list().empty() && (!list || hides_all))
    return "Slurm allotted this job no GPU";
  return hides_all ? "CUDA_VISIBLE_DEVICES hides every GPU" : "";
}

}  // namespace frazil
