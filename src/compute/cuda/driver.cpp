#include "compute/cuda/driver.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "compute/cuda/images.hpp"
#include "compute/gpu_error.hpp"
#include "core/format.hpp"

namespace frazil::cuda {
namespace {

constexpr const char* kLibrary = "libcuda.so.1";
/// Older ones lack some of the entry points.
constexpr int kOldestDriver = 11000;

void check(Result result, const std::string& library, std::string_view call) {
  if (result == 0) return;
  throw GpuError(GpuFault::kDriverError, library, formatted("gave {} from {}", result_text(result), call),
                 kAskDoctor, result);
}

class Library {
 public:
  Library() : handle_(dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) {
      throw GpuError(GpuFault::kNoDriver, kLibrary, std::string("cannot be loaded: ") + dlerror(),
                     "Install NVIDIA's driver, or use --device cpu.");
    }
    Dl_info place{};
    if (dladdr(dlsym(handle_, "cuInit"), &place) != 0) path_ = place.dli_fname;
  }

  const std::string& path() const { return path_; }
  bool has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  template <class Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, name));
    if (function != nullptr) return;
    throw GpuError(GpuFault::kDriverError, path_, formatted("lacks {}, so it is no whole driver", name),
                   kAskDoctor, kNotFound);
  }

 private:
  void* handle_;  // Never closed: the driver's threads run in it.
  std::string path_ = kLibrary;
};

void find_entry_points(const Library& library, Driver& api) {
  library.find(api.device_count, "cuDeviceGetCount");
  library.find(api.device, "cuDeviceGet");
  library.find(api.device_name, "cuDeviceGetName");
  // Only the second version, from driver 470, tells a GPU's MIG instances apart.
  library.find(api.device_uuid, library.has("cuDeviceGetUuid_v2") ? "cuDeviceGetUuid_v2" : "cuDeviceGetUuid");
  library.find(api.device_attribute, "cuDeviceGetAttribute");
  library.find(api.device_memory, "cuDeviceTotalMem_v2");
  library.find(api.retain_context, "cuDevicePrimaryCtxRetain");
  library.find(api.release_context, "cuDevicePrimaryCtxRelease_v2");
  library.find(api.set_context, "cuCtxSetCurrent");
  library.find(api.memory_info, "cuMemGetInfo_v2");
  library.find(api.allocate, "cuMemAlloc_v2");
  library.find(api.free, "cuMemFree_v2");
  library.find(api.allocate_pinned, "cuMemHostAlloc");
  library.find(api.free_pinned, "cuMemFreeHost");
  library.find(api.upload, "cuMemcpyHtoDAsync_v2");
  library.find(api.download, "cuMemcpyDtoHAsync_v2");
  library.find(api.copy, "cuMemcpyDtoDAsync_v2");
  library.find(api.fill, "cuMemsetD8Async");
  library.find(api.load_module, "cuModuleLoadData");
  library.find(api.unload_module, "cuModuleUnload");
  library.find(api.function, "cuModuleGetFunction");
  library.find(api.launch, "cuLaunchKernel");
  library.find(api.create_stream, "cuStreamCreate");
  library.find(api.destroy_stream, "cuStreamDestroy_v2");
  library.find(api.stream_wait, "cuStreamWaitEvent");
  library.find(api.create_event, "cuEventCreate");
  library.find(api.destroy_event, "cuEventDestroy_v2");
  library.find(api.record_event, "cuEventRecord");
  library.find(api.query_event, "cuEventQuery");
}

Driver load_driver() {
  const Library library;
  Driver api{};
  api.library = library.path();
  Result (*start)(unsigned) = nullptr;
  Result (*version)(int*) = nullptr;
  library.find(start, "cuInit");
  library.find(version, "cuDriverGetVersion");
  check(start(0), api.library, "cuInit");
  check(version(&api.version), api.library, "cuDriverGetVersion");
  if (api.version < kOldestDriver) {
    throw GpuError(GpuFault::kOldDriver, api.library,
                   formatted("is too old: it supports CUDA {}, and Frazil needs {} or later",
                             cuda_version_text(api.version), cuda_version_text(kOldestDriver)),
                   "Install a newer driver, or use --device cpu.");
  }
  find_entry_points(library, api);
  return api;
}

std::string uuid_text(const std::array<std::uint8_t, 16>& bytes) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += formatted("{:02x}", bytes[i]);
  }
  return text;
}

