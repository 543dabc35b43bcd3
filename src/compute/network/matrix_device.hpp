// The two operations of which a convolutional network's passes are made. Tables of offsets say where their
// operands lie, so one product serves for any kernel, stride and dilation, and for the weights' gradients.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace frazil {

/// out[r · columns + c] = max(s, leak · s), where s = bias[c] + Σ left[row_offsets[r] + term_offsets[t]] ·
/// right[t · columns + c] over all terms t.
struct GatheredProduct {
  const float* left = nullptr;
  const int *row_offsets = nullptr, *term_offsets = nullptr;
  const float* right = nullptr;
  const float* bias = nullptr;  ///< null for none
  float* out = nullptr;
  int rows = 0, terms = 0, columns = 0;
  float leak = 1;
};

/// out[r · columns + c] = Σ values[sources[i] + c] for i from starts[r] up to starts[r + 1]. It is multiplied
/// by `leak` where gate[r · columns + c] is not positive.
struct GatheredSum {
  const float* values = nullptr;
  const int *starts = nullptr, *sources = nullptr;
  const float* gate = nullptr;
  float* out = nullptr;
  int rows = 0, columns = 0;
  float leak = 1;
};

/// Addresses are the device's own, and the host must not read through them. One thread at a time may use it.
class MatrixDevice {
 public:
  virtual ~MatrixDevice() = default;

  /// Uninitialised. It lasts as long as the device.
  virtual std::byte* allocate_bytes(std::size_t count) = 0;
  virtual void upload(std::span<const std::byte> bytes, void* to) = 0;
  virtual void download(const float* from, std::span<float> values) = 0;
  virtual void multiply(const GatheredProduct& product) = 0;
  virtual void add_up(const GatheredSum& sum) = 0;

  float* allocate(std::size_t count) {
    return reinterpret_cast<float*>(allocate_bytes(count * sizeof(float)));
  }
  /// A copy on the device.
  template <class Range>
  const auto* hold(const Range& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    std::byte* copy = allocate_bytes(bytes.size());
    upload(bytes, copy);
    return reinterpret_cast<const Range::value_type*>(copy);
  }
};

class Devices;

/// On the next GPU, if there are any. On the CPU it works on the calling thread.
std::unique_ptr<MatrixDevice> make_matrix_device(Devices& devices);

namespace cpu {
std::unique_ptr<MatrixDevice> make_matrix_device();
}

}  // namespace frazil
