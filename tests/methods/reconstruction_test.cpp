#include "methods/reconstruction/reconstruction.hpp"

#include <gtest/gtest.h>

namespace frazil {
namespace {

ParticleSet many_in_a_box(int box) {
  ParticleSet set{{OpticsGroup()}, std::vector<Particle>(5000)};
  set.optics[0].box = box;
  set.optics[0].pixel_size = 1;
  return set;
}

TEST(ReconstructionBatches, GrowWithTheSumsButNeverOutgrowThem) {
  const auto size = [](int box, double padding) {
    const ParticleSet set = many_in_a_box(box);
    return reconstruction_batch_size(set, output_grid(set, padding));
  };
  EXPECT_EQ(size(64, 2), 256U) << "Those sums stay in the cache.";
  EXPECT_EQ(size(256, 1.5), 1024U);
  EXPECT_EQ(size(256, 1), 256U) << "512 images would take 158 MB, and the sums take 139.";
  EXPECT_EQ(size(320, 1), 512U);
  EXPECT_EQ(plan_batches(many_in_a_box(256), 1024).back().particles.size(), 5000U - 4 * 1024);
}

}  // namespace
}  // namespace frazil
