#include "jobs/polishing/polish_report.hpp"

#include <algorithm>

#include "core/format.hpp"

namespace frazil {
namespace {

Plot path_plot(const PolishedMovie& movie, double rms) {
  constexpr std::size_t kMostShown = 250;
  const std::size_t frames = movie.schedule.frames;
  const double width = std::ranges::max(movie.places, {}, &Vec2::x).x;
  const double enlargement = std::max(1.0, std::round(width / (60 * rms)));
  Series paths, starts{.style = SeriesStyle::kPoints};
  for (std::size_t i = 0; i < std::min(kMostShown, movie.places.size()); ++i) {
    for (std::size_t f = 0; f <= frames; ++f) {
      const Vec2 point =
          f < frames ? movie.places[i] + enlargement * movie.paths[i * frames + f] : Vec2{NAN, NAN};
      paths.x.push_back(point.x);
      paths.y.push_back(point.y);
      if (f > 0) continue;
      starts.x.push_back(point.x);
      starts.y.push_back(point.y);
    }
  }
  return {.title = "Paths in one movie",
          .x = {"x (Å)"},
          .y = {"y (Å)"},
          .series = {paths, starts},
          .caption = formatted("What each particle moves beyond the motion of the ice, {:g} times enlarged. "
                               "Dots mark the first frame.",
                               enlargement)};
}

Plot weight_plot(const PolishModel& model, const PolishedMovie& movie) {
  ParticleMovie timing;
  timing.schedule = movie.schedule;
  Plot plot{.title = "Weights of the frames",
            .x = {movie.schedule.per_frame > 0 ? "Dose (e/Å²)" : "Frame", AxisScale::kLinear, 0},
            .y = {"Weight over the mean", AxisScale::kLinear, 0},
            .caption = model.weights.is_fitted
                           ? "Fitted to the frames."
                           : "The usual ones: a fit to the frames did no better on held-out data."};
  const double finest = std::max(2 * movie.pixel_size, 1 / model.weights.reach);
  for (const double resolution : {finest, 1.5 * finest, 3 * finest}) {
    Series& series = plot.series.emplace_back(Series{formatted("At {:.1f} Å", resolution)});
    double mean = 0;
    for (int f = 0; f < movie.schedule.frames; ++f) {
      series.x.push_back(timing.dose_at(f));
      series.y.push_back(movie.schedule.surviving(f, 1 / resolution) *
                         model.weights.factor(timing.dose_at(f), 1 / resolution));
      mean += series.y.back() / movie.schedule.frames;
    }
    for (double& weight : series.y) weight /= mean;
  }
  return plot;
}

}  // namespace

void report_polishing(Job& job, const PolishModel& model, std::span<const PolishedMovie> movies) {
  const auto& [prior, gain] = model.motion;
  Histogram motions{.title = "Each particle's own motion",
                    .x = {"RMS distance (Å)", AxisScale::kLinear, 0},
                    .count_label = "Particles"};
  double squares = 0;
  for (const PolishedMovie& movie : movies)
    motions.values.insert(motions.values.end(), movie.motions.begin(), movie.motions.end());
  for (const double motion : motions.values) squares += square(motion);
  const double rms = std::sqrt(squares / static_cast<double>(motions.values.size()));
  job.result("motion", rms, "RMS motion undone", "Å");
  job.result("motion_gain", gain);
  job.result("weights_fitted", model.weights.is_fitted, "Dose weights fitted");
  if (prior.spread == 0)
    job.progress().note("No motion beyond that of the ice stood up on held-out data, so none was undone.");

  Report& report = job.report();
  report.table(
      {.title = "What was learnt",
       .header = {"", "Held-out gain", "Result"},
       .rows =
           {{"Motion", formatted("{:.1f}", gain),
             prior.spread == 0
                 ? "none"
                 : formatted(
                       "{:.2f} Å RMS, shared over {:g} Å, steady over {:g} e/Å², at first {:g} times as fast",
                       prior.spread, prior.distance, prior.memory, 1 + prior.burst)},
            {"Dose weights", formatted("{:.1f}", model.weights.held_out_gain),
             model.weights.is_fitted ? "fitted" : "the usual"}},
       .caption = "The gain is the log-likelihood that a fit adds to data that it was not made from."});
  report.plot(weight_plot(model, std::ranges::max(movies, {}, &PolishedMovie::pixel_size)));
  if (rms == 0) return;
  report.histogram(motions);
  for (const PolishedMovie& movie : movies) {
    if (!movie.paths.empty()) report.plot(path_plot(movie, rms));
  }
}

}  // namespace frazil
