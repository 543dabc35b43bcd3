#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cli/flags.hpp"
#include "cli/help.hpp"
#include "cli/terminal.hpp"
#include "formats/fixture.hpp"

namespace frazil {
namespace {

using Words = std::vector<std::string>;

JobType blur() {
  return {.name = "blur",
          .summary = "Blurs maps.",
          .inputs = {{.name = "map", .help = "The maps.", .repeatable = true},
                     {.name = "mask", .help = "Where.", .optional = true}},
          .parameters =
              {{.name = "width", .help = "How much.", .unit = "Å", .default_value = "5", .maximum = 9},
               {.name = "shape", .type = ParameterType::kText, .help = "Of a|b.", .choices = {"a", "b"}},
               {.name = "invert", .type = ParameterType::kFlag, .help = "Turns it over."}},
          .outputs = {{.name = "map", .file = "map.mrc", .help = "Blurred."}}};
}

ParsedFlags parse(const Words& words) {
  return parse_flags("blur", words, blur().parameters, blur().inputs);
}

TEST(Flags, TakeValuesInEitherFormAndNegativeNumbers) {
  const ParsedFlags parsed = parse({"--width", "-3", "--invert", "--shape=a=b", "word", "--", "--mask"});
  EXPECT_EQ(parsed.parameters,
            (std::map<std::string, std::string>{{"width", "-3"}, {"invert", "yes"}, {"shape", "a=b"}}));
  EXPECT_EQ(parsed.operands, (Words{"word", "--mask"}));
}

TEST(Flags, ARepeatableInputTakesWhatAWildcardGives) {
  EXPECT_EQ(parse({"--map", "a", "b", "--invert", "--map=c"}).inputs.at("map"), (Words{"a", "b", "c"}));
}

TEST(Flags, MistakesAreNamed) {
  EXPECT_TRUE(fails_with("--mask: is given twice", [] { parse({"--mask", "a", "--mask", "b"}); }));
  EXPECT_TRUE(fails_with("--width: needs a value", [] { parse({"--width", "--invert"}); }));
  EXPECT_TRUE(fails_with("--mask: needs a value", [] { parse({"--mask", ""}); }));
  EXPECT_TRUE(fails_with("Did you mean --width?", [] { parse({"-width", "3"}); }));
  EXPECT_TRUE(fails_with("Did you mean --invert?", [] { parse({"--inv"}); }));
}

TEST(Help, ComesFromTheDeclaration) {
  const std::string help = help_text(blur());
  for (const char* part :
       {"Usage: frazil blur --map SOURCE... --out DIR [FLAGS]\n", "The maps. (required)\n", "--shape a|b ",
        "How much. (Å; at most 9; default: 5)\n", "map.mrc ", "--threads N "}) {
    EXPECT_NE(help.find(part), std::string::npos) << part << " is not in\n" << help;
  }
}

TEST(Help, TheReferencePageKeepsItsTablesWhole) {
  const std::string page = reference_page(std::vector{blur()}, {});
  EXPECT_NE(page.find("| [`blur`](#blur) | Blurs maps. |\n"), std::string::npos);
  EXPECT_NE(page.find("| `--shape a\\|b` | Of a\\|b. |\n"), std::string::npos);
}

TEST(ProgressBar, EstimatesTheTimeLeftFromTheRateSoFar) {
  EXPECT_EQ(progress_text({"Aligning", 1, 4}, 30, 0), "Aligning  25%  1 min 30 s left");
  EXPECT_EQ(progress_text({"Aligning", 1, 4}, 1, 80), "Aligning  ━━━━━━╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌  25%  3.0 s left");
  EXPECT_EQ(progress_text({"Aligning", 0, 4}, 1, 0), "Aligning  0%");
  EXPECT_EQ(progress_text({"Aligning", 9, 4}, 1, 0), "Aligning  100%  0.0 s left");
  EXPECT_EQ(progress_text({"Reading", 0, 0}, 12, 0), "Reading  12 s");
}

TEST(ProgressBar, NeverWraps) {
  for (int width = 1; width < 120; ++width) {
    for (const std::uint64_t total : {0, 7}) {
      EXPECT_LT(display_width(progress_text({"Iteration 3, to 7.6 Å", 3, total}, 4000, width)), width);
    }
  }
}

}  // namespace
}  // namespace frazil
