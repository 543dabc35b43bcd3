#include "methods/learned_picking/scan.hpp"

#include <algorithm>
#include <cmath>

#include "compute/network/passes.hpp"
#include "compute/parallel.hpp"
#include "methods/picking/quantile.hpp"

namespace frazil {
namespace {

/// What the bytes can hold, in deviations of the shot noise.
constexpr float kStrongest = 10;

/// The weights that see an image as the given ones see it upside down.
std::vector<float> half_turned(const ConvNetwork& network) {
  std::vector<float> turned = network.weights;
  std::size_t first = 0;
  for (const ConvLayer& layer : network.layers) {
    const int taps = square(layer.size), each = layer.inputs * layer.outputs;
    for (int tap = 0; tap < taps; ++tap)
      std::copy_n(&network.weights[first + tap * each], each, &turned[first + (taps - 1 - tap) * each]);
    first += layer.weight_count();
  }
  return turned;
}

Volume scan_image(Devices& devices, const ConvNetwork& network, const Volume& level) {
  const NetworkImage image(level);
  const std::vector<ScanTile> tiles = scan_tiles(image.shape());
  Volume scores(image.shape(), level.pixel_size);
  parallel_for(tiles.size(), [&](std::size_t i) {
    const ScanTile tile = tiles[i];
    const Volume part = scan_tile(devices, network, image, tile, ScanViews::kBoth);
    for (int y = 0; y < tile.ny; ++y)
      std::copy_n(part.row(y), tile.nx, scores.row(tile.bottom + y) + tile.left);
  });
  return scores;
}

/// From the highest down.
std::vector<Pick> network_peaks(Devices& devices, const ConvNetwork& network, const PickingRules& rules,
                                const Volume& level, const Volume& power) {
  std::vector<Pick> peaks = spaced_peaks(scan_image(devices, network, level), power, rules.spacing, 0);
  for (Pick& peak : peaks) {  // One on the border may have been placed half a pixel beyond it.
    peak.x = std::clamp(peak.x, 0.0F, static_cast<float>(level.shape().nx - 1));
    peak.y = std::clamp(peak.y, 0.0F, static_cast<float>(level.shape().ny - 1));
  }
  drop_near_edges(peaks, level, rules.margin);
  return peaks;
}

/// Not if a fifth of the picks lie far above the threshold, since the peaks of noise thin out quickly.
bool may_be_noise(std::span<const Pick> picks, float threshold) {
  constexpr float kFarAbove = 2.5F;
  return !picks.empty() && picks[picks.size() / 5].score < threshold + kFarAbove;
}

/// Whether, down to some score, there are more picks than chance allows.
bool outnumber_decoys(std::span<const Pick> picks, std::span<const Pick> decoys) {
  constexpr double kSignificance = 3;
  for (std::size_t i = 0; i < picks.size(); ++i) {
    const auto found = static_cast<double>(i + 1),
               chance = static_cast<double>(peaks_above(decoys, picks[i].score).size());
    if (found - chance > kSignificance * std::sqrt(found + chance)) return true;
  }
  return false;
}

/// The network knows only the contamination that it was shown, so what has far more power than its picks is
/// avoided too.
float learned_power_limit(std::span<const Pick> peaks, float threshold, const PickingField& field) {
  constexpr float kMostPower = 2;
  std::vector<float> powers;
  for (const Pick& peak : peaks_above(peaks, threshold)) powers.push_back(peak.power);
  powers.resize((powers.size() + 1) / 2);  // The weaker half may be ice.
  return kMostPower * std::max(usual_power(field), quantile_of(std::move(powers), 0.5));
}

}  // namespace

PickingGrid learning_grid(double diameter) {
  constexpr double kPixelsAcross = 16;
  return learned_grid({.diameter = diameter, .pixel_size = diameter / kPixelsAcross, .network = {}});
}

PickingGrid learned_grid(const PickerModel& model) {
  return {model.diameter, model.pixel_size / PickingGrid{.resolution = 1}.pixel_size()};
}

NetworkImage::NetworkImage(const Volume& level) : shape_(level.shape()) {
  const Volume fine = rescale_image(level, level.pixel_size / 2);
  fine_ = Array<std::int8_t>(fine.shape());
  // Noise passes nearly as it is, and the contrast of a stain is compressed.
  std::ranges::transform(fine, fine_.begin(), [](float value) {
    const float compressed = value / std::sqrt(1 + square(value / kStrongest));
    return static_cast<std::int8_t>(std::lrint(127 / kStrongest * compressed));
  });
}

double NetworkImage::depth_of(Vec2 place) const {
  return std::min({place.x, place.y, shape_.nx - 1 - place.x, shape_.ny - 1 - place.y});
}

Vec2 NetworkImage::nearest_within(Vec2 place) const {
  return {std::clamp(place.x, 0.0, shape_.nx - 1.0), std::clamp(place.y, 0.0, shape_.ny - 1.0)};
}

void NetworkImage::cut(Vec2 centre, Array<float>& patches, int section, double angle, bool mirrors) const {
  constexpr int kFractionBits = 16;
  const auto fixed = [](double pixels) { return std::llround(std::ldexp(2 * pixels, kFractionBits)); };
  const auto [nx, ny, nz] = patches.shape();
  const Vec2 along{std::cos(angle), std::sin(angle)}, up = (mirrors ? -1 : 1) * Vec2{-along.y, along.x};
  const Vec2 corner = centre - (nx - 1) / 2.0 * along - (ny - 1) / 2.0 * up + Vec2{0.25, 0.25};
  const auto step_x = fixed(along.x), step_y = fixed(along.y);
  const int width = fine_.shape().nx, height = fine_.shape().ny;
  for (int row = 0; row < ny; ++row) {
    auto at_x = fixed(corner.x + row * up.x), at_y = fixed(corner.y + row * up.y);
    for (float& value : std::span(patches.row(row, section), nx)) {
      const auto x = static_cast<int>(at_x >> kFractionBits), y = static_cast<int>(at_y >> kFractionBits);
      const bool is_inside = x >= 0 && x < width && y >= 0 && y < height;
      value = is_inside ? static_cast<float>(fine_(x, y)) * (kStrongest / 127 * kShotNoise) : 0;
      at_x += step_x;
      at_y += step_y;
    }
  }
}

std::vector<ScanTile> scan_tiles(Shape image) {
  constexpr int kLongestSide = 128;
  const int columns = (image.nx - 1) / kLongestSide + 1, rows = (image.ny - 1) / kLongestSide + 1;
  std::vector<ScanTile> tiles;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const int left = image.nx * column / columns, bottom = image.ny * row / rows;
      tiles.push_back(
          {left, bottom, image.nx * (column + 1) / columns - left, image.ny * (row + 1) / rows - bottom});
    }
  }
  return tiles;
}

