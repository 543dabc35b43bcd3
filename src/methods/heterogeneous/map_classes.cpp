#include "methods/heterogeneous/map_classes.hpp"

#include <algorithm>

#include "compute/fft.hpp"
#include "methods/maps/resample.hpp"
#include "methods/reconstruction/half_sums.hpp"

namespace frazil {
namespace {

/// The images' own, unless that is far finer than the maps need.
int output_box(const OpticsGroup& optics, double pixel_size, int least) {
  const int needed = fast_fft_size(static_cast<int>(optics.box * optics.pixel_size / pixel_size));
  return std::min(optics.box, std::max(least, needed));
}

}  // namespace

Volume class_output_map(const Volume& map, const ParticleSet& set, int least) {
  const OpticsGroup& optics = finest_group(set);
  const int box = output_box(optics, map.pixel_size, least);
  Volume result = resample(map, box, optics.box * optics.pixel_size / box);
  for (float& value : result) value *= static_cast<float>(optics.pixel_size);
  return result;
}

std::uint64_t class_output_bytes(const ParticleSet& set, double pixel_size) {
  return sizeof(float) * Shape::cube(output_box(finest_group(set), pixel_size, kAmpleClassBox)).size();
}

std::vector<double> class_shares(const Mixture& model) {
  double total = 0;
  for (const ClassMap& one : model.classes) total += one.particles;
  std::vector<double> shares;
  for (const ClassMap& one : model.classes) shares.push_back(one.particles / std::max(1.0, total));
  return shares;
}

MapClasses finish_classes(const Mixture& model, std::vector<std::vector<double>> shares, ParticleSet& set) {
  const OpticsGroup& optics = finest_group(set);
  const std::vector<double> scores = class_scores(model);
  MapClasses result{{}, {}, {}, std::move(shares)};
  for (const ClassMap& one : model.classes) {
    const double resolution = one.frequency > 0 ? 1 / one.frequency : optics.box * optics.pixel_size;
    result.classes.push_back({class_output_map(one.map, set), 0, resolution, scores[result.classes.size()]});
  }
  for (std::size_t i = 0; i < set.particles.size(); ++i) {
    const Assignment& assignment = model.assignments[i];
    set.particles[i].pose = assignment.pose;
    result.class_of.push_back(assignment.class_index);
    result.probability.push_back(assignment.probability);
    ++result.classes.at(assignment.class_index).particles;
  }
  return result;
}

std::uint64_t mixture_bytes(const ParticleSet& set, const FourierGrid& finest, int classes) {
  constexpr std::uint64_t kSearchBytes = 60U << 20U;
  const std::uint64_t output = class_output_bytes(set, finest.pixel_size);
  const std::uint64_t each = 2 * accumulator_bytes(finest) + transform_bytes(finest) + output + kSearchBytes;
  return (classes + 2) * each + batch_bytes(set) + set.particles.size() * (2 * sizeof(Assignment));
}

}  // namespace frazil
