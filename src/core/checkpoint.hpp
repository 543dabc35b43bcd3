#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

#include "core/array.hpp"

namespace frazil {

/// Moves a method's state to or from a checkpoint. One function lists the state and serves both directions:
///
///     void transfer(Archive& archive) { archive(iteration, poses, map); }
class Archive {
 public:
  virtual ~Archive() = default;

  /// Writes the bytes or fills them.
  virtual void transfer_bytes(std::span<std::byte> bytes) = 0;
  /// Comes before room is made for so many bytes. A reader throws unless it has them.
  virtual void expect(std::uint64_t /*bytes*/) {}

  template <class... T>
  void operator()(T&... values) {
    (transfer(values), ...);
  }

 private:
  /// Damaged sizes must not overflow into a small one.
  static std::uint64_t capped_product(std::uint64_t a, std::uint64_t b) {
    return b > 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
  }

  template <class T>
    requires std::is_trivially_copyable_v<T>
  void transfer(T& value) {
    transfer_bytes(std::as_writable_bytes(std::span(&value, 1)));
  }

  template <class T>
    requires requires(T& value, Archive& archive) { value.transfer(archive); }
  void transfer(T& value) {
    value.transfer(*this);
  }

  template <class T>
  void transfer(std::vector<T>& values) {
    std::uint64_t size = values.size();
    transfer(size);
    expect(capped_product(size, std::is_trivially_copyable_v<T> ? sizeof(T) : 1));
    values.resize(size);
    if constexpr (std::is_trivially_copyable_v<T>) {
      transfer_bytes(std::as_writable_bytes(std::span(values)));
    } else {
      for (T& value : values) transfer(value);
    }
  }

  void transfer(Volume& volume) {
    Shape shape = volume.shape();
    double pixel_size = volume.pixel_size;
    (*this)(shape, pixel_size);
    const std::uint64_t area = std::uint64_t{unsigned(shape.nx)} * unsigned(shape.ny);
    expect(capped_product(area, std::max(1U, unsigned(shape.nz)) * sizeof(float)));
    if (shape != volume.shape()) volume = Volume(shape, pixel_size);
    volume.pixel_size = pixel_size;
    transfer_bytes(std::as_writable_bytes(std::span(volume.data(), volume.size())));
  }
};

/// Where a method keeps its state so that it can be resumed. This base class keeps nothing.
class Checkpoints {
 public:
  using Transfer = std::function<void(Archive&)>;

  virtual ~Checkpoints() = default;

  /// Loads the last saved state and returns true, if there is one.
  virtual bool restore(const Transfer& /*state*/) { return false; }
  /// Replaces the saved state. If the job has been asked to stop, this then throws.
  virtual void save(const Transfer& /*state*/) {}
  /// Whether to save in the middle of a step: the last save is old, or the job has been asked to stop.
  virtual bool due() const { return false; }
  /// Whether the user wants the result as it stands. Ask between iterations, and then do only what a whole
  /// result still needs.
  virtual bool should_finish() { return false; }
};

}  // namespace frazil
