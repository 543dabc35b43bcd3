#include <algorithm>

#include "core/format.hpp"
#include "formats/image_names.hpp"
#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/class_report.hpp"
#include "jobs/estimates.hpp"
#include "jobs/particle_io.hpp"
#include "methods/classification/classification_2d.hpp"

namespace frazil {
namespace {

constexpr int kFewestClasses = 2, kUsualClasses = 50, kParticlesPerClass = 75;

int choose_classes(Job& job, std::size_t particles) {
  const bool given = job.parameters().has("classes");
  const auto suited = static_cast<int>(std::min<std::size_t>(kUsualClasses, particles / kParticlesPerClass));
  const int classes = given ? job.parameters().integer("classes") : std::max(kFewestClasses, suited);
  if (particles < std::size_t(classes)) {
    throw InputError(job.input("particles").file.string(),
                     formatted("it has fewer particles ({}) than classes ({})", particles, classes),
                     "Lower --classes, or give more particles: a class needs some dozens.");
  }
  if (!given) job.chose("classes", classes, formatted("to suit {} particles", particles));
  return classes;
}

void write_averages(Job& job, const std::vector<Class2d>& classes, std::size_t particles) {
  const std::filesystem::path file = job.output("averages");
  MrcStackWriter stack(file, classes[0].average.shape(), classes[0].average.pixel_size);
  Table table("classes");
  for (const char* label :
       {"rlnClassNumber", "rlnReferenceImage", "rlnClassDistribution", "frazilParticleCount",
        "rlnEstimatedResolution", "frazilClassScore", "frazilClassRemark"}) {
    table.set(Column(label));
  }
  for (const auto& [average, count, resolution, score] : classes) {
    const auto index = static_cast<std::uint32_t>(stack.count());
    stack.append(average.section(0));
    table.append_row(std::array<std::string_view, 7>{
        std::to_string(index + 1), format_image_name(index, job.table_path(file)),
        format_number(static_cast<double>(count) / static_cast<double>(particles)), std::to_string(count),
        formatted("{:.2f}", resolution), format_number(score.value), score.remark});
  }
  stack.commit();
  write_star(job.output("classes"), std::array{std::move(table)});
}

void store_classes(Table& rows, const ParticleSet& set, const Classified& classified) {
  std::vector<std::int64_t> numbers;
  std::vector<float> angles, xs, ys;
  std::vector<double> scores;
  for (std::size_t i = 0; i < set.particles.size(); ++i) {
    const auto& [rotation, origin] = set.particles[i].pose;
    numbers.push_back(classified.assignments[i] + 1);
    scores.push_back(classified.classes[classified.assignments[i]].score.value);
    angles.push_back(static_cast<float>(degrees(std::atan2(rotation.rows[0].y, rotation.rows[0].x))));
    xs.push_back(static_cast<float>(origin.x));
    ys.push_back(static_cast<float>(origin.y));
  }
  rows.set_integers("rlnClassNumber", numbers);
  rows.set_numbers("rlnAnglePsi", angles);
  rows.set_numbers("rlnOriginXAngst", xs);
  rows.set_numbers("rlnOriginYAngst", ys);
  rows.set_numbers("frazilClassScore", scores);
  // An earlier 3D pose does not go with the new angle.
  for (const char* label : {"rlnAngleRot", "rlnAngleTilt"}) {
    if (rows.has(label)) rows.fill(label, "0");
  }
}

void run(Job& job) {
  const Values& parameters = job.parameters();
  LoadedParticles particles = load_alignable(job);
  ParticleSet& set = particles.set;
  check_box(job.input("particles").file, set);
  ClassificationSettings settings{.classes = choose_classes(job, set.particles.size()),
                                  .max_resolution = parameters.real("max-resolution"),
                                  .iterations = parameters.integer("iterations"),
                                  .batch_per_class = parameters.integer("batch-per-class")};
  const JobBench bench(job, particles);
  const Survey survey = survey_particles(*bench, set);
  settings.diameter = choose_diameter(job, set, survey.diameter, "measured on the mean of the images");
  job.require_memory(classification_bytes(set, settings), "Lower --classes, or downsample the particles.");
  if (survey.contrast == Contrast::kNone) {
    job.progress().warn(
        "Taken together, the images show no particle at their centres: they are too few, or noise, or far "
        "off centre. The averages may be aligned noise.");
  }
  settings.observer = [&](const std::vector<ClassIteration>& so_far) { job.publish(share_plot(so_far)); };
  const Classified classified = classify_2d(*bench, set, survey, settings);

  store_classes(particles.table.rows, set, classified);
  save_particles(job, particles, {});
  write_averages(job, classified.classes, set.particles.size());
  report_classes(job, classified, settings.diameter);
}

Resources estimate(const JobRecord& record) {
  const Values& parameters = record.parameters;
  const ParticleSketch sketch = sketch_particles(record);
  ClassificationSettings settings{
      .classes = parameters.has("classes") ? parameters.integer("classes") : kUsualClasses,
      .max_resolution = parameters.real("max-resolution")};
  settings.diameter = sketch.diameter;
  return sketch.beside(classification_bytes(sketch.set, settings));
}

}  // namespace

JobType classify_2d_job() {
  return {
      .name = "classify-2d",
      .summary = "Sorts particles into 2D classes, and scores each class.",
      .description =
          "Needs no reference. The averages are corrected for the CTF, centred, upright and sorted by their "
          "counts. Each has a score from 0 to 1, and `select --auto` keeps those with at least 0.5.\n\n"
          "Origins in the table centre the search. The new in-plane angles and origins replace any pose.",
      .example = "--particles particles.star --classes 50 --diameter 180 --out classes",
      .inputs = {particles_input()},
      .parameters =
          {{.name = "classes",
            .type = ParameterType::kInteger,
            .help = "The number of classes.",
            .automatic = "one for every 75 particles, up to 50",
            .minimum = kFewestClasses,
            .maximum = 400},
           diameter_parameter("measured on the mean of the images"),
           {.name = "max-resolution",
            .help = "Images are aligned on no finer detail than this. The averages are not limited by it.",
            .unit = "Å",
            .default_value = "6",
            .minimum = 2,
            .maximum = 200},
           {.name = "iterations",
            .type = ParameterType::kInteger,
            .help = "Minibatches before the pass over all the particles. Faint particles gain from more.",
            .default_value = "16",
            .minimum = 5,
            .maximum = 200},
           {.name = "batch-per-class",
            .type = ParameterType::kInteger,
            .help = "Particles in a minibatch, for each class. Faint particles gain from more.",
            .default_value = "100",
            .minimum = 10,
            .maximum = 2000}},
      .outputs = {particles_output(),
                  {"averages", DataKind::kImages, "classes.mrcs", "The class averages, on the images' grid."},
                  {"classes", DataKind::kOther, "classes.star",
                   "Each class's count, resolution, score and remark."},
                  rejected_output()},
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_finish_early = true,
      .can_split = true};
}

}  // namespace frazil
