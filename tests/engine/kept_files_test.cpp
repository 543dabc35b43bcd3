// The TOML that people write and the JSON that Frazil keeps, when they are oddly saved or damaged.
#include "engine/catalog/job_log.hpp"
#include "engine/lanes/lanes.hpp"
#include "engine/notes.hpp"
#include "engine/queue/helpers.hpp"
#include "engine/toml_file.hpp"
#include "formats/fixture.hpp"
#include "formats/savings.hpp"
#include "jobs/record.hpp"

namespace frazil {
namespace {

using KeptFile = FolderTest;

TEST_F(KeptFile, TomlReadsTheSameHoweverItWasSaved) {
  for (const auto& [how, saved] : savings_of("[[jobs]]\nname = 'a'\nclasses = [\n1, # one\n4]\n")) {
    const TomlNode job = read_toml(put("a.toml", saved)).at("jobs").children.at(0);
    EXPECT_EQ(job.at("name").text(), "a") << how;
    EXPECT_EQ(job.at("classes").texts(), (std::vector<std::string>{"1", "4"})) << how;
  }
}

TEST_F(KeptFile, TomlThatTripsTheLibraryIsRefusedWithItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[\na = 1", "line 1"},
      {"a = [}", "line 1"},
      {"a = 1\nb = é", "line 2"},
      {"\n" + repeated("'='.", 100'000) + "a = 1", "line 2 is nested more than 16 deep"},
      {"a = '''x''''\nb = " + std::string(17, '['), "line 2 is nested more than 16 deep"},
      {std::string(256, 'a') + " = [1, 2]", "more than 255 characters"}};
  for (const auto& one : cases)
    EXPECT_TRUE(fails_with(one.second, [&] { read_toml(put("a.toml", one.first)); }));
}

TEST_F(KeptFile, TomlTextsAndCommentsMayHoldAnything) {
  const std::string marks = repeated(".[", 20);
  const TomlNode root =
      read_toml(put("a.toml", "# it's " + marks + "\na = \"\\\"" + marks + "\"\nb = \"\"\"\\\n é\"\"\""));
  EXPECT_EQ(root.at("a").text(), '"' + marks);
  EXPECT_EQ(root.at("b").text(), "é");
}

TEST_F(KeptFile, JsonThatIsTooDeepOrWideCountsAsDamaged) {
  const std::string deep =
      R"({"a": )" + repeated("[", 200'000) + repeated("]", 200'000) + R"(, "time": "", "b": 1})";
  put("job.json", deep);
  EXPECT_TRUE(fails_with("nested more than 64 deep", [&] { read_record(folder()); }));
  put("events.jsonl", deep + "\n" + R"({"time": "1"})" + "\n");
  EXPECT_EQ(JobLog(folder()).read_more(), std::vector<std::string>{R"({"time": "1"})"});
  EXPECT_FALSE(parse_event(deep));
  EXPECT_FALSE(read_host_facts(deep));
  put("notes.json", "{" + repeated(R"("a": 1, )", 50'000) + R"("format_version": 1})");
  EXPECT_TRUE(fails_with("more than 50000 fields", [&] { read_notes(folder()); }));
}

TEST(SlurmTime, MustFitAnInt) {
  EXPECT_EQ(slurm_seconds("24855-0"), 24855 * 86400.0);
  EXPECT_EQ(slurm_seconds("24856-0"), std::nullopt);
}

}  // namespace
}  // namespace frazil
