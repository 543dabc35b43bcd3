
#include "core/format.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_class_output.hpp"
#include "jobs/particle_io.hpp"
#include "methods/heterogeneous/heterogeneous.hpp"
#include "methods/maps/envelope.hpp"

namespace frazil {
namespace {

constexpr int kMostClasses = 24, kUsualDecoys = 3;

int choose_decoys(Job& job, int maps) {
  const bool given = job.parameters().has("decoys");
  const int decoys = given ? job.parameters().integer("decoys") : maps == 1 ? kUsualDecoys : 0;
  if (!given) job.chose("decoys", decoys, maps == 1 ? "there is one map" : "there are several maps");
  if (maps + decoys < 2 || maps + decoys > kMostClasses) {
    throw InputError(
        "--map", formatted("the maps ({}) and decoys ({}) come to {}", maps, decoys, maps + decoys),
        formatted("Give from 2 to {} in all; for one map alone, use `frazil refine`.", kMostClasses));
  }
  return decoys;
}

void run(Job& job) {
  const Values& parameters = job.parameters();
  const auto map_count = static_cast<int>(job.inputs("map").size());
  const int decoys = choose_decoys(job, map_count);
  LoadedParticles particles = load_alignable(job);
  ParticleSet& set = particles.set;
  check_classifiable(job, particles, map_count + decoys);
  std::vector<Volume> maps;
  std::optional<double> measured;
  for (const Source& source : job.inputs("map")) {
    maps.push_back(read_reference(job, source, set));
    if (!parameters.has("diameter")) measured = std::max(measured, estimate_diameter(maps.back()));
  }
  const HeterogeneousSettings settings{
      .decoys = decoys,
      .diameter = choose_diameter(job, set, measured, "measured on the maps"),
      .symmetry = Symmetry(parameters.text("symmetry")),
      .initial_resolution = parameters.real("initial-resolution"),
      .resolution = parameters.has("resolution") ? parameters.real("resolution") : 0,
      .until_stable = parameters.flag("until-stable")};
  job.require_memory(heterogeneous_bytes(set, map_count, settings) + table_bytes(particles.table.rows),
                     "Use fewer classes, or a coarser --resolution.");

  const JobBench bench(job, particles);
  std::vector<std::string> starts(map_count + decoys, "a decoy");
  for (int i = 0; i < map_count; ++i) {
    const Source& source = job.inputs("map")[i];
    check_axes(job, (*bench).backend, source, settings.symmetry, settings.diameter, maps[i]);
    starts[i] = source.file.string();
  }
  const HeterogeneousResult result = refine_heterogeneous(*bench, set, maps, settings);
  write_map_classes(job, particles, result.classes, settings.symmetry, starts);
  job.result("rounds", result.counts.size() - 1, settings.until_stable ? "Rounds" : "");
  if (!settings.until_stable) return;
  ReportTable rounds{.title = "Rounds",
                     .header = {"Round", "Particles", "Kept"},
                     .caption =
                         "The first round drops none unless it is the last. The second judges them all "
                         "again, with sharper maps."};
  for (std::size_t i = 1; i < result.counts.size(); ++i) {
    rounds.rows.push_back(
        {std::to_string(i), std::to_string(result.counts[i - 1]), std::to_string(result.counts[i])});
  }
  job.report().table(rounds);
}

Resources estimate(const JobRecord& record) {
  const Values& parameters = record.parameters;
  const ParticleSketch sketch = sketch_particles(record);
  const HeterogeneousSettings settings{
      .decoys = parameters.has("decoys") ? parameters.integer("decoys") : kUsualDecoys,
      .diameter = sketch.diameter,
      .symmetry = {},
      .initial_resolution = parameters.real("initial-resolution"),
      .resolution = parameters.real_or("resolution", 0)};
  const auto maps = static_cast<int>(record.inputs.at("map").size());
  return sketch.beside(heterogeneous_bytes(sketch.set, maps, settings));
}

}  // namespace

JobType refine_heterogeneous_job() {
  return {
      .name = "refine-heterogeneous",
      .summary = "Sorts particles among several maps, and refines them all.",
      .description =
          "Classes are numbered in the order of the maps, and then the decoys. To clean a set, give one good "
          "map: junk goes to the decoys, and `select --classes 1` or `select --auto` keeps the rest.",
      .example = "--particles selected --map ab-initio --decoys 3 --until-stable --out sorted",
      .inputs = {particles_input(),
                 {.name = "map",
                  .kind = DataKind::kMap,
                  .help = "A starting map, of any box, pixel size and grey scale.",
                  .repeatable = true}},
      .parameters =
          {{.name = "decoys",
            .type = ParameterType::kInteger,
            .help = "How many junk references to make and add.",
            .automatic = "3 with one map, and none with several",
            .minimum = 0,
            .maximum = kMostClasses - 1},
           {.name = "until-stable",
            .type = ParameterType::kFlag,
            .help = "Repeats on the good classes' particles, with new decoys, until those keep 95% of them."},
           symmetry_parameter(),
           diameter_parameter("measured on the maps"),
           initial_resolution_parameter("20"),
           {.name = "resolution",
            .help = "The finest detail that alignment uses.",
            .unit = "Å",
            .automatic = "the diameter over 22",
            .minimum = 2,
            .maximum = 100}},
      .outputs = map_class_outputs(),
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_finish_early = true,
      .can_split = true};
}

}  // namespace frazil
