#include "methods/classification/class_model.hpp"

#include <algorithm>
#include <numeric>

#include "compute/parallel.hpp"
#include "methods/classification/framing.hpp"
#include "methods/maps/radial.hpp"

namespace frazil {
namespace {

/// A filter from a class's own signal alone would blur a class that is doing badly, which would then do
/// worse.
constexpr double kSharing = 0.5;
/// Shares of the mean count: a class below the first is given up, and one above the second is split even if
/// that costs a class below the third.
constexpr double kStarved = 0.15, kSwollen = 3, kSmall = 0.5;

/// The part of an average that no turn changes is known far better than the rest, and in a round particle
/// would vouch for noise, so each has its own filter.
struct Filter {
  ShellCurve round, detail;

  Volume operator()(const Volume& image, const Volume& mask) const {
    Volume symmetric = spherical_average(image), rest = image;
    std::ranges::transform(image, symmetric, rest.begin(), std::minus<>());
    symmetric = filtered(symmetric, round);
    std::ranges::transform(filtered(rest, detail), symmetric, rest.begin(), std::plus<>());
    return flattened(std::move(rest), mask);
  }

  /// How many complex numbers of the reference are fitted to the images.
  double freedom(const Volume& mask) const {
    double total = 0;
    for (std::size_t shell = 0; shell < detail.size(); ++shell) {
      total += kPi * static_cast<double>(shell) * detail[shell];
    }
    return total * std::reduce(mask.begin(), mask.end(), 0.0) / static_cast<double>(mask.size());
  }
};

/// The last shell of the first run in which the particles' classes have, on average, a useful gain.
double useful_shell(std::span<const ClassAverage> averages, std::span<const Filter> filters) {
  constexpr double kUsefulGain = 0.2;
  std::size_t shell = 3;
  for (; shell < filters[0].round.size(); ++shell) {
    double excess = 0;
    for (std::size_t i = 0; i < averages.size(); ++i) {
      excess += averages[i].count * (filters[i].round[shell] - kUsefulGain);
    }
    if (excess < 0) break;
  }
  return static_cast<double>(shell);
}

/// Gives the smallest classes half of one of the largest each. The two start from its two half sets, whose
/// differences EM then builds on.
int reseed(ClassModel& model, std::span<const Filter> filters, const Volume& mask) {
  std::vector<int> order(model.averages.size());
  std::iota(order.begin(), order.end(), 0);
  const auto count = [&](int i) { return model.averages[i].count; };
  std::ranges::stable_sort(order, {}, count);
  const double mean =
      std::transform_reduce(order.begin(), order.end(), 0.0, std::plus<>(), count) / std::ssize(order);
  int done = 0;
  for (; done < std::ssize(order) / 2; ++done) {
    const int child = order[done], parent = order[order.size() - 1 - done];
    const bool wanted = count(child) < (count(parent) > kSwollen * mean ? kSmall : kStarved) * mean;
    if (!wanted || count(parent) < mean) break;
    model.averages[parent].fade(0.5);
    model.averages[child] = model.averages[parent];
    model.references[parent] = filters[parent](model.averages[parent].halves[0], mask);
    model.references[child] = filters[parent](model.averages[parent].halves[1], mask);
    model.self_bias[parent] = model.self_bias[child] = 0;
  }
  return done;
}

}  // namespace

void ClassModel::seed(std::vector<ClassAverage> seeds, const Volume& mask) {
  averages = std::move(seeds);
  const ClassSpectra spectra = measure_spectra(averages, mask, ImagePart::kWhole);
  references.resize(averages.size());
  self_bias.assign(averages.size(), 0);
  parallel_for(averages.size(), [&](std::size_t i) {
    // The seeds must differ, even if only by their noise.
    ShellCurve gains = spectra.gains(i, 1);
    for (double& gain : gains) gain = std::max(gain, 0.1);
    references[i] = flattened(filtered(averages[i].whole(), gains), mask);
  });
}

int ClassModel::update(std::vector<ClassAverage> fresh, const Volume& mask, const UpdateRules& rules) {
  if (rules.keep > 0)
    parallel_for(fresh.size(), [&](std::size_t i) { fresh[i].absorb(averages[i], rules.keep); });
  averages = std::move(fresh);
  const ClassSpectra whole = measure_spectra(averages, mask, ImagePart::kWhole);
  const ClassSpectra detail = measure_spectra(averages, mask, ImagePart::kAnisotropic);
  std::vector<Filter> filters(averages.size());
  std::vector<Framing> framings(averages.size());
  parallel_for(averages.size(), [&](std::size_t i) {
    filters[i] = {whole.gains(i, kSharing), detail.gains(i, kSharing)};
    const Volume image = averages[i].whole();
    const Vec2 centre = find_framing(filters[i](image, mask), rules.sign).centre;
    framings[i].centre = centre;
    for (Volume& half : averages[i].halves) half = centred(half, centre);
    references[i] = filters[i](centred(image, centre), mask);
    self_bias[i] = 2 * filters[i].freedom(mask) / std::max(1.0, averages[i].count);
  });
  for (Membership& member : members) {
    if (member.index >= 0) member.pose = framings[member.index].carried(member.pose);
  }
  frequency = useful_shell(averages, filters) / (mask.box() * mask.pixel_size);
  return rules.reseed ? reseed(*this, filters, mask) : 0;
}

}  // namespace frazil
