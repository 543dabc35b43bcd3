#include <algorithm>
#include <set>

#include "formats/fixture.hpp"
#include "formats/particle_columns.hpp"
#include "formats/particle_identity.hpp"
#include "formats/particle_loader.hpp"

namespace frazil {
namespace {

using Particles = FolderTest;
using Integers = std::vector<std::int64_t>;

Table rows_naming(const std::vector<int>& images) {
  Column names("rlnImageName");
  for (const int image : images)
    names.push_back(format_image_name(static_cast<std::uint32_t>(image), "a.mrcs"));
  Table rows("particles");
  rows.set(std::move(names));
  return rows;
}

Integers halves_of(Table rows, std::uint64_t seed = 1) {
  Progress progress;
  assign_halves(rows, list_images(rows), seed, progress);
  return rows.integers("rlnRandomSubset");
}

TEST(Halves, AreEqualAndFollowTheSeedButNotTheOrderOfRows) {
  std::vector<int> images(100);
  std::ranges::generate(images, [next = 0]() mutable { return next++; });
  Integers halves = halves_of(rows_naming(images));
  EXPECT_EQ(std::ranges::count(halves, 1), 50);
  EXPECT_NE(halves_of(rows_naming(images), 2), halves);
  std::ranges::reverse(images);
  std::ranges::reverse(halves);
  EXPECT_EQ(halves_of(rows_naming(images)), halves);
}

TEST(Halves, KeepGivenValuesAndTheCopiesOfAnImageTogether) {
  Table rows = rows_naming({0, 1, 2, 3, 0, 1, 2, 3});
  rows.set_integers("rlnRandomSubset", Integers{2, 1, 0, 0, 0, 0, 0, 0});
  const Integers halves = halves_of(rows);
  EXPECT_EQ(halves, (Integers{2, 1, halves[2], halves[3], 2, 1, halves[2], halves[3]}));
  rows.fill("rlnRandomSubset", "1");
  EXPECT_EQ(std::ranges::count(halves_of(rows), 2), 4);
}

TEST(Uids, AreDistinctAndKeptOnceGiven) {
  Progress progress;
  Table rows = rows_naming({0, 1, 0, 0});
  assign_uids(rows, list_images(rows), progress);
  const std::vector<std::uint64_t> first = rows.ids("frazilUid");
  rows = rows.select(std::vector<std::size_t>{0, 1, 2, 3, 0, 2});
  assign_uids(rows, list_images(rows), progress);
  const std::vector<std::uint64_t> second = rows.ids("frazilUid");
  EXPECT_TRUE(std::equal(first.begin(), first.end(), second.begin()));
  EXPECT_EQ(std::set(second.begin(), second.end()).size(), 6U);
}

TEST_F(Particles, EveryTermOfTheOpticsSurvivesAFile) {
  ParticleSet set{std::vector<OpticsGroup>(2), std::vector<Particle>(2)};
  for (OpticsGroup& group : set.optics) group.pixel_size = group.box = 8;
  set.optics[1].beam_tilt_mrad = {0.25, -0.5};
  set.optics[1].odd_zernike = {1, 0, -2.5};
  set.optics[1].even_zernike = {0.5};
  set.optics[1].magnification = {1.01, 0.02, -0.03, 0.99};
  set.optics[1].ctf_premultiplied = true;
  set.particles[0] = {.uid = 18446744073709551001U,
                      .group = 1,
                      .half = 1,
                      .ctf = {15000, 14000, 30, 90, 20, 0.5},
                      .pose = {to_matrix({30, 60, 100}), {4, -6}}};
  write_particle_table(folder() / "a.star", to_particle_table(set, "a.mrcs"));
  Progress progress;
  const ParticleSet read = to_particle_set(read_particle_table(folder() / "a.star", progress));
  const Particle &before = set.particles[0], &after = read.particles[0];
  EXPECT_EQ(std::tie(after.uid, after.group, after.half), std::tie(before.uid, before.group, before.half));
  EXPECT_LT(
      angle_between(after.pose.rotation, before.pose.rotation) + norm(after.pose.origin - before.pose.origin),
      1e-6);
  for (std::size_t i = 0; i < 2; ++i) {
    const OpticsGroup &a = read.optics[i], &b = set.optics[i];
    const Vec2 k{0.1, 0.2};
    EXPECT_EQ(ctf_value(a, after.ctf, a.magnification * k), ctf_value(b, before.ctf, b.magnification * k));
    EXPECT_EQ(odd_phase(a, k), odd_phase(b, k));
    EXPECT_EQ(a.ctf_premultiplied, b.ctf_premultiplied);
  }
}

TEST_F(Particles, DarkImagesAreInvertedAsTheyAreRead) {
  ImageStack stack(4, 2, 2);
  std::ranges::fill(stack, 3.0F);
  write_stack(folder() / "a.mrcs", stack);
  const auto file = put("a.star", R"(data_
loop_
_rlnImageName
_rlnDefocusU
_rlnVoltage
_rlnSphericalAberration
_frazilContrastInverted
1@a.mrcs 9000 300 2.7 0
2@a.mrcs 9000 300 2.7 1
)");
  Progress progress;
  const LoadedParticles loaded = load_particles(read_particle_table(file, progress), {}, progress);
  std::vector<float> pixels(16);
  loaded.images.read(0, pixels);
  EXPECT_EQ(pixels[5], 3);
  loaded.images.read(1, pixels);
  EXPECT_EQ(pixels[5], -3);
  EXPECT_EQ(loaded.set.particles[1].ctf.defocus_v, 9000);
  EXPECT_TRUE(fails_with("has no poses", [&] {
    load_particles(read_particle_table(file, progress), {.needs = {.poses = true}}, progress);
  }));
}

}  // namespace
}  // namespace frazil
