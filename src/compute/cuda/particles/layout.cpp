#include "compute/cuda/particles/layout.hpp"

#include <algorithm>

namespace frazil::cuda {

GpuLayout::GpuLayout(Stream& stream, const SliceLayout& layout)
    : layout_(layout), plane_{layout.shells(), layout.shells() - 1} {
  std::vector<LayoutPixel> pixels(layout.size());
  std::vector<PixelPhases> phases(layout.size());
  std::vector<int> index(plane_.size(), -1);
  for (int i = 0; i < layout.shell_end.back(); ++i) {
    pixels[i] = {layout.kx[i], layout.ky[i], layout.kz[i], layout.column[i], layout.row[i]};
    phases[i] = {layout.even_turns[i], layout.odd_turns[i]};
    index[plane_.offset(layout.column[i], layout.row[i])] = i;
  }
  pixels_ = stream.upload(pixels);
  phases_ = stream.upload(phases);
  index_ = stream.upload(index);
  shell_end_ = stream.upload(layout.shell_end);
}

GroupCtf GpuLayout::group_ctf() const {
  const OpticsGroup& optics = layout_.optics;
  const auto [xx, xy, yx, yy] = optics.magnification;
  return {
      phases_.data(),
      {{static_cast<float>(xx), static_cast<float>(xy)}, {static_cast<float>(yx), static_cast<float>(yy)}},
      layout_.sheet.sideband,
      static_cast<float>(layout_.sheet.parting()),
      optics.phase_flipped,
      optics.ctf_premultiplied};
}

ImageCtf GpuLayout::image_ctf(const Ctf& ctf) const {
  const DefocusPhase phase = defocus_phase(layout_.optics, ctf);
  const auto turns = [](double radians) { return static_cast<float>(radians / (2 * kPi)); };
  return {turns(phase.xx), turns(phase.xy), turns(phase.yy), turns(phase.constant), ctf.bfactor, ctf.scale};
}

std::vector<float> GpuLayout::sum_shells(Stream& stream, Ptr<const float> values, int step,
                                         std::size_t rows) const {
  const auto sums = stream.allocate<float>(rows * layout_.shells());
  stream.launch_threads(SumShells{values, step, layout_.size(), shell_end_.data(), layout_.shells(),
                                  static_cast<std::ptrdiff_t>(sums.size()), sums.data()},
                        sums.size());
  return stream.download(sums);
}

std::vector<float> GpuLayout::shell_means(const float* sums) const {
  std::vector<float> means(layout_.shells());
  for (int shell = 0; shell < layout_.shells(); ++shell) {
    means[shell] =
        sums[shell] / static_cast<float>(std::max(1, layout_.shell_end[shell] - layout_.shell_begin(shell)));
  }
  return means;
}

}  // namespace frazil::cuda
