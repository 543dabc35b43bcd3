
#include "methods/ab_initio/ab_initio.hpp"
#include "core/format.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/map_class_output.hpp"
#include "jobs/particle_io.hpp"
#include "methods/classification/survey.hpp"

namespace frazil {
namespace {

void tell_findings(Job& job, const AbInitioResult& result, const Symmetry& imposed) {
  constexpr double kPreferred = 0.5, kPoorSymmetry = 0.3;
  const std::string& seen = result.suggested.name();
  job.result("suggested_symmetry", seen, "Symmetry that it shows");
  job.result("view_concentration", result.concentration);
  if (imposed.order() > 1 && result.imposed_correlation < kPoorSymmetry) {
    job.progress().warn(
        formatted("Before {} was imposed, the map hardly showed it: the correlation with its symmetry "
                  "mates was {:.2f}. Check the map, or run without --symmetry.",
                  imposed.name(), result.imposed_correlation));
  }
  if (result.concentration > kPreferred) {
    job.progress().warn(
        formatted("The particles have a preferred orientation: {:.0f}% are seen within 30° of one axis. "
                  "The map may be flattened or wrong along it.",
                  100 * result.concentration));
  }
  ReportTable starts{
      .title = "Starts",
      .header = {"Start", "Log-likelihood for a particle"},
      .caption = "The highest was kept. Starts that reach the same map score nearly the same."};
  for (const double score : result.start_scores)
    starts.rows.push_back({std::to_string(starts.rows.size() + 1), formatted("{:.2f}", score)});
  job.report().table(starts);
}

void run(Job& job) {
  const Values& parameters = job.parameters();
  LoadedParticles particles = load_alignable(job);
  ParticleSet& set = particles.set;
  const int classes = parameters.integer("classes");
  check_classifiable(job, particles, classes);
  const JobBench bench(job, particles);
  const Survey survey = survey_particles(*bench, set);
  if (survey.contrast == Contrast::kNone) {
    job.progress().warn(
        "Taken together, the images show no particle at their centres, so the map may be aligned noise.");
  }
  // An empty shell that nearly fills its box looks dark too, so this neither stops nor inverts the images.
  if (survey.contrast == Contrast::kDark) {
    job.progress().warn(
        "Dark particles give a wrong map, and wrong findings on its symmetry and views. Use this one only if "
        "they are white, hollow and nearly fill the box.");
  }
  const AbInitioSettings settings{
      .classes = classes,
      .diameter = choose_diameter(job, set, survey.diameter, "measured on the particles"),
      .symmetry = Symmetry(parameters.text("symmetry")),
      .starts = parameters.has("starts") ? parameters.integer("starts") : 0,
      .resolution = parameters.has("resolution") ? parameters.real("resolution") : 0};
  job.require_memory(ab_initio_bytes(set, settings) + table_bytes(particles.table.rows),
                     "Use fewer classes, or a coarser --resolution.");

  const AbInitioResult result = ab_initio(*bench, set, survey.noise, settings);
  write_map_classes(job, particles, result.classes, settings.symmetry);
  tell_findings(job, result, settings.symmetry);
}

Resources estimate(const JobRecord& record) {
  const ParticleSketch sketch = sketch_particles(record);
  return sketch.beside(
      ab_initio_bytes(sketch.set, {.classes = record.parameters.integer("classes"),
                                   .diameter = sketch.diameter,
                                   .symmetry = {},
                                   .resolution = record.parameters.real_or("resolution", 0)}));
}

}  // namespace

JobType ab_initio_job() {
  return {
      .name = "ab-initio",
      .summary = "Makes first maps from the particles alone.",
      .description =
          "It works without symmetry, from several random starts, and keeps the one that explains the "
          "particles best. It then says which symmetry it sees, and imposes --symmetry on the axes that it "
          "finds. Classes are sorted with the best first.\n\n"
          "Projections cannot tell a map from its mirror image, so the hand is a matter of chance.",
      .example = "--particles selected --diameter 180 --symmetry D2 --out first",
      .inputs = {particles_input()},
      .parameters = {{.name = "classes",
                      .type = ParameterType::kInteger,
                      .help = "How many maps to make.",
                      .default_value = "1",
                      .minimum = 1,
                      .maximum = 6},
                     symmetry_parameter(),
                     diameter_parameter("measured on the particles"),
                     {.name = "starts",
                      .type = ParameterType::kInteger,
                      .help = "How many random starts to try.",
                      .automatic = "4 to 8, until two agree",
                      .minimum = 1,
                      .maximum = 100},
                     {.name = "resolution",
                      .help = "Where to end. Small and membrane proteins may need 5 to 8 Å.",
                      .unit = "Å",
                      .automatic = "from a tenth of the diameter, finer if the map is still unclear",
                      .minimum = 3,
                      .maximum = 100}},
      .outputs = map_class_outputs(),
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_finish_early = true,
      .can_split = true};
}

}  // namespace frazil
