#include "jobs/export/export.hpp"

#include <algorithm>
#include <array>

#include "jobs/half_maps_input.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_tools.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/new_images.hpp"

namespace frazil {
namespace {

ExportSources find_sources(const Job& job) {
  if (job.has_input("half-a") != job.has_input("half-b"))
    throw InputError("export", "is given only one half map", "Give both --half-a and --half-b.");
  ExportSources sources;
  // Only the first counts: a map that another job has edited does not go with the half maps of the particles.
  constexpr std::array kOfMaps{"from", "half-a", "map", "particles"};
  const auto* first = std::ranges::find_if(kOfMaps, [&](const char* name) { return job.has_input(name); });
  if (first != kOfMaps.end()) sources.map_job = job_behind(job.input(*first).file);
  const auto source = [&](const char* input, const char* output) {
    if (job.has_input(input)) return std::optional(job.input(input));
    return sources.map_job ? sources.map_job->output(output) : std::nullopt;
  };
  sources.particles = source("particles", "particles");
  sources.half_a = source("half-a", "half_a");
  sources.half_b = source("half-b", "half_b");
  return sources;
}

void export_particles(Job& job, const Source& particles, const std::string& format) {
  std::optional<LoadedParticles> loaded;
  try {
    if (format != "cs") loaded = load_for_export(job, particles);
  } catch (const InputError& error) {
    if (format == "star") throw;
    job.progress().warn("No images are exported. " + error.subject() + ": " + error.cause() + ".");
  }
  if (loaded) {
    export_particle_set(job, *loaded, format.empty());
  } else {
    export_cryosparc(job, particles);
  }
}

void run(Job& job) {
  if (job.record().inputs.empty())
    throw InputError("export", "is given nothing", "Give a job with --from, or --particles or --map.");
  const std::string format = job.was_given("format") ? job.parameters().text("format") : "";
  const ExportSources sources = find_sources(job);
  const bool has_halves = sources.half_a && sources.half_b;
  const bool names_particles = job.has_input("particles") || job.has_input("from");
  const bool takes_particles = format.empty() ? sources.particles && names_particles : format != "emdb";
  const bool takes_maps =
      format.empty() ? has_halves || !takes_particles || job.has_input("map") : format == "emdb";
  if (takes_particles && !sources.particles)
    throw InputError("--format", format + " needs particles", "Give them with --particles.");
  if (takes_maps && !has_halves) {
    throw InputError("export", "finds no half maps, which an EMDB set needs",
                     "Give a refinement's job with --from, or the files with --half-a and --half-b.");
  }
  if (!takes_maps) refuse_parameters(job, {"contour"}, "applies only to an EMDB set");
  if (!takes_particles || format == "cs")
    refuse_parameters(job, {"float16"}, "applies only to a particle set");
  if (!takes_particles || format == "star")
    refuse_parameters(job, {"flip-y", "micrograph-size"}, "applies only to CryoSPARC's files");
  if (job.was_given("micrograph-size") && job.parameters().integers("micrograph-size").size() != 2)
    throw InputError("--micrograph-size", "takes two numbers",
                     "Give the width and the height, as in 5760,4092.");
  if (takes_maps) export_deposition(job, sources);
  if (takes_particles) export_particles(job, *sources.particles, format);
}

std::vector<Input> inputs() {
  std::vector<Input> all{
      {.name = "from", .help = "A job, whose particles and maps are taken.", .is_whole_job = true},
      particles_input(),
      {.name = "map",
       .kind = DataKind::kMap,
       .help = "The job whose maps are deposited; or a file, which is then the primary map."},
      half_map_input(0),
      half_map_input(1),
      mask_input()};
  all.back().help = "A mask under which to take the FSC again, in place of the job's.";
  for (Input& input : all) input.optional = true;
  return all;
}

std::vector<Parameter> parameters() {
  return {
      {.name = "format",
       .type = ParameterType::kText,
       .help = "CryoSPARC's tables, a particle set with its images, or an EMDB set.",
       .automatic = "all that the source allows",
       .choices = {"cs", "star", "emdb"}},
      {.name = "contour",
       .help = "The level at which to show the primary map.",
       .automatic = "from its densities",
       .minimum = -1e9,
       .maximum = 1e9},
      {.name = "micrograph-size",
       .type = ParameterType::kIntegers,
       .help = "The width and height of micrographs that are not at hand, of which CryoSPARC's locations "
               "are fractions.",
       .unit = "px",
       .minimum = 1,
       .maximum = 32768},
      {.name = "flip-y",
       .type = ParameterType::kFlag,
       .help =
           "Counts y from the other edge, for micrographs that CryoSPARC made from the same TIFF movies."},
      float16_parameter()};
}

}  // namespace

JobType export_job() {
  return {
      .name = "export",
      .summary = "Writes particles for CryoSPARC or to take elsewhere, and a map's files for EMDB.",
      .description =
          "--format cs writes CryoSPARC's .cs and .csg files, which name the images where they are. --format "
          "star copies the particles' images into new stacks, so that the folder can be moved anywhere. "
          "--format emdb gathers a refinement's maps, FSC and picture, with a table of methods and their "
          "citations.\n\n"
          "Without --format it writes all that the source allows, and the .cs file names the new stacks.",
      .example = "--particles refined --format cs --out exported",
      .inputs = inputs(),
      .parameters = parameters(),
      .outputs = {{"particles", DataKind::kParticles, "particles.star",
                   "With paths that start at this folder."},
                  stacks_output(),
                  {"cs", DataKind::kParticles, "particles.cs", "The particles, as a NumPy record array."},
                  {"csg", DataKind::kOther, "particles.csg", "What CryoSPARC's Import Result Group takes."},
                  {"emdb", DataKind::kOther, "emdb/",
                   "The primary map, half maps, mask, FSC, picture, methods and citations."},
                  rejected_output()},
      .run = run};
}

}  // namespace frazil
