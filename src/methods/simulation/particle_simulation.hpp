#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/particles.hpp"
#include "methods/simulation/disorder.hpp"
#include "methods/simulation/microscope.hpp"
#include "methods/simulation/specimen.hpp"

namespace frazil {

/// What sets real particles apart from rigid ones in a perfect microscope.
struct Imperfections {
  bool micelle = false;
  double domain_share = 0;   ///< of the weight, in a LooseDomain
  double swing = 0;          ///< degrees RMS; the domain's angle is uniform
  int states = 0;            ///< if 2 or more, the angle takes only so many values, evenly spaced
  double occupancy = 1;      ///< the share of particles that have the domain
  double defocus_error = 0;  ///< Å RMS, in what a user is told
  Vec2 beam_tilt_mrad = {};
  std::vector<double> odd_zernike = {}, even_zernike = {};
  Mat2 magnification = {};
  bool curved = false;  ///< the Ewald sphere
};

/// The defaults are the standard simulation, against which results are quoted: never ease them.
struct SimulationSettings {
  std::size_t count = 3000;
  int box = 0;            ///< 0 for standard_box()
  double pixel_size = 2;  ///< Å
  /// The variance of the noise-free image, neighbour included, over that of the noise. 0 gives pure noise.
  double snr = 0.03;
  bool noise = true;                               ///< false leaves it out and changes nothing else
  bool neighbour = true;                           ///< a second particle at the edge of the box
  double bfactor = 220;                            ///< Å²
  double shift = 4;                                ///< Å, the standard deviation along each axis
  double contrast_range = 0.25;                    ///< scales are uniform within 1 ± this
  double min_defocus = 8000, max_defocus = 24000;  ///< Å
  double astigmatism = 600;                        ///< Å, the most that the two defoci differ
  double voltage_kv = 300, spherical_aberration_mm = 2.7, amplitude_contrast = 0.1;
  int optics_groups = 1;         ///< those after the first differ in voltage, pixel size or box
  double junk = 0;               ///< the share of images that show no single particle of the specimen
  double preferred = 0;          ///< the share of views that cluster about the z axis
  double preferred_spread = 15;  ///< degrees, the standard deviation of their tilt towards x and towards y
  std::uint64_t seed = 0;
  Imperfections imperfections = {};
};

enum class ImageContent : std::uint8_t { kParticle, kIce, kAggregate, kContaminant };

/// A size that transforms quickly, about twice the diameter.
int standard_box(double diameter, double pixel_size);

/// A defocus and an astigmatism within the settings' ranges.
Ctf draw_simulated_ctf(const SimulationSettings& settings, Random& random);

/// Replaces the settings' share of rotations by views from near the z axis.
void prefer_simulated_view(const SimulationSettings& settings, Random& random, Mat3& rotation);

/// Particle images that are drawn when they are read, each from the seed and its own index.
class ParticleSimulation : public ParticleSource {
 public:
  ParticleSimulation(Specimen specimen, const SimulationSettings& settings);

  /// True poses, and true scales in Ctf::scale. Each optics group's particles are consecutive.
  const ParticleSet& truth() const { return truth_; }
  /// The same, but with the optics and defoci that CTF estimation would give.
  ParticleSet nominal() const;
  const std::optional<LooseDomain>& domain() const { return domain_; }
  /// The angle of a particle's domain, in degrees.
  double swing(const Particle& particle) const;
  bool has_domain(const Particle& particle) const;
  ImageContent content(std::size_t index) const { return contents_[index]; }
  /// On the first group's grid and grey scale, with the B-factor: its sum along a view, times the CTF, is an
  /// image.
  Volume truth_map() const { return truth_map(specimen_); }
  /// The same of a part of the specimen.
  Volume truth_map(const Specimen& part) const;

  /// The mean variance of a particle's image is 1, and each background has a mean of 0.
  void read(std::size_t index, std::span<float> pixels) const override;

 private:
  /// How one specimen shows in one group.
  struct Response {
    Array<float> table;
    double gain = 1;  ///< brings its images to the wanted variance
  };
  struct Group {
    Microscope microscope;
    Volume background;  ///< weights that sum to 1
    Response specimen, contaminant;
  };

  Particle draw_particle(Random& random, int group) const;
  void calibrate(int group, ImageContent content, Response& response) const;
  Volume render(const Particle& particle, ImageContent content, const Response& response,
                double noise_variance, Random& random) const;

  SimulationSettings settings_;
  Specimen specimen_, contaminant_;
  std::optional<LooseDomain> domain_;
  std::optional<Micelle> micelle_;
  ParticleSet truth_;
  std::vector<ImageContent> contents_;
  std::vector<Group> groups_;
};

}  // namespace frazil
