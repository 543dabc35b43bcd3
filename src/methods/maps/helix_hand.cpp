#include "methods/maps/helix_hand.hpp"

#include <algorithm>
#include <numeric>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/geometry.hpp"
#include "methods/algebra.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/resample.hpp"
#include "methods/maps/shells.hpp"

namespace frazil {
namespace {

// In Å.
constexpr double kVoxel = 1.6, kPitch = 5.4, kScrewRadius = 1.9, kHalfLength = 9;
constexpr int kReach = 7;  // voxels that hold a stretch
constexpr int kLargestBox = 256;

struct Rod {
  Vec3 centre;  ///< in voxels
  Vec3 axis;
  double strength = 0;
  double right = 0, left = 0;
};

/// Evens out the shells, so that sharpening changes nothing, and keeps a band about a period.
Volume band_of(const Spectrum& map, double period, double relative_width) {
  const ShellCurve power = shell_power(map);
  const double shell = map.box() * map.pixel_size / period;
  Spectrum band = map;
  filter_radially(band, [&](double radius) {
    const double level = power[std::min<std::size_t>(std::lround(radius), power.size() - 1)];
    return level > 0 ? std::exp(-square((radius / shell - 1) / relative_width) / 2) / std::sqrt(level) : 0;
  });
  return inverse_fft(std::move(band));
}

/// The rod whose axis passes through this voxel, if the density falls away to two sides and not to the third.
Rod rod_at(const Volume& blurred, int x, int y, int z) {
  const float* centre = &blurred(x, y, z);
  const std::array<std::ptrdiff_t, 3> steps{1, blurred.box(), square<std::ptrdiff_t>(blurred.box())};
  Matrix fall(3, 3);
  std::array<double, 3> slope{};
  for (int i = 0; i < 3; ++i) {
    const std::ptrdiff_t a = steps[i];
    slope[i] = (centre[a] - centre[-a]) / 2.0;
    fall(i, i) = 2.0 * *centre - centre[a] - centre[-a];
    for (int j = 0; j < i; ++j) {
      const std::ptrdiff_t b = steps[j];
      fall(i, j) = fall(j, i) = (centre[a - b] + centre[b - a] - centre[a + b] - centre[-a - b]) / 4.0;
    }
  }
  const Eigensystem system = eigensystem(fall);
  if (system.values[1] <= 0) return {};
  const auto axis = [&](int i) {
    return Vec3{system.vectors(0, i), system.vectors(1, i), system.vectors(2, i)};
  };
  Vec3 offset;
  for (const int i : {0, 1})
    offset = offset + dot(axis(i), {slope[0], slope[1], slope[2]}) / system.values[i] * axis(i);
  if (norm(offset) > 0.75) return {};
  return {Vec3{1.0 * x, 1.0 * y, 1.0 * z} + offset, axis(2), system.values[1] - std::abs(system.values[2])};
}

/// The clearest, each at least half a stretch from any clearer.
std::vector<Rod> find_rods(const Volume& blurred) {
  constexpr double kLeastDensity = 0.4, kLeastStrength = 0.5;
  const int box = blurred.box();
  const auto least = static_cast<float>(kLeastDensity * std::ranges::max(blurred));
  std::vector<std::vector<Rod>> sections(box - 2 * kReach - 2);
  parallel_for(sections.size(), [&](std::size_t section) {
    const int z = static_cast<int>(section) + kReach + 1;
    for (int y = kReach + 1; y < box - kReach - 1; ++y) {
      for (int x = kReach + 1; x < box - kReach - 1; ++x) {
        if (blurred(x, y, z) <= least) continue;
        if (const Rod rod = rod_at(blurred, x, y, z); rod.strength > 0) sections[section].push_back(rod);
      }
    }
  });
  std::vector<Rod> all, kept;
  for (const std::vector<Rod>& rods : sections) all.insert(all.end(), rods.begin(), rods.end());
  std::ranges::stable_sort(all, std::greater<>(), &Rod::strength);
  for (const Rod& rod : all) {
    if (rod.strength < kLeastStrength * all[all.size() / 50].strength) break;
    const auto is_near = [&](const Rod& other) {
      return kVoxel * norm(other.centre - rod.centre) < kHalfLength;
    };
    if (std::ranges::none_of(kept, is_near)) kept.push_back(rod);
  }
  return kept;
}

/// A right-handed screw's density goes as cos(φ − 2πz / pitch), whichever way its axis points.
void measure_screws(const Volume& detail, Rod& rod) {
  Vec3 first = cross(rod.axis, std::abs(rod.axis.x) < 0.7 ? Vec3{1, 0, 0} : Vec3{0, 1, 0});
  first = 1 / norm(first) * first;
  const Vec3 second = cross(rod.axis, first), corner = nearest_voxel(rod.centre, 1) - kReach * Vec3{1, 1, 1};
  constexpr int kSide = 2 * kReach + 1;
  std::complex<double> right, left;
  for (int i = 0; i < kSide * square(kSide); ++i) {
    const std::array steps{i % kSide, i / kSide % kSide, i / square(kSide)};
    const Vec3 voxel = corner + Vec3{1.0 * steps[0], 1.0 * steps[1], 1.0 * steps[2]},
               r = kVoxel * (voxel - rod.centre);
    const double height = dot(r, rod.axis);
    const std::complex<double> across(dot(r, first), dot(r, second));
    if (std::abs(height) >= kHalfLength || std::norm(across) > square(3 * kScrewRadius)) continue;
    const double weight =
        std::cos(kPi / 2 * height / kHalfLength) * std::exp(-std::norm(across) / (2 * square(kScrewRadius)));
    const std::complex<double> wave =
        std::polar(1.0, -2 * kPi * height / kPitch) * weight *
        double{detail(static_cast<int>(voxel.x), static_cast<int>(voxel.y), static_cast<int>(voxel.z))};
    right += wave * across;
    left += wave * std::conj(across);
  }
  rod.right = std::norm(right);
  rod.left = std::norm(left);
}

}  // namespace

double HandVotes::mean() const {
  return votes.empty() ? 0 : std::reduce(votes.begin(), votes.end()) / static_cast<double>(votes.size());
}

// In noise the votes are spread evenly from −1 to 1.
double HandVotes::significance(int copies) const {
  return mean() * std::sqrt(3 * static_cast<double>(votes.size()) / copies);
}

HandVotes vote_on_hand(const Volume& map, double diameter) {
  const int box = std::min(kLargestBox, fast_fft_size(static_cast<int>(diameter / kVoxel) + 4 * kReach));
  const Spectrum spectrum = fft(resample(map, box, kVoxel));
  // Helices pack 10 Å apart, and their first layer line peaks at 4.5 Å.
  std::vector<Rod> rods = find_rods(band_of(spectrum, 12, 0.45));
  const Volume detail = band_of(spectrum, 4.8, 0.2);
  parallel_for(rods.size(), [&](std::size_t i) { measure_screws(detail, rods[i]); });
  HandVotes result;
  for (const Rod& rod : rods) {
    if (rod.right + rod.left > 0) result.votes.push_back((rod.right - rod.left) / (rod.right + rod.left));
  }
  return result;
}

}  // namespace frazil
