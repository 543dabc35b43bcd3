// NVIDIA's management library, which is optional. It sees what CUDA does not: other programs on a GPU, its
// health, and the GPUs that CUDA_VISIBLE_DEVICES hides. Its calls can hang, so only a child may make them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace frazil::nvml {

using Result = int;  ///< nvmlReturn_t

inline constexpr Result kNoLibrary = 12, kGpuLost = 15, kResetNeeded = 16, kBlocked = 17,
                        kModuleMismatch = 18;

/// A program that computes on a GPU. Those that only draw, such as Xorg, are not among them.
struct Process {
  int pid = 0;               ///< in a container, this may be the host's number for it
  std::uint64_t memory = 0;  ///< bytes, or 0 if unknown
};

struct EccCounts {
  std::uint64_t corrected = 0, uncorrected = 0;
};

/// A card, or one MIG instance of a card. What the card or its driver cannot tell is left empty.
struct Device {
  int index = 0;       ///< of the card, as nvidia-smi numbers them
  std::string uuid;    ///< "GPU-…" or "MIG-…"
  std::string parent;  ///< the UUID of a MIG instance's card
  std::string name;
  int architecture = 0;      ///< 86 for compute capability 8.6
  std::string pci_address;   ///< as /sys/bus/pci writes it: "0000:3b:00.0"
  std::optional<int> minor;  ///< the N of /dev/nvidiaN
  bool is_split = false;     ///< by MIG, so that only its instances can compute
  bool is_exclusive = false, is_prohibited = false;
  std::uint64_t memory = 0, used_memory = 0;  ///< bytes
  std::vector<Process> processes;
  std::optional<EccCounts> recent_ecc;    ///< since the driver was loaded
  std::optional<EccCounts> lifetime_ecc;  ///< since the card was made
  std::optional<int> temperature;         ///< °C
  Result error = 0;  ///< why it cannot be reached, such as kGpuLost, kResetNeeded or kBlocked
};

struct Survey {
  Result error = 0;             ///< why there is nothing to tell: kNoLibrary, or what starting it gave
  std::string library;          ///< the file that was loaded
  std::string driver;           ///< "550.54.15"
  std::vector<Device> devices;  ///< each card, followed by its MIG instances

  /// Null if there is none. The prefix is ignored, as CUDA gives a MIG instance's UUID without one.
  const Device* find(std::string_view uuid) const;
};

/// Loads the library and asks it about every GPU. It makes no context, and reports failures as data.
Survey survey();

/// "error 15 (NVML_ERROR_GPU_IS_LOST)"
std::string result_text(Result result);

}  // namespace frazil::nvml
