// Small files that would make a parser crash, hang or allocate without bound. tests/fuzz looks for more.
#include "formats/acquisition.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/fixture.hpp"
#include "formats/mrc.hpp"
#include "formats/path_search.hpp"
#include "formats/pick_columns.hpp"
#include "formats/savings.hpp"
#include "formats/star.hpp"
#include "formats/tiff.hpp"
#include "formats/tiff_writer.hpp"

namespace frazil {
namespace {

using Malformed = FolderTest;

std::string little_endian(std::uint64_t value, std::size_t width) {
  return {reinterpret_cast<const char*>(&value), width};
}

/// A zstd frame of `head`, and then so many blocks of 128 kB of zeros.
std::string zstd_with_zeros(const std::string& head, int blocks) {
  const std::string zeros = little_endian((1U << 17U) << 3U | 2U, 4);
  return std::string("\x28\xb5\x2f\xfd\x00\x58", 6) + little_endian(head.size() << 3U, 3) + head +
         repeated(zeros, blocks) + little_endian(1, 3);
}

std::string csdat(const std::string& header, const std::string& column = "") {
  return std::string("\x95") + "CSDAT" + little_endian(header.size(), 4) + header +
         little_endian(column.size(), 4) + column;
}

TEST_F(Malformed, ACompressedMapIsUnpackedLittleFurtherThanItsHeaderSays) {
  Volume map(Shape::cube(2), 1);
  map[7] = 3;
  write_volume(folder() / "a.mrc", map);
  const auto scratch = std::make_shared<ScratchFile>();
  const MrcReader reader(put("a.mrc.zst", zstd_with_zeros(InputFile(folder() / "a.mrc").head(2000), 800)),
                         scratch);
  EXPECT_EQ(reader.read_volume()[7], 3);
  EXPECT_LT(scratch->size(), 20U << 20U);
}

TEST_F(Malformed, ACsdatHeapIsReadOnlyAsFarAsItsTexts) {
  const std::string dataset = csdat(R"({"length": 1, "dtype": [["a", "|O"]]})", little_endian(0, 8));
  // The damage at the end is never reached.
  const RecordArray array(put("a.cs", zstd_with_zeros(dataset + "text", 100) + "damage"));
  EXPECT_EQ(array.text(array.fields().at(0), 0), "text");
  const RecordArray longer(put("a.cs", dataset + std::string(100'000, 'a') + '\0'));
  EXPECT_TRUE(fails_with("longer than 64 kB", [&] { longer.text(longer.fields().at(0), 0); }));
}

TEST_F(Malformed, ADatasetsFieldsHaveLimits) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[&a [a, u1]" + repeated(", *a", 10'000) + "]", "more than 10000 fields"},
      {"[&a [" + std::string(100'000, 'a') + ", u1]" + repeated(", *a", 50) + "]", "field 42 is too long"},
      {"[[a, u1, [1" + repeated(", 1", 64) + "]]]", "field 1 is too long"},
      {"[[a, u1], [b, S0, [1000, 1000]]]", "larger than 1 MB a row"},
      {"[[a, O, [100000]]]", "larger than 1 MB a row"}};
  for (const auto& [fields, words] : cases) {
    const std::filesystem::path file = put("a.cs", csdat("{length: 0, dtype: " + fields + "}"));
    EXPECT_TRUE(fails_with(words, [&] { RecordArray{file}; }));
  }
  const std::string group = "results: {a: &a {metafile: " + std::string(5000, 'a') + "}, b: *a}";
  EXPECT_TRUE(fails_with("too long for a file", [&] { read_cs_group(put("a.csg", group)); }));
}

TEST_F(Malformed, ATiffOfAnyCodecMustHaveDataForItsSize) {
  constexpr int kPackBits = 32773;
  TiffPageWriter writer(folder() / "a.tif", false);
  writer.append({Shape::square(kMaxImageSide), 32, kPackBits, kMaxImageSide, {"abcd"}});
  writer.commit();
  EXPECT_TRUE(fails_with("too little data", [&] { TiffFile(folder() / "a.tif"); }));
}

TEST_F(Malformed, TiffDirectoriesCannotRepeatALongTextWithoutEnd) {
  constexpr std::size_t kText = 1U << 20U, kPages = 40, kStart = 8;
  std::string bytes =
      std::string("II*\0", 4) + little_endian(kStart + kText, 4) + std::string(kText - 1, 'a') + '\0';
  const auto entry = [](int tag, std::size_t value, int type = 4, std::size_t count = 1) {
    return little_endian(tag, 2) + little_endian(type, 2) + little_endian(count, 4) + little_endian(value, 4);
  };
  const std::string directory = little_endian(6, 2) + entry(256, 1) + entry(257, 1) + entry(258, 8) +
                                entry(270, kStart, 2, kText) + entry(273, kStart) + entry(279, 1);
  for (std::size_t page = 1; page <= kPages; ++page)
    bytes += directory + little_endian(page < kPages ? bytes.size() + directory.size() + 4 : 0, 4);
  EXPECT_TRUE(fails_with("far more than it holds", [&] { TiffFile(put("a.tif", bytes)); }));
}

TEST_F(Malformed, AStarFileHasLimitsOnItsBlocks) {
  EXPECT_TRUE(fails_with("500000 blocks and labels",
                         [&] { read_star(put("a.star", repeated("data_\n", 500'001))); }));
  EXPECT_TRUE(
      fails_with("more than 4096", [&] { read_star(put("a.star", "data_" + std::string(4097, 'a'))); }));
}

TEST_F(Malformed, MdocSectionsCannotRepeatALongName) {
  const std::string text = "GainReference = " + std::string(256, 'a') + "\n[ZValue = 0]\n";
  EXPECT_TRUE(fails_with("too long for a file's name", [&] { read_acquisitions(put("a.mdoc", text)); }));
}

// Each of these took a time that grew with the square of its length, and so hours.
TEST_F(Malformed, LongRunsOfBlanksAndOfFoldersAreReadAtOnce) {
  const PickColumns picks = read_pick_columns(put("a.txt", "1" + std::string(4'000'000, ' ') + "2\n"));
  EXPECT_EQ(picks.rows.numbers("rlnCoordinateY"), std::vector{2.0});
  const std::string name = repeated("a/", 200'000) + repeated("../", 200'000) + "a.txt";
  EXPECT_EQ(PathSearch(folder() / "a.star").find(name), std::nullopt);
}

}  // namespace
}  // namespace frazil