Array<float> scan_patches(Devices& devices, const ConvNetwork& network, const Array<float>& patches,
                          ScanViews views) {
  NetworkPass pass(devices, network.layers, patches.shape());
  Array<float> mean = pass.forward(network.weights, patches);
  if (views == ScanViews::kOne) return mean;
  std::ranges::transform(mean, pass.forward(half_turned(network), patches), mean.begin(),
                         [](float a, float b) { return (a + b) / 2; });
  return mean;
}

Volume scan_tile(Devices& devices, const ConvNetwork& network, const NetworkImage& image, ScanTile tile,
                 ScanViews views) {
  const int rim = receptive_field(network.layers) - 1;
  Array<float> patch({tile.nx + rim, tile.ny + rim, 1});
  image.cut(tile.centre(), patch, 0);
  Volume scores({tile.nx, tile.ny, 1}, 1);
  std::ranges::copy(scan_patches(devices, network, patch, views), scores.begin());
  return scores;
}

PickingRules learned_rules(const PickerModel& model, double diameter) {
  return {.spacing = usual_picking_rules(diameter).spacing, .margin = model.margin};
}

FieldPicks pick_with_model(Devices& devices, const PickerModel& model, const PickingRules& rules,
                           const PickingImage& image) {
  const PickingGrid grid = learned_grid(model);
  PickingField field;
  Volume level = level_image(devices, image, grid, field)->take();
  std::vector<Pick> peaks = network_peaks(devices, model.network, rules, level, field.power);
  FieldPicks found;
  found.max_power =
      static_cast<float>(rules.max_power.value_or(learned_power_limit(peaks, model.threshold, field)));
  const Region avoided = avoided_region(field, grid, found.max_power);
  const auto is_avoided = [&](const Pick& peak) { return lies_in(avoided, peak); };
  std::ranges::copy_if(peaks, std::back_inserter(found.others), is_avoided);
  std::erase_if(peaks, is_avoided);

  found.threshold = static_cast<float>(rules.threshold.value_or(model.threshold));
  if (!rules.threshold && may_be_noise(peaks_above(peaks, found.threshold), found.threshold)) {
    // Empty ice looks the same with its contrast reversed, and particles do not.
    for (float& value : level) value = -value;
    std::vector<Pick> decoys = network_peaks(devices, model.network, rules, level, field.power);
    std::erase_if(decoys, is_avoided);
    if (!decoys.empty() && !outnumber_decoys(peaks_above(peaks, found.threshold), decoys))
      found.threshold = std::max(found.threshold, decoys.front().score);
  }
  for (const Pick& peak : peaks) (peak.score >= found.threshold ? found.picks : found.others).push_back(peak);
  return found;
}

}  // namespace frazil
