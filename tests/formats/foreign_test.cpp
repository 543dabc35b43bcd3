#include <gtest/gtest.h>

#include <limits>

#include "formats/cs_dataset.hpp"
#include "formats/fixture.hpp"
#include "formats/foreign/cryosparc_job.hpp"
#include "formats/foreign/foreign_project.hpp"
#include "formats/foreign/relion_pipeline.hpp"
#include "formats/record_writer.hpp"

namespace frazil {
namespace {

using Foreign = FolderTest;
using JobNames = std::vector<std::string>;

/// `suffix` is "Label" from RELION 4 on.
std::string pipeline_text(const std::string& suffix, const std::string& processes, const std::string& edges) {
  return "data_pipeline_processes\nloop_\n_rlnPipeLineProcessName\n_rlnPipeLineProcessAlias\n"
         "_rlnPipeLineProcessType" +
         suffix + "\n_rlnPipeLineProcessStatus" + suffix + "\n" + processes +
         "data_pipeline_input_edges\nloop_\n_rlnPipeLineEdgeFromNode\n_rlnPipeLineEdgeProcess\n" + edges;
}

TEST_F(Foreign, NumbersAndLabelsGiveTheSamePipeline) {
  const std::string edges =
      "Import/raw/particles.star Schedules/sort/\nImport/job001/ref.mrc Schedules/sort/\n";
  for (const std::string& text :
       {pipeline_text("", "Import/job001/ Import/raw/ 0 2\nSchedules/sort/ None 8 4\n", edges),
        pipeline_text("Label",
                      "Import/job001/ Import/raw/ relion.import.other Succeeded\n"
                      "Schedules/sort/ None relion.class2d.vdam Aborted\n",
                      edges)}) {
    const std::vector<RelionProcess> jobs = read_relion_pipeline(put("default_pipeline.star", text));
    ASSERT_EQ(jobs.size(), 2U);
    EXPECT_EQ(jobs[0].alias, "Import/raw");
    EXPECT_EQ(jobs[0].status, RelionStatus::kSucceeded);
    EXPECT_EQ(jobs[1].type, "Class2D");
    EXPECT_EQ(jobs[1].like, "classify-2d");
    EXPECT_EQ(jobs[1].status, RelionStatus::kAborted);
    EXPECT_EQ(jobs[1].parents, JobNames{"Import/job001"});
  }
}

TEST_F(Foreign, ParentsComeFirstAndCirclesAreBroken) {
  put("default_pipeline.star",
      pipeline_text("", "A/1/ None 7 2\nA/2/ None 7 2\nA/3/ None 7 2\nA/4/ None 7 2\n",
                    "A/2/x A/1/\nA/3/x A/4/\nA/4/x A/3/\nB/9/x A/2/\n"));
  std::vector<std::pair<std::string, JobNames>> found;
  for (const ForeignJob& job : read_foreign_project(folder()).jobs) found.emplace_back(job.name, job.parents);
  EXPECT_EQ(found, (decltype(found){{"A/2", {}}, {"A/1", {"A/2"}}, {"A/3", {}}, {"A/4", {"A/3"}}}));
}

TEST_F(Foreign, OnlyTheCommandsOfANoteCount) {
  const auto options =
      read_relion_note(put("note.txt",
                           "try --sym I next\n ++++ with the following command(s): \n"
                           "`which relion_refine` --i \"a b.star\" --ctf --sym D2 --iter 25\n"
                           " ++++ \n --K 9\n ++++ with the following command(s): \n"
                           "relion_refine --iter 30 --adhoc_bfac -40\n ++++ \n"));
  EXPECT_EQ(options,
            (std::map<std::string, std::string>{
                {"i", "a b.star"}, {"ctf", ""}, {"sym", "D2"}, {"iter", "30"}, {"adhoc_bfac", "-40"}}));
}

TEST_F(Foreign, ACryosparcRecordMayHoldAnything) {
  const CryosparcJob job = read_cryosparc_job(put("job.json", R"({"job_type": "homo_refine", "status": 3,
      "title": "NaN \" NaN", "x": [NaN, -Infinity], "parents": ["J1", {}, "J2"], "params_spec": {"a": 1},
      "input_slot_groups": [7, {"type": "particle", "connections": [{"job_uid": "J2"}]}]})"));
  EXPECT_EQ(job.title, "NaN \" NaN");
  EXPECT_EQ(job.parents, (JobNames{"J2", "J1"}));
  EXPECT_TRUE(fails_with("JSON", [&] { read_cryosparc_job(put("job.json", std::string(100'000, '['))); }));
}

TEST(CsNames, GiveTheOutputAndTheIteration) {
  constexpr std::int64_t kFinal = std::numeric_limits<std::int64_t>::max();
  for (const auto& [file, output, iteration] :
       std::vector<std::tuple<const char*, const char*, std::int64_t>>{
           {"cryosparc_P9_J209_005_particles.cs", "particles", 5},
           {">J12_passthrough_particles_all_classes.cs", "particles", -1},
           {"J1_class_03_final_volume.mrc", "volume_class_3", kFinal},
           {"J1_passthrough_particles_class_0.cs", "particles_class_0", -1},
           {"J7_020_class_averages.cs", "class_averages", 20},
           {"J8_split_0001.cs", "split_0001", -1},
           {"J42_particles_exported.csg", "particles", -1},
           {"J5.cs", "", -1}}) {
    EXPECT_EQ(parse_cs_name(file).output, output) << file;
    EXPECT_EQ(parse_cs_name(file).iteration, iteration) << file;
  }
}

TEST_F(Foreign, RecordsAreReadAsTheyWereWritten) {
  // With many fields the header needs the format's second version.
  for (const int extra : {0, 4000}) {
    RecordWriter writer(3);
    writer.add_uint64("uid", [](std::size_t row) { return ~std::uint64_t{0} - row; });
    writer.add_text("path", [](std::size_t row) { return std::string(row, 'a'); });
    writer.add_float32("pose", 3, [](std::size_t row, std::size_t item) { return 0.5 * double(row + item); });
    for (int i = 0; i < extra; ++i)
      writer.add_uint32("field" + std::to_string(i), 1, [](std::size_t, std::size_t) { return 7; });
    writer.write(folder() / "a.cs");

    const RecordArray read(folder() / "a.cs");
    ASSERT_EQ(read.fields().size(), 3U + extra);
    EXPECT_EQ(read.whole(*read.find("uid"), 2), ~std::uint64_t{0} - 2);
    EXPECT_EQ(read.text(*read.find("path"), 0), "");
    EXPECT_EQ(read.text(*read.find("path"), 2), "aa");
    EXPECT_EQ(read.number(*read.find("pose"), 1, 2), 1.5);
  }
}

}  // namespace
}  // namespace frazil
