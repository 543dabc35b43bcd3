// Real-space arrays and their spectra. All are stored with x fastest; the centre of an axis is index n / 2.
#pragma once

#include <complex>
#include <cstddef>
#include <span>

#include "core/buffer.hpp"

namespace frazil {

using Complex = std::complex<float>;

struct Shape {
  int nx = 0, ny = 0, nz = 0;

  static Shape cube(int box) { return {box, box, box}; }
  static Shape square(int box) { return {box, box, 1}; }
  std::size_t size() const { return std::size_t(nx) * std::size_t(ny) * std::size_t(nz); }
  bool is_cube() const { return nx == ny && ny == nz; }
  bool operator==(const Shape&) const = default;
};

template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(Shape shape) : shape_(shape), values_(shape.size()) {}

  const Shape& shape() const { return shape_; }
  std::size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* begin() { return values_.begin(); }
  T* end() { return values_.end(); }
  const T* begin() const { return values_.begin(); }
  const T* end() const { return values_.end(); }
  T& operator[](std::size_t i) { return values_[i]; }
  const T& operator[](std::size_t i) const { return values_[i]; }
  T* row(int y, int z = 0) { return data() + offset(y, z); }
  const T* row(int y, int z = 0) const { return data() + offset(y, z); }
  T& operator()(int x, int y, int z = 0) { return row(y, z)[x]; }
  const T& operator()(int x, int y, int z = 0) const { return row(y, z)[x]; }
  std::span<T> section(int z) { return {row(0, z), offset(0, 1)}; }
  std::span<const T> section(int z) const { return {row(0, z), offset(0, 1)}; }

 private:
  std::size_t offset(int y, int z) const { return (std::size_t(z) * shape_.ny + y) * shape_.nx; }

  Shape shape_;
  Buffer<T> values_;
};

/// A density on a regular grid: a 3D map, or one image if nz is 1.
struct Volume : Array<float> {
  Volume() = default;
  Volume(Shape shape, double pixel) : Array(shape), pixel_size(pixel) {}
  int box() const { return shape().nx; }

  double pixel_size = 0;  ///< Å; 0 if unknown
};

/// Unrelated images of one size; section z is image z.
struct ImageStack : Array<float> {
  ImageStack() = default;
  ImageStack(int box, int count, double pixel) : Array({box, box, count}), pixel_size(pixel) {}
  int box() const { return shape().nx; }
  int count() const { return shape().nz; }

  double pixel_size = 0;  ///< Å
};

/// The signed frequency, in Fourier pixels, that a transform of length n stores at `index`.
inline int frequency_at(int index, int n) {
  return index <= (n - 1) / 2 ? index : index - n;
}

/// The index at which a transform of length n stores a signed frequency.
inline int index_of_frequency(int frequency, int n) {
  return frequency < 0 ? frequency + n : frequency;
}

/// The kx >= 0 half of a Volume's Fourier transform: nx / 2 + 1 columns, y and z ordered by frequency_at().
/// Its phase origin is the volume's centre.
struct Spectrum : Array<Complex> {
  Spectrum() = default;
  Spectrum(Shape real, double pixel)
      : Array({real.nx / 2 + 1, real.ny, real.nz}), real_shape(real), pixel_size(pixel) {}
  int box() const { return real_shape.nx; }

  Shape real_shape;
  double pixel_size = 0;  ///< Å, of the volume
};

}  // namespace frazil
