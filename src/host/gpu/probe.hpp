// Asks the driver and NVML about the GPUs. Their calls can hang, so each is made in a child with a time
// limit.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "host/gpu/diagnosis.hpp"
#include "host/gpu/lease.hpp"
#include "host/gpu/nvml.hpp"
#include "host/question.hpp"

namespace frazil {

/// Those children are started as `frazil --gpu-probe QUESTION [UUID] DESCRIPTOR`.
inline constexpr std::string_view kGpuProbeFlag = "--gpu-probe";

/// The driver's error code.
inline constexpr int kNoDevice = 100;

/// Seconds for each child: FRAZIL_GPU_TIMEOUT, or 60. Throws InputError if that is no positive number.
double gpu_time_limit();

struct VisibleGpu {
  cuda::GpuInfo info;
  std::string selector;  ///< names it in CUDA_VISIBLE_DEVICES and to users: its UUID, or its "MIG-" name
  std::string image;     ///< KernelImage::name() of the one that it would run
  /// Why no job can use it, if that is known without trying: it has no image, or is in prohibited mode.
  std::optional<GpuFailure> failure;

  Card card() const { return {info.name, info.architecture}; }
  bool is_mig() const { return selector.starts_with("MIG-"); }
};

struct GpuSurvey {
  DriverFacts driver;
  std::vector<VisibleGpu> gpus;       ///< those that the inherited CUDA_VISIBLE_DEVICES leaves
  std::optional<GpuFailure> failure;  ///< why there are none
  std::vector<Card> cards;            ///< if there are none: what NVML or the PCI bus shows all the same
  std::optional<nvml::Survey> nvml;   ///< nothing if it hung or crashed
  std::vector<std::string> mapped_libraries;  ///< in the child, once it had loaded the driver

  /// The card to advise on: the oldest, since a driver must suit them all.
  Card oldest_card() const;
  /// No card and no driver: nothing is wrong, and nothing need be said.
  bool is_cpu_machine() const;
};

/// Makes no context. On a machine with no card and no driver it starts no child.
GpuSurvey survey_gpus(const Tick& tick = {});

/// What NVML says now; nothing if it hangs or crashes.
std::optional<nvml::Survey> ask_nvml(const Tick& tick = {});

/// Runs every kernel once and compares with the CPU. Nothing if the GPU passes. The child shares the
/// lease. Several threads may call this at once.
std::optional<GpuFailure> self_test(const VisibleGpu& gpu, const GpuLease& lease, const Tick& tick = {});

/// "CUDA_VISIBLE_DEVICES=…", for a child that is to see only these.
std::string visible_devices_variable(std::span<const VisibleGpu> gpus);

/// GpuInfo::uuid for a VisibleGpu::selector.
std::string driver_uuid(std::string_view selector);

/// The child's main(), given the words after kGpuProbeFlag.
[[noreturn]] void answer_gpu_probe(std::span<const std::string> words);

}  // namespace frazil
