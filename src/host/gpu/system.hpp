// What the system and the environment tell of NVIDIA's cards, without any call to the driver.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace frazil {

inline constexpr const char* kDriverLibrary = "libcuda.so.1";

/// "/", or the folder that FRAZIL_SYSTEM_ROOT names, in which tests lay out another machine's /proc and /sys.
std::string system_root();

/// A card, as far as it is known.
struct Card {
  std::string name = {};         ///< "NVIDIA GeForce GTX 1080", or empty
  int architecture = 0;          ///< 61 for compute capability 6.1, or 0
  std::string pci_address = {};  ///< "0000:3b:00.0", or empty
};

/// Those on the PCI bus, whether or not they have a driver. An architecture here is only the family's first.
std::vector<Card> installed_cards();
/// "535.104.05", or empty if NVIDIA's kernel module is not loaded.
std::string kernel_module_version();
/// False only if no place that the loader searches has a libcuda.so.1.
bool driver_may_be_installed();

/// A time from the environment. Throws InputError if it is set, but not to a number of at least `least`.
double seconds_in_variable(const char* name, double otherwise, double least);

/// "ann", or the number if it has no name.
std::string user_name(unsigned uid);
/// Of this process's user, whatever HOME says; empty if there is none.
std::string home_folder();
/// "python", or empty if /proc hides the process.
std::string program_name(int pid);
/// "python (user ann, pid 4711)", as far as /proc shows it.
std::string process_text(int pid);

/// The entries of CUDA_VISIBLE_DEVICES, or nothing if it is not set.
std::optional<std::vector<std::string>> inherited_gpu_list();
/// The numbers of the GPUs that Slurm allotted to this job, as nvidia-smi has them; empty if it names none.
std::vector<std::string> slurm_gpu_list();
/// Why this process must keep off every GPU, or empty: "Slurm allotted this job no GPU".
std::string why_gpus_are_withheld();

}  // namespace frazil
