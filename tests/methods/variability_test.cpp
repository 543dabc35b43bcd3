#include <numeric>

#include "methods/flex/elastic_network.hpp"
#include "methods/flex/warp.hpp"
#include "methods/made_maps.hpp"
#include "methods/variability/k_means.hpp"
#include "methods/variability/latent.hpp"

namespace frazil {
namespace {

constexpr int kBox = 32;
constexpr double kPixel = 3, kSpacing = kBox * kPixel / (Displacement::kSide - 1);

Displacement sampled_field(const std::function<Vec3(Vec3)>& move) {
  constexpr int kSide = Displacement::kSide, kMiddle = kSide / 2;
  Displacement field{kSpacing};
  for (int i = 0; i < Displacement::kNodes; ++i) {
    const int x = i % kSide - kMiddle, y = i / kSide % kSide - kMiddle, z = i / square(kSide) - kMiddle;
    field.nodes[i] = move(kSpacing * Vec3{1.0 * x, 1.0 * y, 1.0 * z});
  }
  return field;
}

Volume three_blobs(const Mat3& turn, Vec3 shift) {
  return sampled(Shape::cube(kBox), kPixel, [&](Vec3 r) {
    const Vec3 at = transposed_times(turn, r - shift);
    return blob(at, {15, 0, 0}, 5) + blob(at, {-8, 12, 0}, 5) + blob(at, {0, -6, 14}, 5);
  });
}

TEST(Warp, ARigidFieldMovesTheMapAndBack) {
  const Mat3 turn = rotation_about({0.1, -0.2, 0.15});
  const Vec3 shift{2.2, -1, 3.7};
  const Displacement field = sampled_field([&](Vec3 r) { return turn * r + shift - r; });
  const Volume rest = three_blobs({}, {}), moved = three_blobs(turn, shift);
  EXPECT_LT(largest_difference(spline_sharpened(deformed(std::span(&rest, 1), field)[0]), moved), 0.01);
  EXPECT_LT(largest_difference(spline_sharpened(undeformed(moved, field)), rest), 0.01);
}

TEST(Warp, CarryingBackIsTheAdjoint) {
  Random random({5});
  const Displacement field =
      sampled_field([&](Vec3) { return 2 * Vec3{random.normal(), random.normal(), random.normal()}; });
  const Volume other = noise(kBox, kPixel, 9), inside = spherical_mask(Shape::cube(kBox), kPixel, 50, 6);
  std::vector<Volume> maps;
  for (std::uint64_t seed = 0; seed < 5; ++seed) maps.push_back(masked(noise(kBox, kPixel, seed), inside));
  const Volume back = undeformed(other, field);
  const std::vector<Volume> forth = deformed(maps, field);
  for (std::size_t i = 0; i < maps.size(); ++i) {
    EXPECT_NEAR(std::inner_product(forth[i].begin(), forth[i].end(), other.begin(), 0.0),
                std::inner_product(maps[i].begin(), maps[i].end(), back.begin(), 0.0), 1e-3);
  }
}

TEST(ElasticNetwork, FindsTheShiftThatExplainsAChange) {
  constexpr double kWeight = 30;
  const Vec3 shift{0.5, -0.3, 0.2};
  const Volume density = three_blobs({}, {}), blank(density.shape(), kPixel);
  const std::array<Volume, 3> gradient = map_gradient(plus(blank, kWeight, density));
  const Volume change = plus(blank, kWeight, plus(three_blobs({}, shift), -1, density));
  const ElasticNetwork network(gradient, density, kSpacing);
  Displacement field{kSpacing};
  for (int step = 0; step < 12; ++step)
    network.improve(field, plus(change, -1, change_along(gradient, field)));
  EXPECT_LT(norm(field.nodes[Displacement::node_at(9, 7, 7)] - shift), 0.06);
}

TEST(LatentAxes, StrengthsAreThoseOfTheTrueSpread) {
  // Two measurements of unit noise, which see one coordinate of variance 9 along their diagonal, and nothing
  // across it.
  Random random({3});
  std::vector<LatentEvidence> images;
  for (int i = 0; i < 4000; ++i) {
    const double z = 3 * random.normal() / std::sqrt(2.0);
    LatentEvidence& image = images.emplace_back(Matrix(2, 1), diagonal_matrix(std::array{1.0, 1.0}));
    for (const int j : {0, 1}) image.pull(j) = z + random.normal();
  }
  const auto [axes, strengths] = fit_latent_axes(images);
  EXPECT_NEAR(strengths[0], 9, 0.6);
  EXPECT_LT(strengths[1], 0.1);
  EXPECT_NEAR(axes(0, 0) / axes(1, 0), 1, 0.05);
}

TEST(KMeans, FindsUnevenClustersInOrder) {
  Random random({4});
  Matrix points(600, 3);
  const auto truth = [](int i) { return i % 10 == 0 ? 0 : 1 + i % 2; };
  for (int i = 0; i < points.rows(); ++i) {
    for (double& value : points.row(i)) value = random.normal();
    points(i, 0) += 12 * truth(i);
  }
  const KMeans clusters = k_means(points, 3, 1);
  EXPECT_NEAR(clusters.mean_square, 3, 0.3);
  const std::vector<int> found = nearest_centres(points, clusters.centres);
  for (int i = 0; i < points.rows(); ++i) EXPECT_EQ(found[i], truth(i));
}

}  // namespace
}  // namespace frazil
