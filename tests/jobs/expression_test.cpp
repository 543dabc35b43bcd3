#include "jobs/expression/expression.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <string>
#include <vector>

#include "formats/fixture.hpp"

namespace frazil {
namespace {

class Expression : public testing::Test {
 protected:
  Expression() {
    rows_.source = "rows.star";
    set(rows_, "rlnDefocusU", {"12000.000000", "2e4", "nan", "9000"});
    set(rows_, "rlnClassNumber", {"1", "2.000000", "3", "4"});
    set(rows_, "rlnMicrographName", {"a/grid1_x.mrc", "a/grid2_x.mrc", "b/grid 2.mrc", "Ångström.mrc"});
    set(rows_, "frazilUid", {"18446744073709551615", "18446744073709551614", "7", "8"});
    set(rows_, "odd/name", {"5", "None", "3", "5"});
    set(optics_, "rlnVoltage", {"300", "200"});
  }

  static void set(Table& table, const std::string& label, const std::vector<std::string>& values) {
    table.set_texts(label, values);
  }

  /// One digit for each row.
  std::string where(const std::string& text) const {
    std::string digits;
    for (const bool holds : test_rows("--where", text, {rows_, &optics_, groups_}))
      digits += holds ? '1' : '0';
    return digits;
  }

  double value(const std::string& text) const { return evaluate_rows("--score", text, {rows_}).front(); }

  testing::AssertionResult refuses(const std::string& text, const std::string& words) const {
    return fails_with(words, [&] { where(text); });
  }

 private:
  Table rows_{"particles"}, optics_{"optics"};
  std::vector<int> groups_{0, 1, 1, 0};
};

TEST_F(Expression, CalculatesAsMathematicsDoes) {
  const std::vector<std::pair<std::string, double>> cases = {{"1 + 2 * 3", 7},
                                                             {"(1 + 2) * 3", 9},
                                                             {"8 - 3 - 2", 3},
                                                             {"8 / 4 / 2", 1},
                                                             {"-2^2", -4},
                                                             {"2^3^2", 512},
                                                             {"2 ** -1", 0.5},
                                                             {"-30 % 360", 330},
                                                             {"1.5e+3-.5", 1499.5},
                                                             {"hypot(3, 4) + abs(-1)", 6},
                                                             {"min(2, max(1, 3))", 2},
                                                             {"floor(-1.5) * round(2.6)", -6},
                                                             {"sqrt(9) + log(exp(2))", 5},
                                                             {"sin(90) + cos(180)", 0},
                                                             {"median(DefocusU)", 12000},
                                                             {"mean(row)", 2.5},
                                                             {"std(row)^2", 1.25},
                                                             {"percentile(DefocusU, 75)", 16000}};
  for (const auto& [text, wanted] : cases) EXPECT_NEAR(value(text), wanted, 1e-12) << text;
}

TEST_F(Expression, SelectsTheRightRows) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"rlnDefocusU / 10000 == 1.2", "1000"},
      {"9000 < rlnDefocusU <= 20000", "1100"},
      {"rlnDefocusU != 9000", "1110"},
      {"not finite(rlnDefocusU)", "0010"},
      {"row == 1 or row == 2 and row == 3", "1000"},
      {"not row == 1 and row < 3", "0100"},
      {"rlnClassNumber in (2, 4)", "0101"},
      {"rlnClassNumber not in [2]", "1011"},
      {"rlnClassNumber == row", "1111"},
      {"`odd/name` == rlnClassNumber", "0010"},
      {"`odd/name` != 'None' and `odd/name` > 4", "1001"},
      {"rlnVoltage < 300", "0110"},
      {"rlnMicrographName == 'b/grid 2.mrc'", "0010"},
      {"rlnMicrographName < \"b\"", "1100"},
      {"contains(rlnMicrographName, 'Å') or matches(rlnMicrographName, '*grid[2-9]_*')", "0101"},
      {"frazilUid == 18446744073709551614", "0100"},
      {"frazilUid % 2 == 1", "1010"}};
  for (const auto& [text, wanted] : cases) EXPECT_EQ(where(text), wanted) << text;
}

TEST_F(Expression, ReadsWhatPeopleTypeAndPaste) {
  for (const char* text :
       {"_rlnDefocusU>=12000&&classnumber=2", "defocusu ≥ 12000 AND NOT (Voltage <> 200)",
        "\tmicrographName\u00a0== “a/grid2_x.mrc”\r\n", "(row > 1) & !(row − 2 > 0 || uid ≤ +8)"}) {
    EXPECT_EQ(where(text), "0100") << text;
  }
}

TEST_F(Expression, PointsAtTheFault) {
  EXPECT_TRUE(refuses("'Å' == rlnDefocsU",
                      "at character 8, rows.star has no column rlnDefocsU. Did you mean rlnDefocusU?"));
  EXPECT_TRUE(refuses("'Å' == rlnDefocsU", "\n    'Å' == rlnDefocsU\n           ^^^^^^^^^^"));
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"row > 1,5", "Write decimals with a point"},
      {"row >", "at character 6, expected a value but found the end"},
      {"(row > 1", "expected ')'"},
      {"row > 2um", "'2um' is not a number"},
      {"row == 1 or 2", "at character 13, expected a condition but found a number"},
      {"rlnDefocusU", "expected a condition but found a column"},
      {"row + 'a' > 1", "at character 7, expected a number but found text"},
      {"row == 'a", "never closed"},
      {"row § 1", "'§' has no meaning"},
      {"sqr(row) > 1", "Did you mean sqrt?"},
      {"abs(row, 2) > 1", "takes one value, not 2"},
      {"percentile(row, 101) > 1", "no percentage"},
      {"`odd/name` > 4", "odd/name in row 2 of block data_particles is \"None\", not a number"}};
  for (const auto& [text, words] : cases) EXPECT_TRUE(refuses(text, words)) << text;
}

TEST_F(Expression, StatesItsLimitsRatherThanOverflowingTheStack) {
  EXPECT_TRUE(refuses(std::string(50000, '('), "nested more than 100"));
  EXPECT_TRUE(refuses(std::string(50000, '-'), "nested more than 100"));
  std::string sum = "0", list = "row in (3";
  for (int i = 5; i < 5000; ++i) {
    sum += "+1";
    list += "," + std::to_string(i);
  }
  EXPECT_TRUE(refuses(sum + " > 0", "more than 1000 operators"));
  EXPECT_EQ(where(list + ")"), "0010");
}

TEST_F(Expression, AnyWordsGiveAnAnswerOrAnInputError) {
  const std::vector<std::string> words = {
      "row", "uid", "MicrographName", "1",         "'a'",     "(",   ")", ",", "<", "==", "-", "^", "in",
      "not", "and", "mean(",          "contains(", "finite(", "\xc3"};
  EXPECT_TRUE(rc::check([&](const std::vector<std::uint8_t>& choices) {
    std::string text;
    for (const std::uint8_t choice : choices) {
      text += words[choice % words.size()] + ' ';
      try {
        RC_ASSERT(where(text).size() == 4U);
      } catch (const InputError& error) {
        RC_ASSERT(!error.remedy().empty());
      }
    }
  }));
}

}  // namespace
}  // namespace frazil
