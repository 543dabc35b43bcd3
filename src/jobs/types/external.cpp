#include <algorithm>
#include <set>

#include "jobs/exposures.hpp"
#include "jobs/external/results.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/picks_output.hpp"
#include "jobs/record.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr auto kMicrographs = ExposureKind::kMicrographs;

void take_files(Job& job) {
  if (!job.has_input("files")) return;
  std::set<fs::path> names;
  for (const Source& source : job.inputs("files")) {
    if (!names.insert(source.file.filename()).second)
      throw InputError(source.file, "has the same name as another of --files", "Rename one of them.");
    take_file(job, source.file, job.output("files") / source.file.filename());
  }
  job.result("files", names.size(), "Files");
}

void run(Job& job) {
  if (job.record().inputs.size() == (job.has_input("from") ? 1 : 0))
    throw InputError("external", "is given no result", "Give a table, a map or --files.");
  const Values& given = job.parameters();
  if (given.has("resolution")) job.result("resolution", given.real("resolution"), "Resolution", "Å");
  take_fsc(job);
  const TakenParticles particles = take_particles(job);
  take_class_averages(job, particles.class_sizes);
  take_maps(job, particles.class_sizes);
  particles.report();
  take_exposures(job);
  take_picks(job);
  take_files(job);
  if (given.has("program")) job.result("program", given.text("program"), "Program");
  if (given.has("step")) job.result("step", given.text("step"), "Step");
}

std::vector<Input> inputs() {
  std::vector<Input> all{
      particles_input(),
      {.name = "movies", .kind = DataKind::kMovies, .help = "A STAR or .cs table of movies."},
      {.name = "gain", .help = "The movies' gain reference, which is turned as `import` turns it."},
      {.name = "defects", .help = "The camera's bad pixels, as for `import`."},
      {.name = "micrographs", .kind = DataKind::kMicrographs, .help = "A STAR or .cs table of micrographs."},
      {.name = "picks", .kind = DataKind::kPicks, .help = "Picks, in any format that `import` reads."},
      {.name = "classes",
       .kind = DataKind::kImages,
       .help = "2D class averages: a stack, RELION's model.star or class_averages.star, or CryoSPARC's "
               "templates."},
      {.name = "class-maps",
       .kind = DataKind::kMap,
       .help = "The map of each 3D class, in order. Without --map, the largest class's is the job's map.",
       .repeatable = true}};
  for (const Output& map : external_map_outputs())
    all.push_back({.name = input_for(map), .kind = map.kind, .help = map.help});
  all.push_back({.name = "fsc", .help = "RELION's postprocess.star, for the FSC, resolution and B-factor."});
  all.push_back({.name = "files",
                 .help = "Any other files, or patterns of them.",
                 .repeatable = true,
                 .takes_files = true});
  all.push_back({.name = "from",
                 .help = "The jobs that the program worked on, which become this one's parents.",
                 .repeatable = true,
                 .is_whole_job = true});
  for (Input& input : all) input.optional = true;
  return all;
}

std::vector<Parameter> parameters() {
  const auto text = [](const char* name, const char* help) {
    return Parameter{.name = name, .type = ParameterType::kText, .help = help};
  };
  const auto length = [](const char* name, const char* help, double least) {
    return Parameter{.name = name, .help = help, .unit = "Å", .minimum = least, .maximum = 10000};
  };
  return {
      text("program", "The program's name and version, for the record."),
      text("step", "What the program calls this kind of job."),
      text("settings", "What it was told, for the table of methods."),
      text("origin", "Where it ran, by which `adopt` knows the job again."),
      text("left-out", "The files that `adopt` found damaged, by which it knows when one has been mended."),
      text("like", "The job type of Frazil's that does the same, which decides the jobs offered next."),
      text("symmetry", "The symmetry that it imposed."),
      length("diameter", "Of the particles, for later jobs.", 10),
      length("resolution", "The resolution that it reported.", 0.1),
      {.name = "link",
       .type = ParameterType::kFlag,
       .help = "Makes links to the maps, class averages and files, in place of copies."}};
}

std::vector<Output> outputs() {
  std::vector<Output> all{
      particles_output(),
      exposures_output(ExposureKind::kMovies),
      exposures_output(kMicrographs),
      pick_outputs().front(),
      pick_outputs().back(),
      {"averages", DataKind::kImages, "classes.mrcs", "The class averages."},
      {"classes", DataKind::kOther, "classes.star", "Each class's image, count and resolution."}};
  std::ranges::copy(external_map_outputs(), std::back_inserter(all));
  all.push_back({"fsc", DataKind::kOther, "fsc.star", "A copy of --fsc."});
  all.push_back({"fsc_xml", DataKind::kOther, "fsc.xml", "Its corrected FSC, for deposition in EMDB."});
  all.push_back({"files", DataKind::kOther, "files/", "Copies of --files."});
  all.push_back(rejected_exposures_output(kMicrographs));
  return all;
}

}  // namespace

JobType external_job() {
  return {.name = "external",
          .summary = "Takes in the results of another program, as a job.",
          .description =
              "Tables, maps and files are copied into the job's folder, where later jobs find them like any "
              "other outputs. Tables keep all their columns and ids. The images that they name stay where "
              "they are. `frazil adopt` makes such a job of each in a RELION or CryoSPARC project.",
          .example = "--program cryoDRGN --from refined --particles kept.star --out filtered",
          .inputs = inputs(),
          .parameters = parameters(),
          .outputs = outputs(),
          .run = run};
}

}  // namespace frazil
