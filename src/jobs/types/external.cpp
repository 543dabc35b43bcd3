#include <algorithm>
#include <array>
#include <set>

#include "formats/file.hpp"
#include "formats/mrc.hpp"
#include "formats/pixels.hpp"
#include "jobs/import/import_report.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/picks_input.hpp"
#include "jobs/picks_output.hpp"
#include "jobs/record.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr auto kMicrographs = ExposureKind::kMicrographs;

std::vector<Output> map_outputs() {
  return {{"map", DataKind::kMap, "map.mrc", "A map."},
          {"half_a", DataKind::kMap, "half_a.mrc", "The first half map."},
          {"half_b", DataKind::kMap, "half_b.mrc", "The second half map."},
          {"mask", DataKind::kMask, "mask.mrc", "A mask."}};
}

std::string flag_of(const Output& output) {
  std::string flag = output.name;
  std::ranges::replace(flag, '_', '-');
  return flag;
}

void take_map(Job& job, const Output& output) {
  const MrcReader reader(job.input(flag_of(output)).file);
  job.require_memory(reader.header().shape().size() * sizeof(float),
                     "Crop or bin " + reader.path().string() + ".");
  if (reader.header().pixel_size() <= 0)
    throw InputError(reader.path(), "gives no pixel size", "Write it into the file's header.");
  const Volume map = reader.read_volume();
  if (!all_finite({map.data(), map.size()}))
    throw InputError(reader.path(), "holds NaN or infinity", "Replace those values, which no job can use.");
  write_volume(job.output(output.name), map, reader.header().placement);
  job.result("pixel_size", map.pixel_size, "Pixel size", "Å");
  job.report().section(output.file);
  report_imported_map(job.report(), map, reader.header());
}

void take_picks(Job& job) {
  ParticleTable picks = load_picks(job, job.input("picks"));
  require_picks(picks.rows);
  if (!picks.rows.has(kUidLabel)) assign_pick_uids(picks.rows);
  save_pick_table(job, picks, {});
  report_pick_counts(job.report(), categorise(picks.rows.column("rlnMicrographName")).of_row, "Picks");
}

void copy_whole(const fs::path& from, const fs::path& to) {
  const InputFile input(from);
  OutputFile output(to);
  std::vector<std::byte> piece(std::min<std::uint64_t>(input.size(), std::uint64_t{16} << 20U));
  for (std::uint64_t done = 0; done < input.size(); done += piece.size()) {
    piece.resize(std::min<std::uint64_t>(piece.size(), input.size() - done));
    input.read(done, piece);
    output.write(piece);
  }
  output.commit();
}

void take_files(Job& job) {
  std::set<fs::path> names;
  for (const Source& source : job.inputs("files")) {
    if (!names.insert(source.file.filename()).second)
      throw InputError(source.file, "has the same name as another of --files", "Rename one of them.");
    copy_whole(source.file, job.output("files") / source.file.filename());
  }
  job.result("files", names.size(), "Files");
}

void run(Job& job) {
  if (job.record().inputs.size() == (job.has_input("from") ? 1 : 0))
    throw InputError("external", "is given no result", "Give a table, a map or --files.");
  if (job.was_given("program")) job.result("program", job.parameters().text("program"), "Program");
  if (job.has_input("particles")) save_table(job, load_table(job));
  if (job.has_input("micrographs")) save_exposures(job, load_exposures(job, kMicrographs), kMicrographs);
  if (job.has_input("picks")) take_picks(job);
  for (const Output& output : map_outputs()) {
    if (job.has_input(flag_of(output))) take_map(job, output);
  }
  if (job.has_input("files")) take_files(job);
}

}  // namespace

JobType external_job() {
  std::vector<Input> inputs{
      particles_input(),
      exposures_input(kMicrographs),
      {.name = "picks", .kind = DataKind::kPicks, .help = "Picks, in any format that `import` reads."}};
  std::vector<Output> outputs{particles_output(), exposures_output(kMicrographs), pick_outputs().front(),
                              pick_outputs().back()};
  for (const Output& map : map_outputs()) {
    inputs.push_back({.name = flag_of(map), .kind = map.kind, .help = map.help});
    outputs.push_back(map);
  }
  inputs.push_back({.name = "files",
                    .help = "Any other files, or patterns of them.",
                    .repeatable = true,
                    .takes_files = true});
  inputs.push_back({.name = "from",
                    .help = "The jobs that the program worked on, which become this one's parents.",
                    .repeatable = true,
                    .is_whole_job = true});
  for (Input& input : inputs) input.optional = true;
  outputs.push_back({"files", DataKind::kOther, "files/", "Copies of --files."});
  outputs.push_back(rejected_exposures_output(kMicrographs));
  return {.name = "external",
          .summary = "Takes in the results of another program, as a job.",
          .description =
              "Tables, maps and files are copied into the job's folder, where later jobs find them like any "
              "other outputs. Tables keep all their columns and ids. The images that they name stay where "
              "they are.",
          .example = "--program cryoDRGN --from refined --particles kept.star --out filtered",
          .inputs = std::move(inputs),
          .parameters = {{.name = "program",
                          .type = ParameterType::kText,
                          .help = "The program's name and version, for the record."}},
          .outputs = std::move(outputs),
          .run = run};
}

}  // namespace frazil
