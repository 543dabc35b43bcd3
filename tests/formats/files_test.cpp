#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <functional>
#include <numeric>

#include "formats/fixture.hpp"
#include "formats/fsc_xml.hpp"
#include "formats/model.hpp"
#include "formats/mrc.hpp"
#include "formats/stack_set.hpp"
#include "formats/star.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using Files = FolderTest;

/// Lowers one of the process's limits for a while.
class Limit {
 public:
  Limit(int resource, rlim_t value) : resource_(resource) {
    getrlimit(resource, &old_);
    const rlimit lowered{value, old_.rlim_max};
    setrlimit(resource, &lowered);
  }
  Limit(const Limit&) = delete;
  Limit& operator=(const Limit&) = delete;
  Limit(Limit&&) = delete;
  Limit& operator=(Limit&&) = delete;
  ~Limit() { setrlimit(resource_, &old_); }

 private:
  int resource_;
  rlimit old_{};
};

ImageStack counting_stack(int box, int count, float first = 0) {
  ImageStack stack(box, count, 1.5);
  std::iota(stack.begin(), stack.end(), first);
  return stack;
}

// A limit on the size of files makes a write fail part way, as a full disk does.
TEST_F(Files, AFullDiskLeavesTheOldFileAndNothingElse) {
  const fs::path path = put("output", "old");
  Table table("any");
  table.set_numbers("value", std::vector<double>(5000, 1.25));
  const std::vector<std::function<void()>> writers = {
      [&] { write_star(path, {&table, 1}); }, [&] { write_stack(path, counting_stack(16, 8)); },
      [&] { write_volume(path, Volume(Shape::cube(80), 1)); },
      [&] { write_fsc_xml(path, {"", table.numbers("value"), table.numbers("value")}); }};
  for (const auto& write : writers) {
    EXPECT_TRUE(fails_with<Error>(path.string() + ": cannot be written", [&] {
      const Limit limit(RLIMIT_FSIZE, 4096);
      write();
    }));
    EXPECT_EQ(InputFile(path).head(100), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(folder()), {}), 1);
  }
}

TEST_F(Files, AStackAppearsOnlyOnceCommitted) {
  const ImageStack stack = counting_stack(8, 3);
  for (const PixelType type : {PixelType::kFloat32, PixelType::kFloat16}) {
    const fs::path path = folder() / pixel_type_name(type);
    MrcStackWriter writer(path, Shape::square(8), 1.5, type);
    for (int i = 0; i < stack.count(); ++i) writer.append(stack.section(i));
    EXPECT_FALSE(fs::exists(path));
    writer.commit();
    const Volume sections = MrcReader(path).read_volume();
    EXPECT_TRUE(std::ranges::equal(sections, stack));
    EXPECT_EQ(sections.pixel_size, 1.5);
  }
  EXPECT_TRUE(fails_with<Error>("beyond float16", [&] {
    write_stack(folder() / "large", counting_stack(8, 1, 7e4), PixelType::kFloat16);
  }));
}

TEST(Pixels, EveryFloat16SurvivesARoundTrip) {
  std::vector<std::uint16_t> stored(0x10000), again(stored.size());
  std::iota(stored.begin(), stored.end(), 0);
  std::vector<float> values(stored.size());
  decode_pixels(PixelType::kFloat16, std::as_bytes(std::span(stored)), stored.size(), values);
  EXPECT_EQ(values[1], 0x1p-24F);
  EXPECT_EQ(values[0x7bff], kMaxFloat16);
  EXPECT_EQ(std::ranges::count_if(values, [](float value) { return std::isnan(value); }), 2046);
  encode_float16(values, again);
  for (std::size_t i = 0; i < stored.size(); ++i)
    ASSERT_TRUE(std::isnan(values[i]) || again[i] == stored[i]) << i;
}

