#include "methods/simulation/particle_simulation.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/error.hpp"
#include "methods/maps/mask.hpp"
#include "methods/simulation/builtin_specimens.hpp"

namespace frazil {
namespace {

/// Keys that keep the random streams apart.
enum Stream : std::uint8_t {
  kTruthStream = 101,
  kImageStream,
  kHalfStream,
  kJunkStream,
  kCalibrationStream,
  kMicelleStream,
  kSwingStream,
  kDefocusStream,
  kOccupancyStream
};

OpticsGroup make_optics(const SimulationSettings& settings, int group) {
  constexpr double kPixelStep = 0.07;
  constexpr int kBoxStep = 8;
  const double other_voltage = settings.voltage_kv == 200 ? 300 : 200;
  OpticsGroup optics;
  optics.name = "opticsGroup" + std::to_string(group + 1);
  optics.voltage_kv = group % 2 == 0 ? settings.voltage_kv : other_voltage;
  optics.spherical_aberration_mm = settings.spherical_aberration_mm;
  optics.amplitude_contrast = settings.amplitude_contrast;
  optics.pixel_size = settings.pixel_size * (1 + kPixelStep * group);
  optics.box = settings.box + kBoxStep * (group / 2);
  return optics;
}

std::vector<ImageContent> shuffled_contents(const SimulationSettings& settings) {
  constexpr std::array kJunk{ImageContent::kIce, ImageContent::kAggregate, ImageContent::kContaminant};
  if (settings.snr == 0) return std::vector(settings.count, ImageContent::kIce);
  std::vector<ImageContent> contents(settings.count, ImageContent::kParticle);
  const auto junk =
      static_cast<std::size_t>(std::llround(settings.junk * static_cast<double>(settings.count)));
  for (std::size_t i = 0; i < junk; ++i) contents[i] = kJunk[i % kJunk.size()];
  Random random({settings.seed, kJunkStream});
  for (std::size_t i = contents.size(); i > 1; --i) std::swap(contents[i - 1], contents[random.below(i)]);
  return contents;
}

/// The corners and edges, outside the circle that extraction usually normalises by.
Volume background_weights(const OpticsGroup& optics) {
  constexpr double kParticleShare = 0.75;
  Volume weights = spherical_mask(Shape::square(optics.box), 1, kParticleShare * optics.box, 0);
  const auto outside = static_cast<float>(std::ranges::count(weights, 0.F));
  for (float& weight : weights) weight = (1 - weight) / outside;
  return weights;
}

double variance_of(const Volume& image) {
  const auto count = static_cast<double>(image.size());
  const double mean = std::accumulate(image.begin(), image.end(), 0.0) / count;
  double sum = 0;
  for (const float value : image) sum += square(value - mean);
  return sum / count;
}

/// A random orientation, at a distance in Å from `pose` in a random direction.
Pose pose_beside(const Pose& pose, double distance, Random& random) {
  const double direction = random.uniform(0, 2 * kPi);
  return {random.rotation(), pose.origin + distance * Vec2{std::cos(direction), std::sin(direction)}};
}

}  // namespace

int standard_box(double diameter, double pixel_size) {
  constexpr int kSmallestBox = 32;
  constexpr double kDiameters = 1.9;  // Rounding up to a fast size adds about 5%.
  return fast_fft_size(std::max(kSmallestBox, static_cast<int>(kDiameters * diameter / pixel_size)));
}

Ctf draw_simulated_ctf(const SimulationSettings& settings, Random& random) {
  const double defocus = random.uniform(settings.min_defocus, settings.max_defocus);
  const double astigmatism = std::min(random.uniform(0, settings.astigmatism), defocus);
  return {.defocus_u = static_cast<float>(defocus + astigmatism / 2),
          .defocus_v = static_cast<float>(defocus - astigmatism / 2),
          .defocus_angle = static_cast<float>(random.uniform(0, 180))};
}

void prefer_simulated_view(const SimulationSettings& settings, Random& random, Mat3& rotation) {
  if (random.uniform() >= settings.preferred) return;
  const Vec2 lean = settings.preferred_spread * random.normal_pair();
  rotation = to_matrix({degrees(std::atan2(lean.y, lean.x)), norm(lean), random.uniform(-180, 180)});
}

ParticleSimulation::ParticleSimulation(Specimen specimen, const SimulationSettings& settings)
    : settings_(settings), specimen_(std::move(specimen)), contents_(shuffled_contents(settings)) {
  require(settings.optics_groups >= 1 && settings.count >= std::size_t(settings.optics_groups),
          "no empty group");
  if (settings_.box == 0) settings_.box = standard_box(specimen_.diameter, settings.pixel_size);
  if (settings.junk > 0) contaminant_ = contaminant_specimen(specimen_.diameter);
  const Imperfections& flaws = settings.imperfections;
  if (flaws.domain_share > 0) domain_.emplace(specimen_, flaws.domain_share);
  if (flaws.micelle) micelle_.emplace(specimen_);
  for (int group = 0; group < settings.optics_groups; ++group) {
    OpticsGroup& optics = truth_.optics.emplace_back(make_optics(settings_, group));
    optics.beam_tilt_mrad = flaws.beam_tilt_mrad;
    optics.odd_zernike = flaws.odd_zernike;
    optics.even_zernike = flaws.even_zernike;
    optics.magnification = flaws.magnification;
    groups_.push_back(
        {Microscope(optics, flaws.curved ? specimen_.reach() : 0), background_weights(optics), {}, {}});
    calibrate(group, ImageContent::kParticle, groups_.back().specimen);
    if (settings.junk > 0) calibrate(group, ImageContent::kContaminant, groups_.back().contaminant);
  }
  truth_.particles.reserve(settings.count);
  for (std::size_t index = 0; index < settings.count; ++index) {
    Random random({settings.seed, kTruthStream, index});
    Particle particle = draw_particle(random, static_cast<int>(index * groups_.size() / settings.count));
    // Each pair is split at random, which keeps the halves equal in every group.
    particle.half = static_cast<int>((Random({settings.seed, kHalfStream, index / 2}).bits() + index) % 2);
    truth_.particles.push_back(particle);
  }
}

Particle ParticleSimulation::draw_particle(Random& random, int group) const {
  Particle particle;
  particle.uid = random.bits();
  particle.group = group;
  particle.ctf = draw_simulated_ctf(settings_, random);
  particle.ctf.scale = static_cast<float>(1 + settings_.contrast_range * random.uniform(-1, 1));
  particle.pose = {random.rotation(), settings_.shift * random.normal_pair()};
  prefer_simulated_view(settings_, random, particle.pose.rotation);
  return particle;
}

// The noise has one level for the whole group, as in real data, so the signal's mean variance is needed
// first. The trial images do not depend on the seed or the count, so neither does the truth map.
void ParticleSimulation::calibrate(int group, ImageContent content, Response& response) const {
  constexpr std::size_t kTrials = 128;
  const Specimen& shown = content == ImageContent::kContaminant ? contaminant_ : specimen_;
  response.table = groups_[group].microscope.response(shown, settings_.bfactor);
  std::vector<double> variances(kTrials);
  parallel_for(kTrials, [&](std::size_t trial) {
    Random random({kCalibrationStream, trial});
    Particle particle = draw_particle(random, group);
    particle.ctf.scale = 1;  // Its effect is known, so it need not add to the scatter.
    variances[trial] = variance_of(render(particle, content, response, 0, random));
  });
  const double mean_square_scale = 1 + square(settings_.contrast_range) / 3;
  const double variance =
      mean_square_scale * std::accumulate(variances.begin(), variances.end(), 0.0) / kTrials;
  if (!(variance > 0)) {
    throw InputError("the specimen", "it leaves no trace in the images",
                     "Use a larger box, a smaller B-factor or a defocus other than 0.");
  }
  // Pure noise still comes with a map, which is the bait in a test for overfitting.
  const double snr = settings_.snr > 0 ? settings_.snr : SimulationSettings().snr;
  response.gain = std::sqrt(snr / (1 + snr) / variance);
}

Volume ParticleSimulation::render(const Particle& particle, ImageContent content, const Response& response,
                                  double noise_variance, Random& random) const {
  std::vector<Subject> subjects;
  const Specimen& shown = content == ImageContent::kContaminant ? contaminant_ : specimen_;
  Specimen belt;
  if (content == ImageContent::kAggregate) {
    const std::uint64_t copies = 3 + random.below(3);
    for (std::uint64_t copy = 0; copy < copies; ++copy) {
      const double distance = specimen_.diameter * random.uniform(0.2, 0.6);
      subjects.push_back({&specimen_, pose_beside(particle.pose, distance, random), response.gain});
    }
  } else if (content != ImageContent::kIce) {
    const bool swings = domain_ && content == ImageContent::kParticle;
    subjects.push_back({swings ? &domain_->rest() : &shown, particle.pose, response.gain});
    if (swings && has_domain(particle))
      subjects.push_back({&domain_->moving(), domain_->swung(particle.pose, swing(particle)), response.gain});
    // In a tight box it stands further out, since two particles cannot overlap.
    const double distance = std::max(settings_.box * settings_.pixel_size / 2, 0.9 * shown.diameter);
    const Pose beside = pose_beside(particle.pose, distance, random);
    if (settings_.neighbour) subjects.push_back({&shown, beside, response.gain});
    if (micelle_ && content == ImageContent::kParticle) {
      Random own({kMicelleStream, particle.uid});
      belt = micelle_->draw(own);
      subjects.push_back({&belt, particle.pose, response.gain});
      if (settings_.neighbour) subjects.push_back({&belt, beside, response.gain});
    }
  }
  return groups_[particle.group].microscope.expose(subjects, response.table, particle.ctf, noise_variance,
                                                   random);
}

double ParticleSimulation::swing(const Particle& particle) const {
  const Imperfections& flaws = settings_.imperfections;
  Random random({kSwingStream, particle.uid});
  if (flaws.states < 2) return std::sqrt(3.0) * flaws.swing * random.uniform(-1, 1);
  const double state = static_cast<double>(random.below(flaws.states)) - (flaws.states - 1) / 2.0;
  return flaws.swing * state * std::sqrt(12 / (square(flaws.states) - 1.0));
}

bool ParticleSimulation::has_domain(const Particle& particle) const {
  return Random({kOccupancyStream, particle.uid}).uniform() < settings_.imperfections.occupancy;
}

ParticleSet ParticleSimulation::nominal() const {
  ParticleSet set = truth_;
  const Mat2& m = settings_.imperfections.magnification;
  for (Particle& particle : set.particles) {
    // The Thon rings are stretched with the image, and pass for astigmatism.
    if (m.xx != 1 || m.xy != 0) particle.ctf = stretched(particle.ctf, inverse(m));
    const double error =
        settings_.imperfections.defocus_error * Random({kDefocusStream, particle.uid}).normal();
    particle.ctf = defocused(particle.ctf, error);
  }
  for (int group = 0; group < std::ssize(set.optics); ++group)
    set.optics[group] = make_optics(settings_, group);
  return set;
}

void ParticleSimulation::read(std::size_t index, std::span<float> pixels) const {
  const Particle& particle = truth_.particles[index];
  const Group& group = groups_[particle.group];
  require(pixels.size() == group.background.size(), "room for one image");
  const ImageContent content = contents_[index];
  Random random({settings_.seed, kImageStream, index});
  const Volume image =
      render(particle, content, content == ImageContent::kContaminant ? group.contaminant : group.specimen,
             settings_.noise ? 1 / (1 + settings_.snr) : 0, random);
  const float level = std::inner_product(image.begin(), image.end(), group.background.begin(), 0.F);
  std::ranges::transform(image, pixels.begin(), [&](float value) { return value - level; });
}

Volume ParticleSimulation::truth_map(const Specimen& part) const {
  Volume map = draw_map(part, settings_.box, settings_.pixel_size, settings_.bfactor);
  const auto gain = static_cast<float>(groups_.front().specimen.gain);
  for (float& value : map) value *= gain;
  return map;
}

}  // namespace frazil
