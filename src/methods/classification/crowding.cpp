#include "methods/classification/crowding.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace frazil {
namespace {

double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Part of the noise has passed through the CTF, so its power at low frequencies follows the defocus.
std::vector<double> excess_residuals(const ParticleSet& set, std::span<const Membership> members) {
  constexpr std::size_t kPeers = 100;
  std::vector<std::size_t> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    const Particle& particle = set.particles[i];
    return std::pair(particle.group, particle.ctf.defocus_u + particle.ctf.defocus_v);
  });
  std::vector<double> excess(members.size());
  const std::size_t runs = std::max<std::size_t>(1, order.size() / kPeers);
  for (std::size_t run = 0; run < runs; ++run) {
    const std::size_t first = run * order.size() / runs, end = (run + 1) * order.size() / runs;
    std::vector<double> residuals;
    for (std::size_t i = first; i < end; ++i) residuals.push_back(members[order[i]].residual);
    const double usual = median(residuals);
    for (std::size_t i = first; i < end; ++i) excess[order[i]] = residuals[i - first] - usual;
  }
  return excess;
}

void mark_crowded(const ParticleSet& set, std::span<Membership> members) {
  constexpr double kDeviations = 2.5, kDeviationsPerMedian = 1.48;
  const std::vector<double> excess = excess_residuals(set, members);
  std::vector<double> sizes, explained;
  for (std::size_t i = 0; i < members.size(); ++i) {
    sizes.push_back(std::abs(excess[i]));
    explained.push_back(members[i].explained);
  }
  // A view that no class fits leaves less than a whole particle's power unexplained.
  const double limit = std::max(kDeviations * kDeviationsPerMedian * median(sizes), median(explained));
  for (std::size_t i = 0; i < members.size(); ++i) members[i].crowded = excess[i] > limit;
}

}  // namespace

void gather_crowded(const ParticleSet& set, std::span<Membership> members, int classes) {
  mark_crowded(set, members);
  std::vector<double> crowded(classes), clear(classes);
  for (const Membership& member : members) (member.crowded ? crowded : clear)[member.index] += 1;
  const double total = std::reduce(crowded.begin(), crowded.end());
  const auto share = [&](int i) { return (crowded[i] + 1) / (crowded[i] + clear[i] + 2); };
  int home = -1;
  for (int i = 0; i < classes; ++i) {
    if (clear[i] < total && (home < 0 || share(i) > share(home))) home = i;
  }
  if (home < 0) return;
  for (Membership& member : members) {
    // Where they are the majority already, the average shows what they are.
    if (member.crowded && crowded[member.index] <= clear[member.index]) member.index = home;
  }
}

}  // namespace frazil
