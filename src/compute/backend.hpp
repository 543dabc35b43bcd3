// All that the methods ask of a device. Operations take whole batches, and the objects that a backend makes
// keep their data on its device between calls; pass them only to the backend that made them.
//
// Transforms approximate the continuous ones (sums times the pixel's area or the voxel's volume), so images
// and maps of any box and pixel size work together. Frequencies are in 1/Å.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "compute/pose_fit.hpp"
#include "compute/slice_layout.hpp"
#include "core/array.hpp"
#include "core/checkpoint.hpp"
#include "core/particles.hpp"
#include "core/symmetry.hpp"

namespace frazil {

/// How a map's transform is sampled. The map is a cube, or a square for a 2D reference, which only rotations
/// about z may be applied to.
struct FourierGrid {
  static constexpr int kMaxPadded = 1536;  ///< keeps voxel offsets within 31 bits

  Shape shape;
  double pixel_size = 0;
  int padded = 0;  ///< the box that the map is padded to; the more, the smaller the interpolation error
  double max_frequency = 0;

  bool planar() const { return shape.nz == 1; }
  /// In Å³, or Å² if planar.
  double voxel_volume() const { return square(pixel_size) * (planar() ? 1 : pixel_size); }
  double voxels_per_frequency() const { return padded * pixel_size; }
  /// Voxels from the origin to the edge, with room for interpolation.
  int radius() const { return static_cast<int>(max_frequency * voxels_per_frequency()) + 2; }
  /// The voxels held: x from 0, y and z about the centre. A planar grid has a second, empty section.
  Shape stored() const { return {radius() + 1, 2 * radius() + 1, planar() ? 2 : 2 * radius() + 1}; }
};

/// A map, ready to be sliced.
class Reference {
 public:
  virtual ~Reference() = default;
};

/// The sums B = Σ weight·a·Y and W = Σ weight·a²·W of inserted slices. Shell s of its map has the frequency
/// s / (box·pixel size).
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  /// Saves or restores the sums; the grid must be the same.
  virtual void transfer(Archive& archive) = 0;
  /// The grid must be the same.
  virtual void add(const Accumulator& other) = 0;
  /// Sets both to their mean below a frequency.
  virtual void share_below(Accumulator& other, double frequency) = 0;
  /// Adds the Friedel mates and the symmetry copies of all that was inserted. Call it once, before the below.
  virtual void complete(const Symmetry& symmetry) = 0;
  /// The mean of W in each shell, from 0 to box / 2.
  virtual std::vector<double> shell_weights() const = 0;
  /// The map whose transform is B / (W + damping[shell]), with a mean of zero in the corners of its box.
  virtual Volume solve(std::span<const double> damping) const = 0;
};

struct ImageRequest {
  std::size_t index = 0;  ///< in the source
  Ctf ctf;
};

/// Images of one optics group as Y and W (see pose_fit.hpp). An image with more than kMaxPowerRatio times the
/// power of the noise is weighted down to that, so that a gold bead or a hot pixel cannot swamp a map.
class ImageBatch {
 public:
  static constexpr double kMaxPowerRatio = 2;

  virtual ~ImageBatch() = default;

  /// The mean |X|² / σ² in each of the layout's shells, times the image's weight.
  virtual std::vector<float> shell_power(int image) const = 0;
  /// In the host's memory: a section for each image, whose rows are Re Y, Im Y and W at the layout's pixels.
  virtual const Array<float>& values() const = 0;
};

/// An image of a batch set against one of several references or accumulators.
struct Placement {
  int image = 0;
  int reference = 0;
  Pose pose = {};
  double scale = 1;
  double weight = 1;
  int tether = -1;  ///< for polishing: an index into PolishSettings::tethers, if it has one
};

struct PolishSettings {
  double max_frequency = 0;
  double diameter = 0;  ///< Å; sets how far a step may turn
  int steps = 1;        ///< Gauss-Newton steps at most
  PosePrior prior;
  std::span<const Tether> tethers = {};
};

struct View {
  int reference = 0;
  Mat3 rotation;
};

/// The polar grid of a global search.
struct SearchGrid {
  static constexpr std::array kAngleCounts{32, 48, 64, 96, 128};

  double max_frequency = 0;
  double diameter = 0;  ///< Å
  int angles = 0;       ///< in-plane rotations tried; one of kAngleCounts
  /// The images' typical W at a frequency, and the share of the views' power, so weighted, that radial
  /// compression keeps.
  std::function<double(double)> typical_weight;
  double kept_power = 1;
};

/// Views of references in polar Fourier coordinates.
class Templates {
 public:
  virtual ~Templates() = default;
};

struct SearchRequest {
  int image = 0;
  Vec2 centre;  ///< Å; the origin that the trial shifts are added to
};

/// The best in-plane angle and shift for one view. Its rotation is Z(2π·angle / angles)·view.
struct Peak {
  float correlation = 0, power = 0;
  std::uint16_t angle = 0, shift = 0;
};

/// The view from the opposite side, whose projection is the mirror image.
inline Mat3 opposite(const Mat3& view) {
  return {{{view.rows[0], -1 * view.rows[1], -1 * view.rows[2]}}};
}

using References = std::span<const Reference* const>;

class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::unique_ptr<Reference> make_reference(const Volume& map, const FourierGrid& grid) = 0;
  virtual std::unique_ptr<Accumulator> make_accumulator(const FourierGrid& grid) = 0;
  virtual std::unique_ptr<Templates> make_templates(References references, std::span<const View> views,
                                                    const SearchGrid& grid) = 0;

  /// Reads, transforms and weights images. `noise` is σ² for each of the layout's shells. The layout must
  /// outlive the batch.
  virtual std::unique_ptr<ImageBatch> load(const ParticleSource& source, std::span<const ImageRequest> images,
                                           const SliceLayout& layout, std::span<const double> noise) = 0;

  /// Tries every view, angle and shift. For each request in turn, gives two peaks per view: its own and then
  /// its opposite's.
  virtual std::vector<Peak> search(const ImageBatch& batch, std::span<const SearchRequest> requests,
                                   const Templates& templates, std::span<const Vec2> shifts) = 0;

  /// Climbs from each start to the nearest maximum of the posterior.
  virtual std::vector<PoseFit> polish(const ImageBatch& batch, References references,
                                      std::span<const Placement> starts, const PolishSettings& settings) = 0;

  /// By how much subtracting the scaled reference lowers ImageBatch::shell_power(), for each placement.
  virtual std::vector<std::vector<float>> explained_power(const ImageBatch& batch, References references,
                                                          std::span<const Placement> placements) = 0;

  /// The result does not depend on the number of threads.
  virtual void insert(const ImageBatch& batch, std::span<const Placement> placements,
                      std::span<Accumulator* const> accumulators) = 0;

  /// The same for images that the host has changed, such as residuals. They are laid out as
  /// ImageBatch::values().
  virtual void insert_values(Array<float> values, const SliceLayout& layout,
                             std::span<const Placement> placements,
                             std::span<Accumulator* const> accumulators) = 0;

  /// scale·P at the layout's pixels, as far as the reference reaches, and 0 beyond: a section for each
  /// placement, whose rows are the real and imaginary parts. A placement's image is ignored.
  virtual Array<float> slices(References references, std::span<const Placement> placements,
                              const SliceLayout& layout) = 0;

  /// What the microscope would record without noise. A placement's image is an index into `ctfs`.
  virtual ImageStack project(References references, std::span<const Placement> placements,
                             const SliceLayout& layout, std::span<const Ctf> ctfs) = 0;
};

std::unique_ptr<Backend> make_cpu_backend();

}  // namespace frazil
