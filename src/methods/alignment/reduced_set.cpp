#include "methods/alignment/reduced_set.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

int reduced_box(const OpticsGroup& optics, double frequency) {
  return std::min(optics.box,
                  fast_fft_size(static_cast<int>(2 * frequency * optics.box * optics.pixel_size) + 4));
}

}  // namespace

ReducedSet::ReducedSet(const Workbench& bench, const ParticleSet& whole, std::span<const std::size_t> chosen,
                       double frequency)
    : set_{whole.optics, {}}, images_(chosen.size()) {
  for (OpticsGroup& optics : set_.optics) {
    const int box = reduced_box(optics, frequency);
    optics.pixel_size *= 1.0 * optics.box / box;
    optics.box = box;
  }
  for (const std::size_t i : chosen) set_.particles.push_back(whole.particles[i]);
  parallel_for(chosen.size(), [&](std::size_t i) {
    const int group = set_.particles[i].group, box = set_.optics[group].box;
    Volume image(Shape::square(whole.optics[group].box), whole.optics[group].pixel_size);
    bench.images.read(chosen[i], image.section(0));
    images_[i] = box == image.box() ? std::move(image) : fourier_resize(image, box);
  });
}

void ReducedSet::read(std::size_t index, std::span<float> pixels) const {
  std::ranges::copy(images_[index], pixels.begin());
}

std::uint64_t ReducedSet::bytes(const ParticleSet& whole, std::size_t count, double frequency) {
  int box = 0;
  for (const OpticsGroup& optics : whole.optics) box = std::max(box, reduced_box(optics, frequency));
  return count * Shape::square(box).size() * sizeof(float);
}

}  // namespace frazil
