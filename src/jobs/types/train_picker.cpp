#include <algorithm>

#include "formats/picker_file.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/estimates.hpp"
#include "jobs/pick_report.hpp"
#include "jobs/picker/images.hpp"
#include "jobs/picker/labels.hpp"
#include "jobs/picker/training_report.hpp"

namespace frazil {
namespace {

constexpr const char* kNothingLearned =
    "The held-out labels score little better than other places, so this picker is of no use. Check in the "
    "report that the labels lie on particles, and check --diameter. Faint particles need more labels.";

PickerTraining choose_training(Job& job, const LabelledImages& data) {
  const Values& given = job.parameters();
  PickerTraining training{.steps = usual_training_steps(data), .seed = job.seed()};
  if (given.has("steps")) {
    training.steps = static_cast<int>(given.integer("steps"));
  } else {
    job.chose("steps", training.steps, "from the number of labels");
  }
  if (given.has("expected"))
    training.particles = given.real("expected") * static_cast<double>(data.images.size());
  return training;
}

void report_examples(Job& job, const Exposures& micrographs, std::span<const LabelledMicrograph> labelled,
                     const PickerModel& model) {
  constexpr std::size_t kShown = 2;
  Devices& devices = job.devices();
  const PickingGrid grid = learned_grid(model);
  for (const LabelledMicrograph& one : labelled.first(std::min(kShown, labelled.size()))) {
    const PickingImage image = read_picking_image(devices, micrographs, one.row, grid, model.bright);
    const FieldPicks found = pick_with_model(devices, model, learned_rules(model, model.diameter), image);
    report_pick_overlay(job.report(), devices, micrographs.files[one.row].filename().string(), image, found,
                        grid, one.centres_on(grid));
  }
}

void run(Job& job) {
  Exposures micrographs = load_exposures(job, ExposureKind::kMicrographs);
  std::vector<LabelledMicrograph> labelled = read_labels(job, micrographs);
  const PickingGrid grid = learning_grid(choose_label_diameter(job, micrographs, labelled));
  job.result("diameter", grid.diameter, "Diameter", "Å");
  check_network_pixels(job, micrographs, grid, "--diameter");
  const LabelledImages data = read_labelled_images(job, micrographs, labelled, grid);
  TrainedPicker trained =
      train_picker(job.devices(), data, choose_training(job, data), job.progress(), job.checkpoints());
  trained.model.bright = job.parameters().flag("bright");
  write_picker(job.output("picker"), trained.model);

  const Survey& survey = trained.survey;
  if (!survey.tells_labels_apart()) job.progress().warn(kNothingLearned);
  job.result("expected", std::round(survey.particles() / static_cast<double>(data.images.size())),
             "Particles on a micrograph");
  job.result("threshold", double{trained.model.threshold}, "Threshold");
  job.result("recall", survey.recall(trained.model.threshold), "Held-out recall");
  job.result("average_precision", survey.average_precision(), "Held-out average precision");
  job.progress().begin("Picking for the report", 0);
  report_examples(job, micrographs, labelled, trained.model);
  report_training(job.report(), trained);
}

/// What is kept of a micrograph takes about a twentieth of its pixels' memory.
Resources estimate(const JobRecord& record) {
  constexpr int kBusyThreads = 4;
  const std::uint64_t image =
      sizeof(float) * sample_exposure(record, ExposureKind::kMicrographs).shape.size();
  return {.memory_bytes = image * (2 + kMostLabelledMicrographs / 20) + table_memory(record, "micrographs") +
                          table_memory(record, "picks") + table_memory(record, "particles"),
          .bytes_each_thread = 2 * image + kScanBytes,
          .most_threads = kBusyThreads};
}

}  // namespace

JobType train_picker_job() {
  return {
      .name = "train-picker",
      .summary = "Trains a small network to pick particles like the given ones.",
      .description =
          "It learns from a few hundred picks made by hand, or from the particles of good classes, which are "
          "recentred on their origins. Not every particle need be labelled: other places are not taken to be "
          "empty. Micrographs without any label are not read.\n\n"
          "A sixth of the labels is held out, to estimate how many particles there are and to choose the "
          "threshold. `pick --picker` uses the result.",
      .example = "--micrographs fitted --particles selected --out picker",
      .inputs = {exposures_input(ExposureKind::kMicrographs),
                 {.name = "picks",
                  .kind = DataKind::kPicks,
                  .help = "The centres of some particles, in any format that `import` reads.",
                  .optional = true},
                 {.name = "particles",
                  .kind = DataKind::kParticles,
                  .help = "Particles in place of picks. Their images are not needed.",
                  .optional = true}},
      .parameters = {diameter_parameter("that of the labels' job, or else measured about them"),
                     {.name = "expected",
                      .help = "How many particles the network is to expect on a micrograph, labelled or not.",
                      .automatic = "estimated as it learns",
                      .minimum = 0.1,
                      .maximum = 1e6},
                     {.name = "steps",
                      .type = ParameterType::kInteger,
                      .help = "How many batches of 128 patches it learns from.",
                      .automatic = "from the number of labels",
                      .minimum = 1,
                      .maximum = 100000},
                     bright_parameter()},
      .outputs = {{"picker", DataKind::kOther, "picker.frazil",
                   "The network, with its diameter and threshold."},
                  rejected_exposures_output(ExposureKind::kMicrographs)},
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true};
}

}  // namespace frazil
