#include "methods/polishing/polish_model.hpp"

namespace frazil {
namespace {

/// Counts of particles times frames.
constexpr std::size_t kToSurvey = 15'000, kToTune = 60'000;
constexpr std::size_t kMostMovies = 60;

/// Returns the movies that it used.
std::vector<std::size_t> visit(std::span<const std::size_t> movies, const MovieOpener& open,
                               std::size_t enough, const std::function<void(const ParticleMovie&)>& use) {
  std::vector<std::size_t> used;
  for (std::size_t i = 0, seen = 0; i < movies.size() && seen < enough && used.size() < kMostMovies; ++i) {
    const std::optional<ParticleMovie> movie = open(movies[i]);
    if (!movie) continue;
    use(*movie);
    seen += movie->particles.size() * movie->frames.size();
    used.push_back(movies[i]);
  }
  return used;
}

}  // namespace

PolishModel learn_polishing(const MoviePolisher& polisher, std::span<const std::size_t> movies,
                            const MovieOpener& open, Progress& progress) {
  PolishModel model;
  progress.begin("Measuring the frames' signal", 0);
  FrameTotals totals = polisher.empty_totals();
  visit(movies, open, kToSurvey, [&](const ParticleMovie& movie) { polisher.measure(movie, {}, totals); });
  model.signal = fit_signal(totals);
  if (!model.matches()) return model;

  progress.begin("Tuning the prior of the motion", 0);
  std::vector<SplitMaps> maps;
  const std::vector<std::size_t> sample = visit(movies, open, kToTune, [&](const ParticleMovie& movie) {
    maps.push_back(polisher.split(movie, model.signal));
  });
  model.motion = tune_prior(maps);

  progress.begin("Fitting the dose weights", sample.size());
  const MotionPrior& prior = model.motion.prior;
  totals = polisher.empty_totals();
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (const std::optional<ParticleMovie> movie = open(sample[i]))
      polisher.measure(
          *movie, prior.spread > 0 ? Tracker(maps[i].fitted, prior.distance).track(prior) : Trajectories(),
          totals);
    progress.advance(1);
  }
  model.weights = fit_weights(totals, polisher.extent());
  return model;
}

std::uint64_t polish_learning_bytes() {
  constexpr std::uint64_t kMaps = 3;  // Two, and the last movie goes past the count.
  return kMaps * kToTune * sizeof(float) * square(CorrelationMaps::kSide);
}

}  // namespace frazil
