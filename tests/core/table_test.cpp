#include "core/table.hpp"

#include <gtest/gtest.h>

#include <array>
#include <bit>
#include <cmath>

#include "core/error.hpp"
#include "core/random.hpp"

namespace frazil {
namespace {

using Texts = std::vector<std::string>;

TEST(Numbers, ReadAsProgramsWriteThem) {
  EXPECT_EQ(parse_number("+1.5E-3"), 1.5e-3);
  EXPECT_EQ(parse_number("-.5"), -0.5);
  EXPECT_TRUE(std::isnan(parse_number("-nan").value_or(0)));
  EXPECT_EQ(parse_integer("3.000000"), 3);
  EXPECT_EQ(parse_integer("9007199254740993"), 9007199254740993);
  for (const char* text : {"", "1,5", "1.5x", "+-1", "0x10", "1e999"})
    EXPECT_FALSE(parse_number(text)) << text;
  for (const char* text : {"3.5", "nan", "1e30"}) EXPECT_FALSE(parse_integer(text)) << text;
}

TEST(Numbers, FloatsAreWrittenExactly) {
  EXPECT_EQ(format_number(3.54F), "3.54");
  EXPECT_EQ(format_number(-0.0), "0");
  Random random{1};
  for (int i = 0; i < 10000; ++i) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random.bits()));
    if (!std::isfinite(value)) continue;
    ASSERT_EQ(static_cast<float>(parse_number(format_number(value)).value_or(0)), value);
  }
}

TEST(Column, KeepsAnyTextAsItWasGiven) {
  constexpr std::string_view kLetters = "0123456789.-+eE@ a\xff";
  Texts texts = {"",  "000", "123456789012345",     "1234567890123456", "99999999@a", "100000000@a",
                 "@", "00@", "18446744073709551616"};
  Random random{2};
  while (texts.size() < 20000) {
    std::string text(random.below(20), ' ');
    const std::size_t choices = 10 + random.below(kLetters.size() - 9);
    for (char& c : text) c = kLetters[random.below(choices)];
    texts.push_back(text);
  }
  Table table;
  table.set_texts("any", texts);
  EXPECT_TRUE(table.texts("any") == texts);
}

TEST(Column, MayDifferInOneRowAfterManyEqualOnes) {
  Column pushed("any");
  for (int i = 0; i < 1000; ++i) pushed.push_back("same");
  Column changed = pushed;
  pushed.push_back("7");
  changed.set(500, "7");
  EXPECT_EQ((Texts{pushed.text(999), pushed.text(1000)}), (Texts{"same", "7"}));
  EXPECT_EQ((Texts{changed.text(499), changed.text(500), changed.text(999)}), (Texts{"same", "7", "same"}));
}

TEST(Table, IdsKeepAllTheirBits) {
  const std::vector<std::uint64_t> ids = {18446744073709551615U, 9007199254740993U, 9007199254740992U, 0};
  Table table;
  table.set_ids("frazilUid", ids);
  EXPECT_EQ(table.ids("frazilUid"), ids);
  EXPECT_EQ(table.select(std::array<std::size_t, 1>{1}).text("frazilUid", 0), "9007199254740993");
  table.fill("frazilUid", "1.8446744e+19");
  EXPECT_THROW(table.ids("frazilUid"), InputError);
}

TEST(Table, SelectsRowsAndReplacesColumnsInPlace) {
  Table table("particles");
  table.set_texts("name", Texts{"1@a.mrcs", "2@b.mrcs", "3@a.mrcs"});
  table.set_numbers("value", std::array{1.5, 2.5, 3.5});
  Table chosen = table.select(std::array<std::size_t, 3>{2, 0, 2});
  EXPECT_EQ(chosen.texts("name"), (Texts{"3@a.mrcs", "1@a.mrcs", "3@a.mrcs"}));
  EXPECT_EQ(chosen.number("value", 1), 1.5);
  chosen.fill("name", "other");
  EXPECT_EQ(chosen.columns().front().text(2), "other");
  EXPECT_EQ(table.text("name", 2), "3@a.mrcs");
}

TEST(Table, NamesTheFileRowAndValueThatIsNoNumber) {
  Table table("particles");
  table.source = "run.star";
  table.set_texts("rlnDefocusU", Texts{"1", "1,5"});
  try {
    table.numbers("rlnDefocusU");
    FAIL();
  } catch (const InputError& error) {
    EXPECT_EQ(error.subject(), "run.star");
    EXPECT_EQ(error.cause(), R"(rlnDefocusU in row 2 of block data_particles is "1,5", not a number)");
  }
}

}  // namespace
}  // namespace frazil
