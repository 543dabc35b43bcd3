#include "compute/cuda/gpu.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <thread>

#include "core/format.hpp"
#include "core/progress.hpp"

namespace frazil::cuda {
namespace {

using namespace std::chrono_literals;

GpuInfo find_gpu(const std::string& uuid) {
  constexpr Result kNoDevice = 100;
  for (GpuInfo& gpu : list_gpus()) {
    if (gpu.uuid == uuid) return std::move(gpu);
  }
  throw GpuError(GpuFault::kDriverError, uuid, "is not among the GPUs that the driver lists", kAskDoctor,
                 kNoDevice);
}

/// Sizes come in steps of an eighth at most, so that a spare block often fits.
std::size_t block_size(std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  return bytes;  // Room to spare would hide an emulated kernel's overruns.
#endif
  const std::size_t step = std::clamp<std::size_t>(std::bit_floor(bytes) / 8, 1, 32 << 20);
  return (bytes + step - 1) / step * step;
}

}  // namespace

Gpu::Gpu(const std::string& uuid, double patience)
    : info_(find_gpu(uuid)),
      image_(choose_image(embedded_images(), info_.architecture, driver().version, uuid)),
      patience_(patience) {
  try {
    open();
  } catch (const GpuError&) {
    close();
    throw;
  }
}

Gpu::~Gpu() {
  close();
}

void Gpu::open() {
  check(driver().retain_context(&context_, info_.device), "opening it");
  for (const Cubin& cubin : image_.cubins) {
    Handle module = nullptr;
    check(enter().load_module(&module, cubin.bytes.data()),
          formatted("loading the kernels '{}' ({})", cubin.module, image_.name()));
    modules_.push_back(module);
  }
  count_work();
}

void Gpu::close() noexcept {
  const Driver* api = context_ == nullptr ? nullptr : try_enter();
  if (api == nullptr) return;
  for (const auto& [size, spare] : spares_) api->free(spare.address);
  for (Handle module : modules_) api->unload_module(module);
  api->release_context(info_.device);
}

const Driver& Gpu::enter() {
  if (broken_) {
    const std::scoped_lock lock(mutex_);
    throw GpuError(*first_error_);
  }
  check(driver().set_context(context_), "selecting it");
  return driver();
}

const Driver* Gpu::try_enter() noexcept {
  return !broken_ && driver().set_context(context_) == 0 ? &driver() : nullptr;
}

void Gpu::break_with(const GpuError& error) {
  const std::scoped_lock lock(mutex_);
  if (!first_error_) first_error_ = error;
  broken_ = true;
  throw GpuError(*first_error_);
}

std::string Gpu::recent_kernels() const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const std::string_view name : recent_) {
    if (!name.empty())
      text.append(text.empty() ? "; the last kernels, newest first, were " : ", ").append(name);
  }
  return text;
}

void Gpu::check(Result result, std::string_view action) {
  if (result == 0) return;
  if (result == kOutOfMemory) {
    throw GpuError(GpuFault::kOutOfMemory, info_.uuid, formatted("ran out of memory while {}", action),
                   "Free its memory, use a smaller box, or use --device cpu.", result);
  }
  break_with({GpuFault::kDriverError, info_.uuid,
              formatted("gave {} while {}{}", result_text(result), action, recent_kernels()), kAskDoctor,
              result});
}

void Gpu::wait_for(Handle event) {
  // Most waits are over sooner than a sleep could be. Sleeps are added up, and not read from a clock, so that
  // time for which the whole job was suspended does not count.
  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> slept{0};
  Result result = 0;
  while ((result = enter().query_event(event)) == kNotReady) {
    if (std::chrono::steady_clock::now() - start < 200us) continue;
    if (patience_ > 0 && slept.count() > patience_) {
      break_with({GpuFault::kHung, info_.uuid,
                  formatted("hung: its work did not end within {:g} s{}", patience_, recent_kernels()),
                  kAskDoctor});
    }
    const auto nap = std::clamp<std::chrono::duration<double>>(slept / 16, 20us, 10ms);
    std::this_thread::sleep_for(nap);
    slept += nap;
  }
  check(result, "waiting for its work");
  count_work();
}

Handle Gpu::kernel_to_launch(const char* name) {
  const Driver& api = enter();
  std::unique_lock lock(mutex_);
  if (recent_[0] != name) {
    std::shift_right(recent_.begin(), recent_.end(), 1);
    recent_[0] = name;
  }
  if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
  lock.unlock();

  const std::string symbol = std::string("frazil_") + name;
  Handle kernel = nullptr;
  Result result = kNotFound;
  for (auto module = modules_.begin(); module != modules_.end() && result == kNotFound; ++module) {
    result = api.function(&kernel, *module, symbol.c_str());
  }
  check(result, "looking for the kernel " + symbol);
  lock.lock();
  return kernels_[name] = kernel;
}

std::size_t Gpu::free_memory() {
  std::size_t free = 0, total = 0;
  check(enter().memory_info(&free, &total), "asking for its free memory");
  const std::scoped_lock lock(mutex_);
  return free + spare_bytes();
}

std::size_t Gpu::spare_bytes() const {
  std::size_t total = 0;
  for (const auto& [size, spare] : spares_) total += size;
  return total;
}

Address Gpu::take_memory(const void* owner, std::size_t bytes) {
  const std::size_t size = block_size(bytes);
  std::size_t kept = 0;
  {
    const std::scoped_lock lock(mutex_);
    for (auto [spare, end] = spares_.equal_range(size); spare != end; ++spare) {
      if (spare->second.owner == owner || spare->second.owner == nullptr) {
        return spares_.extract(spare).mapped().address;
      }
    }
    kept = spare_bytes();
  }
  // Blocks of sizes that are no longer asked for would in time leave no room for the driver or a desktop.
  if (kept > info_.memory / 4) free_spares();
  Address address = 0;
  Result result = enter().allocate(&address, size);
  if (result == kOutOfMemory) {
    free_spares();
    result = enter().allocate(&address, size);
  }
  if (result != 0) check(result, formatted("allocating {:.1f} MB", static_cast<double>(size) / 1e6));
  return address;
}

void Gpu::give_back(const void* owner, Address address, std::size_t bytes) noexcept {
  const std::scoped_lock lock(mutex_);
  spares_.emplace(block_size(bytes), Spare{owner, address});
}

void Gpu::disown(const void* owner) noexcept {
  const std::scoped_lock lock(mutex_);
  for (auto& [size, spare] : spares_) {
    if (spare.owner == owner) spare.owner = nullptr;
  }
}

void Gpu::free_spares() {
  // A thread that finds none must not go on while another is still freeing them.
  const std::scoped_lock turn(freeing_);
  std::multimap<std::size_t, Spare> spares;
  {
    const std::scoped_lock lock(mutex_);
    spares.swap(spares_);
  }
  // Work on the default stream starts only once that of all the others has ended.
  const Driver& api = enter();
  Handle event = nullptr;
  check(api.create_event(&event, kUntimedEvent), "making an event");
  check(api.record_event(event, nullptr), "marking its work");
  wait_for(event);
  api.destroy_event(event);
  for (const auto& [size, spare] : spares) check(api.free(spare.address), "freeing memory");
}

}  // namespace frazil::cuda
