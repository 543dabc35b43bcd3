#include "formats/star.hpp"

#include <array>

#include "core/random.hpp"
#include "formats/fixture.hpp"

namespace frazil {
namespace {

using Star = FolderTest;
using Texts = std::vector<std::string>;

TEST_F(Star, ReadsPairsLoopsQuotesAndComments) {
  const std::vector<Table> blocks = read_star(put("a.star", R"(# version 50001
data_general
_rlnTitle 'two words'  # a comment
data_
LOOP_
_a #1
_b#2
"it's" user's#2

# a blank line and a comment do not end the table
'' 'a'b c'
_old/a.mrc data_2024/b.mrc
data_empty
loop_
_c)"));
  ASSERT_EQ(blocks.size(), 3U);
  EXPECT_TRUE(blocks[0].is_list);
  EXPECT_EQ(blocks[0].text("rlnTitle", 0), "two words");
  EXPECT_EQ(blocks[1].name, "");
  EXPECT_EQ(blocks[1].texts("a"), (Texts{"it's", "", "_old/a.mrc"}));
  EXPECT_EQ(blocks[1].texts("b"), (Texts{"user's#2", "a'b c", "data_2024/b.mrc"}));
  EXPECT_EQ(blocks[2].texts("c"), Texts{});
}

TEST_F(Star, NamesTheLineAtFault) {
  for (const auto& entry : {std::pair{"", "is empty"},
                            {"a title\ndata_a\n", "line 1 comes before"},
                            {"data_a\nloop_\n_x\n_x\n", "line 4 repeats a label"},
                            {"data_a\nloop_\n_x\n_y\n1 2\n3\n", "line 6 has 1 values for 2"},
                            {"data_a\nloop_\n_x\n1 2\n", "line 4 has 2 values for 1"},
                            {"data_a\nloop_\n_x\n'open\n", "line 4 has a quote"},
                            {"data_a\n_x\n", "line 2 has 0 values"},
                            {"data_a\n1 2\n", "line 2 has values outside"}}) {
    EXPECT_TRUE(fails_with(entry.second, [&] { read_star(put("a.star", entry.first)); }));
  }
}

TEST_F(Star, AnyValueThatIsWrittenReadsBack) {
  constexpr std::array kParts = {"data_", "loop_", "_", "#", "'", "\"", " ",
                                 "\t",    "a",     "1", "@", ";", "Å",  "/"};
  Random random{1};
  for (const std::size_t columns : {1, 2, 5}) {
    Table table("any");
    for (std::size_t column = 0; column < columns; ++column) {
      Texts values(30000);  // enough to cross the reader's and the writer's buffers
      for (std::string& value : values) {
        for (std::uint64_t n = random.below(4); n > 0; --n) value += kParts.at(random.below(kParts.size()));
      }
      table.set_texts("c" + std::to_string(column), values);
    }
    write_star(folder() / "a.star", {&table, 1});
    const std::vector<Table> blocks = read_star(folder() / "a.star");
    ASSERT_EQ(blocks.size(), 1U);
    for (const Column& column : table.columns())
      EXPECT_TRUE(blocks[0].texts(column.name()) == table.texts(column.name()));
  }
}

TEST_F(Star, RefusesToWriteWhatItCannotHold) {
  for (const char* value : {"two\nlines", "a' b\" c"}) {
    Table table("any");
    table.fill("name", value);
    EXPECT_TRUE(fails_with("cannot hold", [&] { write_star(folder() / "a.star", {&table, 1}); }));
    EXPECT_TRUE(std::filesystem::is_empty(folder()));
  }
}

TEST_F(Star, DamageGivesATableOrAnInputError) {
  const std::string sound = "data_a\n_k 'v w'\ndata_b\nloop_\n_x #1\n_y #2\n1 \"a b\"\n2 3@c.mrcs\n";
  Random random{2};
  int refused = 0;
  for (int i = 0; i < 100; ++i) {
    std::string text = sound.substr(0, 1 + random.below(sound.size()));
    text[random.below(text.size())] = sound[random.below(sound.size())];
    try {
      EXPECT_FALSE(read_star(put("a.star", text)).empty());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 20);
}

}  // namespace
}  // namespace frazil
