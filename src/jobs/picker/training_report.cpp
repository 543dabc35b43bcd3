#include "jobs/picker/training_report.hpp"

#include <algorithm>

namespace frazil {
namespace {

Plot round_plot(std::span<const TrainingRound> rounds, double TrainingRound::* value, const char* title,
                const char* caption) {
  Series series{.style = SeriesStyle::kLineAndPoints};
  for (const TrainingRound& round : rounds) {
    series.x.push_back(static_cast<double>(round.step));
    series.y.push_back(round.*value);
  }
  return {.title = title,
          .x = {.label = "Step", .scale = AxisScale::kCount, .minimum = 0},
          .y = {.label = title},
          .series = {std::move(series)},
          .caption = caption};
}

Plot precision_plot(const Survey& survey, float threshold) {
  Series labelled{.label = "Labelled"},
      estimated{.label = "Particles, as estimated", .style = SeriesStyle::kDashed};
  const double particles_per_label = survey.particles() / survey.labels;
  for (const float score : survey.held_out) {
    if (score <= 0) break;
    labelled.x.push_back(survey.recall(score));
    labelled.y.push_back(survey.precision(score));
    estimated.y.push_back(std::min(1.0, particles_per_label * labelled.y.back()));
  }
  estimated.x = labelled.x;
  return {.title = "Precision against recall",
          .x = {.label = "Share of the held-out labels found", .minimum = 0, .maximum = 1},
          .y = {.label = "Share of the picks", .minimum = 0, .maximum = 1},
          .series = {std::move(labelled), std::move(estimated)},
          .vertical_lines = {{survey.recall(threshold), "threshold"}},
          .caption =
              "A pick without a label need not be false. The dashes allow for that, if the unlabelled "
              "particles look like the others."};
}

Plot score_plot(const Survey& survey, float threshold) {
  constexpr int kPoints = 100;
  Series picks{.label = "Picks"},
      particles{.label = "Particles, as estimated", .style = SeriesStyle::kDashed};
  const double all = survey.particles(), top = std::max(1.0F, survey.held_out.front());
  for (int i = 0; i <= kPoints; ++i) {
    const double score = picks.x.emplace_back(top * i / kPoints);
    picks.y.push_back(survey.labels * survey.recall(score) + survey.others_above(score));
    particles.y.push_back(all * survey.recall(score));
  }
  particles.x = picks.x;
  return {.title = "Choosing the threshold",
          .x = {.label = "Least score (log likelihood ratio)"},
          .y = {.label = "On the labelled micrographs", .minimum = 0},
          .series = {std::move(picks), std::move(particles)},
          .vertical_lines = {{threshold, "threshold"}},
          .caption = "Where the curves part, picks become false. pick --threshold sets another."};
}

}  // namespace

void report_training(Report& report, const TrainedPicker& trained) {
  report.plot(round_plot(
      trained.rounds, &TrainingRound::loss, "Loss",
      "A network that knows nothing has 1. It goes on falling as the labels are learned by heart."));
  Plot precision =
      round_plot(trained.rounds, &TrainingRound::average_precision, "Held-out average precision",
                 "Against the labels alone, so at best it is about the share of the particles that is "
                 "labelled. If it ends rising, give more --steps; if falling, fewer.");
  precision.y.minimum = 0;
  report.plot(precision);
  report.plot(precision_plot(trained.survey, trained.model.threshold));
  report.plot(score_plot(trained.survey, trained.model.threshold));
}

}  // namespace frazil