TEST_F(Files, MoreStacksThanDescriptorsAreRead) {
  constexpr std::uint32_t kStacks = 100;
  std::vector<fs::path> files;
  for (std::uint32_t i = 0; i < kStacks; ++i) {
    write_stack(files.emplace_back(folder() / std::to_string(i)),
                counting_stack(4, 2, static_cast<float>(i)));
  }
  const Limit limit(RLIMIT_NOFILE, 40);
  const StackSet stacks(files);
  std::vector<float> pixels(16);
  for (std::uint32_t i = 0; i < kStacks; ++i) {
    stacks.read({i, 1}, pixels);
    EXPECT_EQ(pixels[0], static_cast<float>(i + 16));
  }
}

TEST_F(Files, ImagesBeyondFourGigabytesAreReached) {
  constexpr std::int32_t kCount = 300000;
  constexpr std::uint64_t kImageBytes = std::uint64_t{64} * 64 * sizeof(float);
  const fs::path path = folder() / "sparse.mrcs";
  write_stack(path, counting_stack(64, 1, 1));
  std::string bytes = InputFile(path).head(1024 + kImageBytes);
  std::ranges::copy(std::bit_cast<std::array<char, 4>>(kCount), bytes.begin() + 8);
  std::fstream(put("sparse.mrcs", bytes), std::ios::in | std::ios::out | std::ios::binary)
          .seekp(1024 + (kCount - 1) * kImageBytes)
      << bytes.substr(1024);
  std::vector<float> pixels(kImageBytes / sizeof(float));
  MrcReader(path).read_section(kCount - 1, pixels);
  EXPECT_EQ(pixels.back(), 4096);
}

TEST_F(Files, AnFscCurveKeepsItsTitleAndValues) {
  const FscXml curve{"<a> & \"b\"", {0, 0.125}, {1, -0.03}};
  write_fsc_xml(folder() / "fsc.xml", curve);
  const FscXml read = read_fsc_xml(folder() / "fsc.xml");
  EXPECT_EQ(read.title, curve.title);
  EXPECT_EQ(read.frequency, curve.frequency);
  EXPECT_EQ(read.correlation, curve.correlation);
}

TEST_F(Files, AModelGivesItsFirstConformerWithoutWaterOrHydrogen) {
  const std::vector<Atom> atoms = read_atoms(put("a.pdb", R"(MODEL        1
ATOM      1  N   SER A   1       1.000   2.000   3.000  1.00 20.00           N
ATOM      2  H   SER A   1       1.500   2.000   3.000  1.00 20.00           H
ATOM      3  OG ASER A   1       4.000   5.000   6.000  0.50 30.00           O
ATOM      4  OG BSER A   1       4.500   5.000   6.000  0.50 30.00           O
HETATM    5  O   HOH A   2       9.000   9.000   9.000  1.00 40.00           O
ENDMDL
MODEL        2
ATOM      1  N   SER A   1       7.000   2.000   3.000  1.00 20.00           N
ENDMDL
)"));
  ASSERT_EQ(atoms.size(), 2U);
  EXPECT_EQ(atoms[0].atomic_number, 7);
  EXPECT_EQ(atoms[1].position.x, 4);
  EXPECT_EQ(atoms[1].bfactor, 30);
  EXPECT_TRUE(fails_with("has no atoms", [&] { read_atoms(put("b.pdb", "HEADER    NOTHING\n")); }));
}

TEST_F(Files, APdbLineOutOfItsColumnsIsRefused) {
  const std::string line = "ATOM      2  CA  THR A   9      62.599 -16.149  23.127  1.00171.98           C\n";
  for (const std::string& shifted : {"ATOM\u00a0" + line.substr(5), " " + line, line.substr(0, 50),
                                     std::string("ATOM 2 CA THR A 9 62.599 -16.149 23.127 1.00 171.98 C\n"),
                                     line.substr(0, 17) + "  " + line.substr(17)}) {
    EXPECT_TRUE(fails_with("line 2 does not have x, y and z", [&] {
      read_atoms(put("a.pdb", line + shifted));
    })) << shifted;
  }
}

}  // namespace
}  // namespace frazil
