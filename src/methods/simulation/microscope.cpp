#include "methods/simulation/microscope.hpp"

#include "compute/fft.hpp"
#include "methods/maps/resample.hpp"

namespace frazil {
namespace {

/// Å on each side. At 2.4 µm and 300 kV, detail of 8 Å is displaced about this far.
constexpr double kFieldMargin = 60;

}  // namespace

double noise_colour(double k2) {
  constexpr double kExcess = 4, kKnee = 30;  // Å; chosen to follow the background of real particle images
  return 1 + kExcess / (1 + square(kKnee) * k2);
}

template <class Function>
Array<float> Microscope::tabulate(Function of_frequency) const {
  Array<float> table({field_ / 2 + 1, field_, 1});
  const double step = 1 / (field_ * optics_.pixel_size);
  for (int y = 0; y < field_; ++y) {
    float* row = table.row(y);
    const double ky = frequency_at(y, field_) * step;
    for (int x = 0; x <= field_ / 2; ++x) row[x] = static_cast<float>(of_frequency(Vec2{x * step, ky}));
  }
  return table;
}

Microscope::Microscope(OpticsGroup optics, double depth)
    : optics_(std::move(optics)),
      field_(fast_fft_size(optics_.box + static_cast<int>(2 * kFieldMargin / optics_.pixel_size))),
      even_phase_(tabulate([&](Vec2 k) { return even_phase(optics_, optics_.magnification * k); })),
      odd_phase_(tabulate([&](Vec2 k) { return odd_phase(optics_, optics_.magnification * k); })),
      noise_colour_(tabulate([](Vec2 k) { return noise_colour(dot(k, k)); })) {
  const double phase = kPi * electron_wavelength(optics_.voltage_kv) * depth / square(2 * optics_.pixel_size);
  const int layers = depth > 0 ? 3 + static_cast<int>(phase) : 1;
  for (int i = 0; i < layers; ++i) depths_.push_back(depth * std::cos(kPi * (i + 0.5) / layers));
}

Array<float> Microscope::response(const Specimen& specimen, double bfactor) const {
  return tabulate([&](Vec2 k) { return point_response(specimen, dot(k, k), optics_.pixel_size, bfactor); });
}

Spectrum Microscope::draw_layer(std::span<const Subject> subjects, std::size_t layer) const {
  Canvas canvas(field_, optics_.pixel_size);
  for (const auto& [specimen, pose, weight] : subjects) {
    const Pose magnified{transposed(in_plane(optics_.magnification)) * pose.rotation, pose.origin};
    if (depths_.size() == 1) {
      canvas.draw(*specimen, magnified, weight);
      continue;
    }
    Specimen shared = *specimen;
    for (Scatterer& point : shared.points) {
      const double depth = dot(pose.rotation.rows[2], point.position);
      for (std::size_t other = 0; other < depths_.size(); ++other) {
        if (other != layer) point.weight *= (depth - depths_[other]) / (depths_[layer] - depths_[other]);
      }
    }
    canvas.draw(shared, magnified, weight);
  }
  return canvas.transform();
}

Volume Microscope::expose(std::span<const Subject> subjects, const Array<float>& response, const Ctf& ctf,
                          double noise_variance, Random& random) const {
  Spectrum image(Shape::square(field_), optics_.pixel_size);
  Array<float> transfer;
  for (std::size_t layer = 0; layer < depths_.size(); ++layer) {
    const DefocusPhase defocus = defocus_phase(optics_, defocused(ctf, depths_[layer]));
    transfer = tabulate([&](Vec2 k) { return defocus.at(optics_.magnification * k); });
    const Spectrum drawing = draw_layer(subjects, layer);
    for (std::size_t i = 0; i < image.size(); ++i) {
      transfer[i] = std::sin(transfer[i] + even_phase_[i]);
      image[i] += drawing[i] * (ctf.scale * transfer[i] * response[i]);
    }
  }
  for (std::size_t i = 0; i < image.size(); ++i) {
    if (odd_phase_[i] != 0) image[i] *= std::polar(1.F, odd_phase_[i]);
  }
  if (noise_variance > 0) add_noise(image, transfer, noise_variance, random);
  return resize(inverse_fft(std::move(image)), optics_.box);
}

void Microscope::add_noise(Spectrum& image, const Array<float>& transfer, double variance,
                           Random& random) const {
  const int last = field_ / 2;
  double plain_power = 0, ice_power = 0;  // over the whole plane, of which the inner columns stand for two
  for (int y = 0; y < field_; ++y) {
    for (int x = 0; x <= last; ++x) {
      const float power = (x == 0 || x == last ? 1.F : 2.F) * noise_colour_(x, y);
      plain_power += power;
      ice_power += power * square(transfer(x, y));
    }
  }
  // The sum of the two kinds of noise is itself Gaussian, so one draw serves both. Each has a real and an
  // imaginary part, hence the half.
  const double total = variance * square(square(double{1} * field_)) / 2;
  const auto plain = static_cast<float>(total * (1 - kIceNoiseShare) / plain_power);
  const auto ice = static_cast<float>(ice_power > 0 ? total * kIceNoiseShare / ice_power : 0);
  for (int y = 0; y < field_; ++y) {
    for (int x = 0; x <= last; ++x) {
      const bool holds_its_mate = x == 0 || x == last;
      if (holds_its_mate && y > last) continue;
      const Vec2 normal = random.normal_pair();
      const float sigma = std::sqrt(noise_colour_(x, y) * (plain + ice * square(transfer(x, y))));
      const Complex noise = sigma * Complex(static_cast<float>(normal.x), static_cast<float>(normal.y));
      image(x, y) += noise;
      if (holds_its_mate) image(x, (field_ - y) % field_) += std::conj(noise);
    }
  }
}

}  // namespace frazil
