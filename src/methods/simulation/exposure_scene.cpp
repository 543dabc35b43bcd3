#include "methods/simulation/exposure_scene.hpp"

#include <algorithm>
#include <array>

namespace frazil {
namespace {

// Each part of a scene has its own stream, so that a flag changes only what it names.
enum SceneStream : std::uint8_t {
  kOpticsStream = 32,
  kTiltStream,
  kDirtStream,
  kPlaceStream,
  kMotionStream,
  kOwnStream
};

Vec2 random_direction(Random& random) {
  const double angle = random.uniform(0, 2 * kPi);
  return {std::cos(angle), std::sin(angle)};
}

Vec2 random_position(Vec2 extent, double inset, Random& random) {
  return {random.uniform(inset, extent.x - inset), random.uniform(inset, extent.y - inset)};
}

/// The rim of a hole cuts off a side or a corner, and clumps of crystals lie anywhere.
void contaminate(ExposureScene& scene, Vec2 extent, Random& random) {
  constexpr double kHoleRadius = 6000, kAreaPerClump = 2000 * 2000;
  const Vec2 outwards = random_direction(random);
  const double reach = (std::abs(outwards.x) * extent.x + std::abs(outwards.y) * extent.y) / 2;
  const double radius = std::max(kHoleRadius, 3 * reach), rim = reach * random.uniform(0.5, 0.7);
  scene.hole = {scene.centre - (radius - rim) * outwards, radius};
  const double largest = std::min(220.0, std::min(extent.x, extent.y) / 10);
  for (int clump = 0; clump < 1 + extent.x * extent.y / kAreaPerClump; ++clump) {
    SceneDisc crystal{random_position(extent, 0, random), largest * random.uniform(0.3, 1)};
    for (std::uint64_t rest = 1 + random.below(4); rest > 0; --rest) {
      scene.crystals.push_back(crystal);
      crystal = {crystal.centre + crystal.radius * random_direction(random),
                 crystal.radius * random.uniform(0.5, 0.9)};
    }
  }
}

bool is_clear(const ExposureScene& scene, Vec2 position, double radius) {
  if (scene.hole && norm(position - scene.hole->centre) > scene.hole->radius - radius) return false;
  return std::ranges::none_of(scene.crystals, [&](const SceneDisc& crystal) {
    return norm(position - crystal.centre) < crystal.radius + radius;
  });
}

/// Drops discs at random and keeps those that touch nothing, which jams at about half of the area.
std::vector<Vec2> scatter(const ExposureScene& scene, Vec2 extent, double diameter, std::size_t wanted,
                          Random& random) {
  constexpr int kMissesInARow = 2000;
  std::vector<Vec2> places;
  if (std::min(extent.x, extent.y) < diameter) return places;
  const auto cell = [&](double position) { return static_cast<int>(position / diameter) + 1; };
  const int columns = cell(extent.x) + 2;
  std::vector<std::vector<Vec2>> cells(std::size_t(columns) * (cell(extent.y) + 2));
  for (int misses = 0; places.size() < wanted && misses < kMissesInARow; ++misses) {
    const Vec2 place = random_position(extent, diameter / 2, random);
    const int home = cell(place.y) * columns + cell(place.x);
    bool fits = is_clear(scene, place, diameter / 2);
    for (int i = 0; fits && i < 9; ++i) {
      fits = std::ranges::none_of(cells[home + (i / 3 - 1) * columns + i % 3 - 1],
                                  [&](Vec2 other) { return norm(other - place) < diameter; });
    }
    if (!fits) continue;
    cells[home].push_back(place);
    places.push_back(place);
    misses = 0;
  }
  return places;
}

/// The part of a movement that is over at a dose; both in e/Å².
double relaxed(double dose, double scale) {
  return 1 - std::exp(-dose / scale);
}

/// Sized on a real movie of 30 e/Å². Its frames drift by 14 Å, 1.1 Å at a step of 1.3 e/Å² at first and 0.4 Å
/// at last, and scatter by 0.11 Å about a smooth path. Its patches part by 1.4 Å RMS in the first 10 e/Å² and
/// by 1.9 Å in all. No term is a polynomial, in space or in time.
MotionField draw_motion(const ExposureSettings& settings, Random& random) {
  constexpr double kDrift = 26, kDriftDose = 40, kJolt = 1.5, kJoltDose = 2.5, kJitter = 0.11;
  constexpr double kDome = 5.5, kDomeDose = 5, kDomeWidth = 0.6, kCreep = 1.5, kCreepDose = 40;
  constexpr int kNodes = 9;
  struct Wave {
    Vec2 amplitude, frequency;
    double phase = 0;
  };
  const Vec2 drift = kDrift * random.uniform(0.7, 1.3) * random_direction(random);
  const Vec2 jolt = (kJolt / kDrift) * drift + kJolt * random_direction(random);
  const Vec2 apex = random_position({1, 1}, 0.25, random);
  const double dome = kDome * random.uniform(0.7, 1.3);
  std::array<Wave, 3> waves;
  for (Wave& wave : waves) {
    wave = {kCreep * random_direction(random), random.uniform(0.3, 0.7) * random_direction(random),
            random.uniform()};
  }
  std::vector<Vec2> jitter(settings.frames);
  for (Vec2& shift : jitter) shift = kJitter * random.normal_pair();

  const auto displacement = [&](int frame, Vec2 position) {
    const double dose = (frame + 0.5) * settings.dose / settings.frames;
    const Vec2 outwards = position - apex;
    const double bulge = dome * std::exp(-dot(outwards, outwards) / (2 * square(kDomeWidth)));
    Vec2 sum = jitter[frame] + relaxed(dose, kDriftDose) * drift + relaxed(dose, kJoltDose) * jolt +
               relaxed(dose, kDomeDose) * bulge * outwards;
    for (const Wave& wave : waves) {
      const double swing = std::sin(2 * kPi * (dot(wave.frequency, position) + wave.phase));
      sum = sum + relaxed(dose, kCreepDose) * swing * wave.amplitude;
    }
    return sum;
  };
  return MotionField(settings.frames, kNodes, kNodes, displacement).anchored();
}

}  // namespace

Ctf ExposureScene::ctf_at(Vec2 position) const {
  const auto height = static_cast<float>(dot(defocus_slope, position - centre));
  Ctf local = ctf;
  local.defocus_u += height;
  local.defocus_v += height;
  return local;
}

Vec2 ExposureScene::own_motion_at(Vec2 position, double dose, double total) const {
  constexpr double kEarlyDose = 6;
  const auto distance = [&](const PlacedParticle& placed) {
    const Vec2 apart = placed.place - position;
    return dot(apart, apart);
  };
  const auto nearest = std::ranges::min_element(particles, {}, distance);
  if (nearest == particles.end()) return {};
  return relaxed(dose, kEarlyDose) * nearest->early + dose / total * nearest->late;
}

int standard_particle_count(const ExposureSettings& settings, double diameter) {
  constexpr double kCovered = 0.35;
  const Vec2 room = settings.extent() - Vec2{diameter, diameter};
  if (std::min(room.x, room.y) < 0) return 0;
  return static_cast<int>(std::ceil(kCovered * room.x * room.y / (kPi * square(diameter / 2))));
}

ExposureScene draw_exposure_scene(const ExposureSettings& settings, double diameter, std::size_t index) {
  const SimulationSettings& common = settings.common;
  const auto stream = [&](SceneStream part) { return Random({common.seed, part, index}); };
  ExposureScene scene;
  Random random = stream(kOpticsStream);
  scene.uid = random.bits();
  scene.ctf = draw_simulated_ctf(common, random);
  scene.ctf.phase_shift = static_cast<float>(settings.phase_shift);
  scene.centre = 0.5 * settings.extent();
  random = Random({common.seed, kTiltStream});  // The stage has one axis.
  scene.defocus_slope = std::tan(radians(settings.tilt)) * random_direction(random);

  // Evenly through the set, from the first image on, so that a small set has its share too.
  const auto dirty_among = [&](std::size_t images) {
    return std::ceil(settings.contamination * static_cast<double>(images) - 1e-9);
  };
  random = stream(kDirtStream);
  if (dirty_among(index + 1) > dirty_among(index)) contaminate(scene, settings.extent(), random);

  random = stream(kPlaceStream);
  for (const Vec2 place : scatter(scene, settings.extent(), diameter, settings.particles, random)) {
    const Vec2 pixel{std::round(place.x / common.pixel_size), std::round(place.y / common.pixel_size)};
    Particle particle{.uid = random.bits(),
                      .half = static_cast<int>((index + scene.particles.size()) % 2),
                      .ctf = scene.ctf_at(place),
                      .pose = {random.rotation(), common.pixel_size * pixel - place}};
    particle.ctf.scale = static_cast<float>(1 + common.contrast_range * random.uniform(-1, 1));
    prefer_simulated_view(common, random, particle.pose.rotation);
    Random own({kOwnStream, particle.uid});
    const double spread = settings.particle_motion * std::sqrt(0.5);
    scene.particles.push_back(
        {pixel, particle, place, spread * own.normal_pair(), spread * own.normal_pair()});
  }
  random = stream(kMotionStream);
  if (settings.frames > 0) scene.motion = draw_motion(settings, random);
  return scene;
}

}  // namespace frazil
