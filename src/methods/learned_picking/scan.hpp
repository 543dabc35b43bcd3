// Runs a trained network over micrographs.
#pragma once

#include <cstdint>
#include <vector>

#include "core/picker_model.hpp"
#include "methods/picking/picker.hpp"

namespace frazil {

/// The grid of a network that is to learn particles of this many Å, and that of one which has.
PickingGrid learning_grid(double diameter);
PickingGrid learned_grid(const PickerModel& model);

/// What a network sees of a micrograph. It is not whitened, which would leave empty ice looking as full as a
/// crowd. It is kept in bytes at twice the grid's sampling, so that the nearest value serves at any angle.
class NetworkImage {
 public:
  /// Its standard deviation in a patch.
  static constexpr float kShotNoise = 0.67F;

  NetworkImage() = default;
  /// From level_image().
  explicit NetworkImage(const Volume& level);

  /// On the grid.
  Shape shape() const { return shape_; }
  /// How far a place lies within the outermost pixels; negative beyond them.
  double depth_of(Vec2 place) const;
  Vec2 nearest_within(Vec2 place) const;
  /// Fills a section of `patches`, whose middle lies at `centre`. Beyond the edges it is zero.
  void cut(Vec2 centre, Array<float>& patches, int section, double angle = 0, bool mirrors = false) const;

 private:
  Shape shape_;
  Array<std::int8_t> fine_;
};

/// A rectangle of an image's pixels.
struct ScanTile {
  int left = 0, bottom = 0, nx = 0, ny = 0;

  Vec2 centre() const { return {left + (nx - 1) / 2.0, bottom + (ny - 1) / 2.0}; }
};

/// The memory that scanning one takes.
inline constexpr std::uint64_t kScanBytes = 20'000'000;

/// They cover it, and each is small enough to be scanned at once.
std::vector<ScanTile> scan_tiles(Shape image);

/// A network is never quite the same in all directions. Picks are made on the mean of its scores for an image
/// upright and upside down, in which any pull to one side cancels.
enum class ScanViews : std::uint8_t { kOne, kBoth };

/// The scores wherever a receptive field fits into the sections.
Array<float> scan_patches(Devices& devices, const ConvNetwork& network, const Array<float>& patches,
                          ScanViews views);
/// The scores of a tile's pixels, with a pixel size of 1.
Volume scan_tile(Devices& devices, const ConvNetwork& network, const NetworkImage& image, ScanTile tile,
                 ScanViews views);

/// The defaults, for particles of that many Å.
PickingRules learned_rules(const PickerModel& model, double diameter);

/// Throws InputError as make_picking_field() does.
FieldPicks pick_with_model(Devices& devices, const PickerModel& model, const PickingRules& rules,
                           const PickingImage& image);

}  // namespace frazil
