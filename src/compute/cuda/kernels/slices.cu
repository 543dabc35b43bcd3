#include "compute/cuda/kernels/slices.cuh"

namespace frazil::cuda {
namespace {

/// One image's CTF, without the odd phase.
FRAZIL_DEVICE Complex32 even_transfer(const GroupCtf& group, const ImageCtf& ctf, const LayoutPixel& k,
                                      float even_turns) {
  const float x = group.magnification[0][0] * k.kx + group.magnification[0][1] * k.ky;
  const float y = group.magnification[1][0] * k.kx + group.magnification[1][1] * k.ky;
  const Complex32 wave = phasor(x * (ctf.xx * x + ctf.xy * y) + ctf.yy * y * y + ctf.constant + even_turns);
  float envelope = ctf.scale;
  if (ctf.bfactor != 0) envelope *= expf(-0.25F * ctf.bfactor * (x * x + y * y));
  if (group.phase_flipped && wave.im < 0) envelope = -envelope;
  if (group.sideband == 0) return {envelope * wave.im, 0};
  return 0.5F * envelope * Complex32{wave.im, static_cast<float>(group.sideband) * wave.re};
}

FRAZIL_DEVICE SliceValue weigh(const WeighSlices& a, int image, int i) {
  const LayoutPixel k = a.pixels[i];
  const PixelPhases phases = a.group.phases[i];
  Complex32 value =
      a.pixel_area * a.spectra[std::ptrdiff_t{image} * a.plane.size() + a.plane.offset(k.column, k.row)];
  if (phases.odd != 0) value = value * phasor(-phases.odd);
  const Complex32 factor = even_transfer(a.group, a.ctfs[image], k, phases.even);
  const float factor_power = dot(factor, factor), precision = a.inverse_noise[i];
  // Undoing the multiplication is ill-posed only at the CTF's zeros, where the pixel has no weight.
  if (a.group.premultiplied) value = (factor.re / (factor_power + 1e-3F)) * value;
  const Complex32 weighted = precision * (conjugate(factor) * value);
  const float overlap = a.group.parting > 0 ? expf(-a.group.parting * k.kz * k.kz) : 0;
  const float weight = factor_power + overlap * (factor.re * factor.re - factor.im * factor.im);
  return {weighted.re, weighted.im, precision * weight, dot(precision * value, value)};
}

/// Where the parts of a SliceFit start.
constexpr int kCorrelation = 0, kPower = 1, kGradient = 2, kCurvature = 7;

/// (ux, uy) is 2π·k, so that the derivatives by the origin are i·u·P.
FRAZIL_DEVICE void add_to_fit(const GridPoint& at, const Interpolated& map, Complex32 image, float weight,
                              float ux, float uy, float scale, float (&sums)[FitSlices::kSums]) {
  const Complex32 weighted = weight * map.value, residual = image - scale * weighted;
  const float power = dot(map.value, weighted), pull = cross(map.value, residual);
  sums[kCorrelation] += dot(map.value, image);
  sums[kPower] += power;
  sums[kGradient + 3] += ux * pull;
  sums[kGradient + 4] += uy * pull;
  sums[kCurvature + 9] += ux * power * ux;
  sums[kCurvature + 13] += ux * power * uy;
  sums[kCurvature + 14] += uy * power * uy;

  const Complex32 turn[3] = {at.y * map.dz - at.z * map.dy, at.z * map.dx - at.x * map.dz,
                             at.x * map.dy - at.y * map.dx};
#pragma unroll
  for (int i = 0; i < 3; ++i) {
    sums[kGradient + i] += dot(turn[i], residual);
#pragma unroll
    for (int j = 0; j <= i; ++j) sums[kCurvature + i * (i + 1) / 2 + j] += dot(weight * turn[i], turn[j]);
    const float coupling = cross(weighted, turn[i]);
    sums[kCurvature + 6 + i] += ux * coupling;
    sums[kCurvature + 10 + i] += uy * coupling;
  }
}

}  // namespace

FRAZIL_KERNEL(WeighSlices, a) {
  const int i = static_cast<int>(thread_index()), image = blockIdx.y;
  if (i >= a.size) return;
  a.values[std::ptrdiff_t{image} * a.size + i] = i < a.count ? weigh(a, image, i) : SliceValue{0, 0, 0, 0};
}

FRAZIL_KERNEL(ScaleSlice, a) {
  const std::ptrdiff_t i = thread_index();
  if (i >= a.size) return;
  const SliceValue v = a.values[i];
  const float w = a.weight;
  a.values[i] = w > 0 ? SliceValue{w * v.re, w * v.im, w * v.weight, w * v.power} : SliceValue{0, 0, 0, 0};
}

FRAZIL_KERNEL(SumShells, a) {
  const std::ptrdiff_t i = thread_index();
  if (i >= a.count) return;
  const int shell = static_cast<int>(i % a.shells), end = a.shell_end[shell];
  const float* row = a.values.get() + i / a.shells * a.size * a.step;
  float total = 0;
  for (int pixel = shell == 0 ? 0 : a.shell_end[shell - 1]; pixel < end; ++pixel)
    total += row[pixel * a.step];
  a.sums[i] = total;
}

FRAZIL_KERNEL(OverlapSlices, a) {
  const int i = static_cast<int>(thread_index());
  if (i >= a.slices.size) return;
  const Cut& cut = a.cuts[blockIdx.y];
  float overlap = 0;
  if (i < cut.pixels) {
    const LayoutPixel k = a.slices.pixels[i];
    const SliceValue value = values_of(a.slices, cut.image)[i];
    const Complex32 model = cut.scale * sample(cut.plane, k.kx, k.ky, k.kz);
    overlap = dot(model, 2.0F * centred(value, k, cut.origin_x, cut.origin_y) - value.weight * model);
  }
  a.overlaps[std::ptrdiff_t{blockIdx.y} * a.slices.size + i] = overlap;
}

FRAZIL_KERNEL(FitSlices, a) {
  constexpr float kTurn = 6.283185307179586F;
  const Cut cut = a.cuts[blockIdx.y];
  const SliceValue* values = values_of(a.slices, cut.image);
  const int first = static_cast<int>(blockIdx.x) * FitSlices::kPart,
            end = min(cut.pixels, first + FitSlices::kPart);
  float sums[FitSlices::kSums] = {};
  for (int i = first + static_cast<int>(threadIdx.x); i < end; i += FitSlices::kThreads) {
    const LayoutPixel k = a.slices.pixels[i];
    const SliceValue value = values[i];
    const GridPoint at(cut.plane.to_voxels, k.kx, k.ky, k.kz);
    add_to_fit(at, interpolate(cut.plane, at), at.carry(centred(value, k, cut.origin_x, cut.origin_y)),
               value.weight, kTurn * at.side * k.kx, kTurn * at.side * k.ky, cut.scale, sums);
  }
  sum_over_block<FitSlices::kThreads>(sums);
  if (threadIdx.x != 0) return;
  float* out = a.sums.get() + (std::ptrdiff_t{blockIdx.y} * gridDim.x + blockIdx.x) * FitSlices::kSums;
#pragma unroll
  for (int i = 0; i < FitSlices::kSums; ++i) out[i] = sums[i];
}

FRAZIL_KERNEL(SampleSlices, a) {
  const int i = static_cast<int>(thread_index());
  if (i >= a.size) return;
  const Cut& cut = a.cuts[blockIdx.y];
  Complex32 value{0, 0};
  if (i < cut.pixels) {
    const LayoutPixel k = a.pixels[i];
    value =
        cut.scale * sample(cut.plane, k.kx, k.ky, k.kz) * phasor(cut.origin_x * k.kx + cut.origin_y * k.ky);
  }
  float* rows = a.values.get() + 2 * std::ptrdiff_t{blockIdx.y} * a.size;
  rows[i] = value.re;
  rows[a.size + i] = value.im;
}

FRAZIL_KERNEL(ProjectSlices, a) {
  const int offset = static_cast<int>(thread_index());
  if (offset >= a.index.plane.size()) return;
  const Cut& cut = a.cuts[blockIdx.y];
  const PixelOrMate from(a.index, a.index.plane, offset);
  Complex32 value{0, 0};
  if (from.pixel >= 0 && from.pixel < cut.pixels) {
    const LayoutPixel k = a.pixels[from.pixel];
    const PixelPhases phases = a.group.phases[from.pixel];
    value = cut.scale * sample(cut.plane, k.kx, k.ky, k.kz) *
            even_transfer(a.group, a.ctfs[cut.image], k, phases.even) *
            phasor(phases.odd + cut.origin_x * k.kx + cut.origin_y * k.ky);
  }
  a.spectra[std::ptrdiff_t{blockIdx.y} * a.index.plane.size() + offset] = from.carry(value);
}

}  // namespace frazil::cuda
