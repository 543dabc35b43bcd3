// What one simulated exposure shows and how it moves: the truth, without any pixels.
#pragma once

#include <optional>
#include <vector>

#include "core/motion_field.hpp"
#include "methods/simulation/particle_simulation.hpp"

namespace frazil {

/// The defaults are the standard simulation of movies, against which results are quoted: never ease them.
struct ExposureSettings {
  /// Of these, the box, noise, shifts, neighbour, junk and optics groups do not apply.
  SimulationSettings common{.count = 10, .pixel_size = 1.2, .bfactor = 80};
  int width = 2048, height = 2048;
  int frames = 40;           ///< 0 for a micrograph, which is the dose-weighted sum of still frames
  double dose = 50;          ///< e/Å² in all
  int particles = 0;         ///< in an image, as far as they fit
  double tilt = 0;           ///< degrees
  double phase_shift = 0;    ///< degrees
  double contamination = 0;  ///< the share of images with ice crystals and a carbon edge
  /// Å RMS along an axis, by which each particle has left the ice around it at the end of a movie.
  double particle_motion = 0;

  Shape shape() const { return {width, height, 1}; }
  /// In Å.
  Vec2 extent() const { return {width * common.pixel_size, height * common.pixel_size}; }
  /// In a pixel of one frame, or of the micrograph.
  double electrons_per_pixel() const { return dose * square(common.pixel_size) / std::max(frames, 1); }
};

/// Å. No point of a scene moves further along either axis.
inline constexpr double kLongestSimulatedMotion = 60;

/// Like every position in a scene, its centre is in Å from the first pixel of the first frame.
struct SceneDisc {
  Vec2 centre;
  double radius = 0;
};

struct PlacedParticle {
  Vec2 coordinate;    ///< the nearest pixel
  Particle particle;  ///< with the local CTF, and an origin that holds the rest of the position
  Vec2 place = {};
  Vec2 early = {}, late = {};  ///< Å: its own motion, of which one part is soon over and one goes on
};

struct ExposureScene {
  std::uint64_t uid = 0;  ///< also seeds its pixels
  Ctf ctf;                ///< at `centre`
  Vec2 centre;
  Vec2 defocus_slope;  ///< Å per Å
  std::vector<PlacedParticle> particles;
  std::optional<SceneDisc> hole;  ///< beyond which there is carbon
  std::vector<SceneDisc> crystals;
  MotionField motion;  ///< of a movie

  Ctf ctf_at(Vec2 position) const;
  /// What the particles' own motion adds to `motion` at a position, after `dose` of the movie's `total`.
  Vec2 own_motion_at(Vec2 position, double dose, double total) const;
};

/// The number of particles that cover about a third of an image.
int standard_particle_count(const ExposureSettings& settings, double diameter);

/// Depends only on the settings and the index. Particles of `diameter` Å are whole, and touch nothing.
ExposureScene draw_exposure_scene(const ExposureSettings& settings, double diameter, std::size_t index);

}  // namespace frazil
