// NVIDIA's driver, which is the only library of theirs that Frazil needs, loaded at run time. Its calls can
// hang, and a process that has made one cannot fork, so the supervisor leaves them to its children.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace frazil::cuda {

using Result = int;    ///< CUresult
using Handle = void*;  ///< of a context, module, function, stream or event
using Address = std::uint64_t;

inline constexpr Result kOutOfMemory = 2, kNotFound = 500, kNotReady = 600;
inline constexpr unsigned kUntimedEvent = 2;
inline constexpr const char* kAskDoctor = "Run `frazil doctor` on this machine, or use --device cpu.";

/// The entry points. Each is looked up by its exact versioned name, which every driver from 450 on has.
struct Driver {
  std::string library;  ///< the file that was loaded
  int version = 0;      ///< the CUDA version that it supports: 12040 for 12.4

  Result (*device_count)(int*);
  Result (*device)(int*, int ordinal);
  Result (*device_name)(char*, int length, int device);
  Result (*device_uuid)(std::array<std::uint8_t, 16>*, int device);
  Result (*device_attribute)(int*, int attribute, int device);
  Result (*device_memory)(std::size_t*, int device);
  Result (*retain_context)(Handle*, int device);
  Result (*release_context)(int device);
  Result (*set_context)(Handle);
  Result (*memory_info)(std::size_t* free, std::size_t* total);
  Result (*allocate)(Address*, std::size_t);
  Result (*free)(Address);
  Result (*allocate_pinned)(void**, std::size_t, unsigned flags);
  Result (*free_pinned)(void*);
  Result (*upload)(Address, const void*, std::size_t, Handle stream);
  Result (*download)(void*, Address, std::size_t, Handle stream);
  Result (*copy)(Address to, Address from, std::size_t, Handle stream);
  Result (*fill)(Address, unsigned char, std::size_t, Handle stream);
  Result (*load_module)(Handle*, const void* image);
  Result (*unload_module)(Handle);
  Result (*function)(Handle*, Handle module, const char* name);
  Result (*launch)(Handle function, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                   unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                   Handle stream, void** arguments, void** extra);
  Result (*create_stream)(Handle*, unsigned flags);
  Result (*destroy_stream)(Handle);
  Result (*stream_wait)(Handle stream, Handle event, unsigned flags);
  Result (*create_event)(Handle*, unsigned flags);
  Result (*destroy_event)(Handle);
  Result (*record_event)(Handle event, Handle stream);
  Result (*query_event)(Handle);
};

/// Loads and starts the driver on the first call. Throws GpuError.
const Driver& driver();

/// "error 700 (CUDA_ERROR_ILLEGAL_ADDRESS)". A stub library cannot name its own errors.
std::string result_text(Result result);

enum class ComputeMode : std::uint8_t { kShared, kExclusive, kProhibited };

struct GpuInfo {
  int device = 0;    ///< the driver's handle, which means nothing to another process
  std::string uuid;  ///< "GPU-" and 36 characters. For a MIG instance they are those of its "MIG-" name.
  std::string name;
  int architecture = 0;      ///< 86 for compute capability 8.6
  std::uint64_t memory = 0;  ///< bytes
  ComputeMode mode = ComputeMode::kShared;
};

/// Those that this process may use, in the driver's order. It makes no context. Throws GpuError.
std::vector<GpuInfo> list_gpus();

}  // namespace frazil::cuda
