#include "methods/simulation/exposure_simulation.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/radiation_damage.hpp"

namespace frazil {
namespace {

enum ExposureStream : std::uint8_t { kCameraStream = 48, kIceStream, kCountStream };

constexpr int kStages = 8;
constexpr int kStepsPerCycle = 4096;  // of the table of mixes, for one cycle a pixel
constexpr int kFrequencySteps = kStepsPerCycle * 3 / 4;
constexpr float kHotSensitivity = 6;

Shape field_around(const ExposureSettings& settings) {
  const int margin =
      WarpedBlend::kMargin + static_cast<int>(kLongestSimulatedMotion / settings.common.pixel_size) + 1;
  return {fast_fft_size(settings.width + 2 * margin), fast_fft_size(settings.height + 2 * margin), 1};
}

/// Closer together at first, where the finest detail fades.
std::vector<double> stage_doses(const ExposureSettings& settings) {
  if (settings.frames == 0) return {0};
  std::vector<double> doses(kStages);
  for (int i = 0; i < kStages; ++i) doses[i] = settings.dose * std::pow(i / (kStages - 1.0), 1.4);
  return doses;
}

/// The power of the scattering of 400 Å of water, in Å² per Å²: a plateau, and a broad ring near 3.7 Å.
double ice_power(double k) {
  constexpr double kMolecules = 400 * 0.031, kFactor = 3, kBfactor = 35;
  const double structure = 0.05 + 0.55 * std::exp(-square((k - 1 / 3.6) / 0.045));
  return kMolecules * square(kFactor) * structure * std::exp(-kBfactor * k * k / 2);
}

/// The dose after which the ice's structure keeps a correlation of 1/e, as the beam pushes its molecules on a
/// random walk.
double ice_memory(double k) {
  constexpr double kWalk = 0.38;  // Å² along an axis, for each e/Å²
  return 1 / (2 * square(kPi * k) * kWalk);
}

/// The root of a counting camera's quantum efficiency, which is 0.8 at zero and 0.35 at Nyquist.
double camera_transfer(double cycles_per_pixel) {
  return 0.9 * std::exp(-1.65 * square(cycles_per_pixel));
}

/// Of variance 1 in each part. The transform makes the image Gaussian, so the shape matters little.
Complex rough_normal(Random& random) {
  const std::uint64_t bits = random.bits();
  const auto part = [](std::uint64_t two) {
    return static_cast<float>(static_cast<int>(two & 0xffffU) - static_cast<int>(two >> 16U & 0xffffU));
  };
  constexpr float kScale = 2.4494897F / 65536;  // √6, for a triangular distribution
  return {kScale * part(bits), kScale * part(bits >> 32U)};
}

int wrapped(int index, int length) {
  return (index % length + length) % length;
}

}  // namespace

ExposureSimulation::ExposureSimulation(Specimen specimen, const ExposureSettings& settings)
    : settings_(settings),
      field_(field_around(settings)),
      painter_(std::move(specimen), settings, field_),
      sampler_(settings.electrons_per_pixel()),
      doses_(stage_doses(settings)) {
  optics_.name = "opticsGroup1";
  optics_.voltage_kv = settings.common.voltage_kv;
  optics_.spherical_aberration_mm = settings.common.spherical_aberration_mm;
  optics_.amplitude_contrast = settings.common.amplitude_contrast;
  optics_.pixel_size = settings.common.pixel_size;
  optics_.box = settings.common.box;
  tabulate_mixes();
  if (settings.frames > 0) make_camera();
}

std::size_t ExposureSimulation::memory_bytes(const ExposureSettings& settings, int threads) {
  const std::size_t stages = stage_doses(settings).size();
  // Each transform in progress has its result, its working space and, with a tilt, a second image.
  const std::size_t fields = stages + 3 * std::min<std::size_t>(stages, threads) + 2;
  return fields * sizeof(float) * field_around(settings).size();
}

ExposureScene ExposureSimulation::scene(std::size_t index) const {
  return draw_exposure_scene(settings_, specimen().diameter, index);
}

// No flip or turn leaves the pattern as it was, so that a gain's orientation can be told from the frames.
void ExposureSimulation::make_camera() {
  constexpr double kPixelSpread = 0.03, kColumnSpread = 0.015, kRowSpread = 0.007, kSlope = 0.04;
  constexpr std::size_t kPixelsPerHot = 210000, kPixelsPerDead = 100000;  // The first is a real camera's.
  Random random({settings_.common.seed, kCameraStream});
  const int nx = settings_.width, ny = settings_.height;
  sensitivity_ = Array<float>(settings_.shape());
  std::vector<double> columns(nx);
  for (int x = 0; x < nx; ++x) columns[x] = kColumnSpread * random.normal() + kSlope * (x - nx / 2.0) / nx;
  for (int y = 0; y < ny; ++y) {
    const double row = 1 + kRowSpread * random.normal();
    for (int x = 0; x < nx; ++x) {
      sensitivity_(x, y) = static_cast<float>(row + columns[x] + kPixelSpread * rough_normal(random).real());
    }
  }
  const std::size_t pixels = sensitivity_.size();
  for (std::size_t i = 0; i < 3 + pixels / kPixelsPerDead; ++i) sensitivity_[random.below(pixels)] = 0;
  while (hot_pixels_.size() < 3 + pixels / kPixelsPerHot) {
    const auto x = static_cast<int>(random.below(nx)), y = static_cast<int>(random.below(ny));
    if (sensitivity_(x, y) == 0 || sensitivity_(x, y) > 2) continue;
    sensitivity_(x, y) = kHotSensitivity * static_cast<float>(random.uniform(0.5, 2));
    hot_pixels_.push_back({1.0 * x, 1.0 * y});
  }
}

Volume ExposureSimulation::gain() const {
  Volume gain(sensitivity_.shape(), optics_.pixel_size);
  std::ranges::transform(sensitivity_, gain.begin(), [](float value) { return value > 0 ? 1 / value : 0; });
  for (const Vec2 hot : hot_pixels_) gain(static_cast<int>(hot.x), static_cast<int>(hot.y)) = 1;
  return gain;
}

void ExposureSimulation::tabulate_mixes() {
  const double pixel_size = optics_.pixel_size, dose = settings_.dose;
  const double ice_scale = phase_per_scattering(optics_.voltage_kv) / pixel_size *
                           std::sqrt(static_cast<double>(field_.size()) / 2);
  for (int step = 0; step < kFrequencySteps; ++step) {
    const double cycles = (step + 0.5) / kStepsPerCycle, k = cycles / pixel_size;
    const double contrast = -2 * settings_.electrons_per_pixel() * camera_transfer(cycles);
    const double critical = critical_dose(k, optics_.voltage_kv), memory = ice_memory(k);
    const double ice = contrast * ice_scale * std::sqrt(ice_power(k));
    const auto add = [&](double specimen, double kept, double power) {
      mixes_.push_back({static_cast<float>(contrast * specimen), static_cast<float>(kept),
                        static_cast<float>(ice * std::sqrt(power))});
    };
    if (settings_.frames == 0) {
      // The ideal dose weighting, scaled to leave the noise white. In effect it uses the first `useful` e/Å².
      const double useful = 4 * critical * std::tanh(dose / (4 * critical)), lives = useful / memory;
      add(std::sqrt(-std::expm1(-dose / critical) * critical / dose), 0,
          useful / dose * 2 * (lives + std::expm1(-lives)) / square(lives));
      continue;
    }
    // Stages cannot follow ice that changes faster than they do. It is weakened to give the sum its due.
    const double half_lives = dose / (kStages - 1) / (2 * memory), power = std::tanh(half_lives) / half_lives;
    for (int i = 0; i < kStages; ++i) {
      const double kept = i == 0 ? 0 : std::exp((doses_[i - 1] - doses_[i]) / memory);
      add(std::exp(-doses_[i] / (2 * critical)), kept, power * (1 - square(kept)));
    }
  }
}

std::vector<Spectrum> ExposureSimulation::damage(const Spectrum& specimen, std::uint64_t seed) const {
  std::vector<Spectrum> stages;
  while (stages.size() < doses_.size()) stages.emplace_back(field_, optics_.pixel_size);
  parallel_for(field_.ny, [&](std::size_t row) {
    const auto y = static_cast<int>(row);
    Random random({seed, kIceStream, row});
    const double ky = 1.0 * frequency_at(y, field_.ny) / field_.ny;
    for (int x = 0; x <= field_.nx / 2; ++x) {
      const auto step = static_cast<std::size_t>(kStepsPerCycle * norm(Vec2{1.0 * x / field_.nx, ky}));
      const Mix* mix = &mixes_[step * stages.size()];
      Complex ice;
      for (Spectrum& stage : stages) {
        ice = mix->kept_ice * ice + mix->new_ice * rough_normal(random);
        stage(x, y) = mix->specimen * specimen(x, y) + ice;
        ++mix;
      }
    }
  });
  return stages;
}

void ExposureSimulation::apply_ctf(const Ctf& ctf, std::span<Spectrum> spectra) const {
  constexpr double kCutOn = 300;  // Å; a phase plate shifts coarser detail together with the direct beam
  const Shape shape = spectra.front().real_shape;
  DefocusPhase defocus = defocus_phase(optics_, ctf);
  const double plate = std::exchange(defocus.constant, even_phase(optics_, {}));
  const double spherical = even_phase(optics_, {1, 0}) - defocus.constant;
  parallel_for(shape.ny, [&](std::size_t row) {
    const auto y = static_cast<int>(row);
    const double ky = frequency_at(y, shape.ny) / (shape.ny * optics_.pixel_size);
    const double step = 1 / (shape.nx * optics_.pixel_size);
    std::vector<float> transfer(shape.nx / 2 + 1);
    for (int x = 0; x < std::ssize(transfer); ++x) {
      const Vec2 k{x * step, ky};
      const double k2 = dot(k, k), shift = plate == 0 ? 0 : -plate * std::expm1(-k2 * square(kCutOn));
      transfer[x] = std::sin(static_cast<float>(defocus.at(k) + spherical * square(k2) + shift));
    }
    for (Spectrum& spectrum : spectra) {
      std::transform(transfer.begin(), transfer.end(), spectrum.row(y), spectrum.row(y), std::multiplies());
    }
  });
}

// Each tile has the defocus of its centre, and is filtered with enough of its surroundings for the fringes.
Volume ExposureSimulation::apply_tilted_ctf(const ExposureScene& scene, const Volume& phase) const {
  constexpr double kDefocusStep = 150, kSmallestTile = 160, kFinest = 3;  // Å
  const double pixel_size = optics_.pixel_size, slope = norm(scene.defocus_slope);
  const double spread = electron_wavelength(optics_.voltage_kv) / std::max(kFinest, 2 * pixel_size) *
                        (scene.ctf.defocus_u + slope * norm(scene.centre));
  const int longest = std::max(field_.nx, field_.ny);
  const int margin = std::min(static_cast<int>(spread / pixel_size) + 8, longest / 4);
  const double side = std::min(std::max(kDefocusStep / slope, kSmallestTile) / pixel_size, longest / 2.0);
  const int box = fast_fft_size(static_cast<int>(side) + 2 * margin), core = box - 2 * margin;
  const int columns = (field_.nx + core - 1) / core, rows = (field_.ny + core - 1) / core;
  Volume image(field_, pixel_size);
  parallel_for(std::size_t(columns) * rows, [&](std::size_t index) {
    const int left = static_cast<int>(index) % columns * core,
              bottom = static_cast<int>(index) / columns * core;
    Volume tile(Shape::square(box), pixel_size);
    for (int y = 0; y < box; ++y) {
      const float* row = phase.row(wrapped(bottom - margin + y, field_.ny));
      for (int x = 0, from = wrapped(left - margin, field_.nx); x < box; ++x) {
        tile(x, y) = row[from];
        if (++from == field_.nx) from = 0;
      }
    }
    const Vec2 offset{left + (core - field_.nx) / 2.0, bottom + (core - field_.ny) / 2.0};
    Spectrum spectrum = fft(tile);
    apply_ctf(scene.ctf_at(scene.centre + pixel_size * offset), {&spectrum, 1});
    tile = inverse_fft(std::move(spectrum));
    for (int y = 0; y < std::min(core, field_.ny - bottom); ++y) {
      std::copy_n(&tile(margin, margin + y), std::min(core, field_.nx - left), &image(left, bottom + y));
    }
  });
  return image;
}

StagedExposure ExposureSimulation::stage(std::size_t index) const {
  StagedExposure exposure{scene(index), std::vector<Volume>(doses_.size())};
  Spectrum specimen = fft(painter_.paint(exposure.scene));
  std::vector<Spectrum> spectra = damage(specimen, exposure.scene.uid);
  specimen = {};
  const bool is_tilted = settings_.tilt != 0;
  if (!is_tilted) apply_ctf(exposure.scene.ctf, spectra);
  parallel_for(spectra.size(), [&](std::size_t i) {
    Volume image = inverse_fft(std::move(spectra[i]));
    if (is_tilted) image = apply_tilted_ctf(exposure.scene, image);
    const auto beam = static_cast<float>(settings_.electrons_per_pixel());
    for (float& value : image) value += beam;
    exposure.stages[i] = std::move(image);
  });
  return exposure;
}

void ExposureSimulation::count_frame(const StagedExposure& exposure, int frame,
                                     Array<std::uint16_t>& counts) const {
  const int left = field_.nx / 2 - settings_.width / 2, bottom = field_.ny / 2 - settings_.height / 2;
  const Vec2 corner{1.0 * left, 1.0 * bottom};
  const std::uint64_t seed = Random({exposure.scene.uid, kCountStream, std::uint64_t(frame)}).bits();
  if (settings_.frames == 0) {
    const Volume& image = exposure.stages.front();
    count_electrons({image, image, 0, [&](Vec2 pixel) { return corner + pixel; }}, {}, sampler_, seed,
                    counts);
    return;
  }
  const auto shift_at = [&](Vec2 pixel) {
    const Vec2 position{pixel.x / settings_.width, pixel.y / settings_.height};
    return (1 / optics_.pixel_size) * exposure.scene.motion.displacement(frame, position);
  };
  // The motion is a function of where a point started, which one step of iteration finds closely enough.
  const double dose = (frame + 0.5) * settings_.dose / settings_.frames;
  const auto source = [&](Vec2 pixel) {
    const Vec2 start = pixel - shift_at(pixel - shift_at(pixel));
    if (settings_.particle_motion == 0) return corner + start;
    const Vec2 own = exposure.scene.own_motion_at(optics_.pixel_size * start, dose, settings_.dose);
    return corner + start - (1 / optics_.pixel_size) * own;
  };
  const auto next = static_cast<std::size_t>(std::ranges::upper_bound(doses_, dose) - doses_.begin());
  const auto share = static_cast<float>((dose - doses_[next - 1]) / (doses_[next] - doses_[next - 1]));
  count_electrons({exposure.stages[next - 1], exposure.stages[next], share, source}, sensitivity_, sampler_,
                  seed, counts);
}

}  // namespace frazil
