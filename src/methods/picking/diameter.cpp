#include "methods/picking/diameter.hpp"

#include <algorithm>
#include <cmath>

#include "core/geometry.hpp"

namespace frazil {
namespace {

/// The blob that best explains the sample at one scale.
struct Candidate {
  PickingGrid grid;
  Blob blob;
  double merit = 0;
};

/// Small blobs gather as much evidence as whole particles do, by taking them apart. So the merit is the
/// evidence in an area of the blob's own size.
Candidate best_at(Devices& devices, double scale, std::span<const PickingImage> sample,
                  std::optional<BlobShape> only) {
  const PickingGrid grid = blob_grid(scale);
  if (grid.pixel_size() < sample.front().optics.pixel_size) return {};
  const std::vector<PickingField> fields = sample_fields(devices, sample, grid);
  if (fields.empty()) return {};
  double area = 0;
  for (const PickingField& field : fields)
    area += static_cast<double>(field.power.size()) * square(field.power.pixel_size);
  const Blob blob = rank_blobs(devices, fields, grid, only).front();
  if (!blob.evidence.is_clear) return {};
  return {grid, blob, blob.evidence.log_ratio * blob.length * blob.width / area};
}

Candidate best_candidate(Devices& devices, std::span<const PickingImage> sample,
                         std::optional<BlobShape> only) {
  // Once the merit has fallen from a peak, what rises again is contamination, unless it goes far higher.
  constexpr double kScaleRatio = 1.4, kFallen = 0.75, kFarHigher = 8;
  Candidate best;
  bool is_past_peak = false;
  for (int step = 0; kSmallestDiameterScale * std::pow(kScaleRatio, step) < kLargestDiameterScale; ++step) {
    const Candidate next =
        best_at(devices, kSmallestDiameterScale * std::pow(kScaleRatio, step), sample, only);
    if (is_past_peak && next.merit < kFarHigher * best.merit) continue;
    is_past_peak = next.merit < kFallen * best.merit;
    if (next.merit > best.merit) best = next;
  }
  return best;
}

/// The mean density at each distance from some picks.
class RadialProfile {
 public:
  explicit RadialProfile(int radius) : sums_(radius), counts_(radius) {}

  /// `centre` is in the image's pixels. Rings that the edge cuts would carry the ice's gradient.
  void add(const Volume& image, Vec2 centre) {
    const int radius = static_cast<int>(sums_.size());
    const int left = static_cast<int>(centre.x) - radius, bottom = static_cast<int>(centre.y) - radius;
    if (std::min(left, bottom) < 0 || left + 2 * radius >= image.shape().nx ||
        bottom + 2 * radius >= image.shape().ny)
      return;
    for (int y = bottom; y <= bottom + 2 * radius; ++y) {
      for (int x = left; x <= left + 2 * radius; ++x) {
        const auto ring = std::lround(norm(Vec2{x - centre.x, y - centre.y}));
        if (ring >= radius) continue;
        sums_[ring] += image(x, y);
        ++counts_[ring];
      }
    }
  }

  /// The radius in pixels at which it has first fallen by that share of the way from its peak to the trough
  /// beyond. Empty if it does not fall.
  std::optional<double> fall(double share) const {
    std::vector<double> means(sums_.size());
    std::ranges::transform(sums_, counts_, means.begin(),
                           [](double sum, double n) { return sum / std::max(n, 1.0); });
    const auto peak = std::max_element(means.begin(), means.begin() + std::ssize(means) / 2 + 1);
    const double level = std::lerp(*peak, *std::min_element(peak, means.end()), share);
    const auto below = std::find_if(peak, means.end(), [&](double mean) { return mean < level; });
    if (below == means.end()) return std::nullopt;
    return static_cast<double>(below - means.begin()) - (level - *below) / (*(below - 1) - *below);
  }

 private:
  std::vector<double> sums_, counts_;
};

/// From the widths of the profile at half its height and at its foot, in Å. A mean over all views hides the
/// particle's tips, and the less round it is the more. The factors are fitted to simulations of five
/// proteins.
double longest_side(const Blob& blob, double middle, double foot) {
  if (blob.shape == BlobShape::kHollow) return 1.08 * foot;
  if (blob.shape == BlobShape::kRound) return 1.2 * foot;
  return std::max(foot + 2 * (foot - middle), 1.25 * blob.length);
}

}  // namespace

// The best blob's size depends on how crowded the particles are, but the profile around its picks does not.
std::optional<double> estimate_picking_diameter(Devices& devices, std::span<const PickingImage> sample,
                                                std::optional<BlobShape> only) {
  const auto [grid, blob, merit] = best_candidate(devices, sample, only);
  if (!(merit > 0)) return std::nullopt;
  const std::vector<PickingField> fields = sample_fields(devices, sample, grid);
  Picker picker(devices, {blob_images(blob, grid), grid}, grid, usual_picking_rules(grid.diameter), fields);
  picker.learn(fields);
  if (!picker.has_learned()) return std::nullopt;

  const double pixel_size = sample.front().pixels.pixel_size;
  RadialProfile profile(static_cast<int>(blob.length / pixel_size) + 2);
  for (const PickingImage& whole : sample) {
    const std::optional<PickingField> field = sample_field(devices, whole, grid);
    if (!field) continue;
    const Volume density = restored_density(middle_part(whole, grid));
    const std::vector<Pick> picks = picker(*field).picks;
    for (const Pick& pick : std::span(picks).first((picks.size() + 1) / 2))
      profile.add(density, grid.pixel_size() / pixel_size * Vec2{pick.x, pick.y});
  }
  const std::optional<double> middle = profile.fall(0.5), foot = profile.fall(0.9);
  if (!middle || !foot) return std::nullopt;

  return longest_side(blob, 2 * *middle * pixel_size, 2 * *foot * pixel_size);
}

// The profile's foot is sought within a diameter of the centre, so the range closes in on it from afar.
std::optional<double> diameter_about(std::span<const PickingImage> images,
                                     std::span<const std::vector<Vec2>> centres) {
  constexpr int kRounds = 4;
  constexpr double kLongestFoot = 1.6;
  const double pixel_size = images.front().pixels.pixel_size;
  std::vector<Volume> densities;
  double reach = kLargestDiameterScale / pixel_size;
  for (const PickingImage& image : images) {
    const Shape shape = densities.emplace_back(restored_density(image)).shape();
    reach = std::min(reach, std::min(shape.nx, shape.ny) / 4.0);
  }
  for (int round = 0; round < kRounds; ++round) {
    RadialProfile profile(static_cast<int>(reach) + 2);
    for (std::size_t i = 0; i < densities.size(); ++i) {
      for (const Vec2 centre : centres[i]) profile.add(densities[i], centre);
    }
    const std::optional<double> middle = profile.fall(0.5), foot = profile.fall(0.9);
    if (!middle || !foot) return std::nullopt;
    // The less round the particle, the further its tips lie beyond the foot. Noise can put that anywhere.
    reach = 2 * *middle * square(std::min(*foot / *middle, kLongestFoot));
  }
  if (reach * pixel_size < kSmallestDiameterScale / 2) return std::nullopt;
  return reach * pixel_size;
}

}  // namespace frazil