GpuInfo describe(const Driver& api, int ordinal) {
  constexpr int kComputeMode = 20, kMajor = 75, kMinor = 76, kModeProhibited = 2;
  GpuInfo gpu;
  check(api.device(&gpu.device, ordinal), api.library, "cuDeviceGet");
  const auto attribute = [&](int which) {
    int value = 0;
    check(api.device_attribute(&value, which, gpu.device), api.library, "cuDeviceGetAttribute");
    return value;
  };
  std::array<char, 256> name{};
  std::array<std::uint8_t, 16> uuid{};
  std::size_t memory = 0;
  check(api.device_name(name.data(), name.size() - 1, gpu.device), api.library, "cuDeviceGetName");
  check(api.device_uuid(&uuid, gpu.device), api.library, "cuDeviceGetUuid");
  check(api.device_memory(&memory, gpu.device), api.library, "cuDeviceTotalMem");
  gpu.name = name.data();
  gpu.uuid = uuid_text(uuid);
  gpu.memory = memory;
  gpu.architecture = 10 * attribute(kMajor) + attribute(kMinor);
  if (const int mode = attribute(kComputeMode); mode != 0) {
    gpu.mode = mode == kModeProhibited ? ComputeMode::kProhibited : ComputeMode::kExclusive;
  }
  return gpu;
}

}  // namespace

const Driver& driver() {
  static const Driver api = load_driver();
  return api;
}

std::string result_text(Result result) {
  static constexpr auto kNames =
      std::to_array<std::pair<Result, std::string_view>>({{1, "INVALID_VALUE"},
                                                          {2, "OUT_OF_MEMORY"},
                                                          {3, "NOT_INITIALIZED"},
                                                          {4, "DEINITIALIZED"},
                                                          {34, "STUB_LIBRARY"},
                                                          {46, "DEVICE_UNAVAILABLE"},
                                                          {100, "NO_DEVICE"},
                                                          {101, "INVALID_DEVICE"},
                                                          {102, "DEVICE_NOT_LICENSED"},
                                                          {200, "INVALID_IMAGE"},
                                                          {201, "INVALID_CONTEXT"},
                                                          {209, "NO_BINARY_FOR_GPU"},
                                                          {214, "ECC_UNCORRECTABLE"},
                                                          {216, "CONTEXT_ALREADY_IN_USE"},
                                                          {220, "NVLINK_UNCORRECTABLE"},
                                                          {222, "UNSUPPORTED_PTX_VERSION"},
                                                          {226, "CONTAINED"},
                                                          {300, "INVALID_SOURCE"},
                                                          {304, "OPERATING_SYSTEM"},
                                                          {400, "INVALID_HANDLE"},
                                                          {500, "NOT_FOUND"},
                                                          {700, "ILLEGAL_ADDRESS"},
                                                          {701, "LAUNCH_OUT_OF_RESOURCES"},
                                                          {702, "LAUNCH_TIMEOUT"},
                                                          {709, "CONTEXT_IS_DESTROYED"},
                                                          {710, "ASSERT"},
                                                          {714, "HARDWARE_STACK_ERROR"},
                                                          {715, "ILLEGAL_INSTRUCTION"},
                                                          {716, "MISALIGNED_ADDRESS"},
                                                          {717, "INVALID_ADDRESS_SPACE"},
                                                          {718, "INVALID_PC"},
                                                          {719, "LAUNCH_FAILED"},
                                                          {800, "NOT_PERMITTED"},
                                                          {801, "NOT_SUPPORTED"},
                                                          {802, "SYSTEM_NOT_READY"},
                                                          {803, "SYSTEM_DRIVER_MISMATCH"},
                                                          {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE"},
                                                          {805, "MPS_CONNECTION_FAILED"},
                                                          {999, "UNKNOWN"}});
  const auto* known = std::ranges::find(kNames, result, &std::pair<Result, std::string_view>::first);
  if (known == kNames.end()) return formatted("error {}", result);
  return formatted("error {} (CUDA_ERROR_{})", result, known->second);
}

std::vector<GpuInfo> list_gpus() {
  const Driver& api = driver();
  int count = 0;
  check(api.device_count(&count), api.library, "cuDeviceGetCount");
  std::vector<GpuInfo> gpus;
  for (int ordinal = 0; ordinal < count; ++ordinal) gpus.push_back(describe(api, ordinal));
  return gpus;
}

}  // namespace frazil::cuda
