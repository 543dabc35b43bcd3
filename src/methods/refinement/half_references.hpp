// The two independent references of a gold-standard refinement, and how one iteration's sums become the
// next's.
#pragma once

#include <array>
#include <optional>

#include "methods/alignment/map_fit.hpp"
#include "methods/maps/shells.hpp"
#include "methods/reconstruction/half_sums.hpp"
#include "methods/reconstruction/working_space.hpp"

namespace frazil {

struct HalfReferences {
  std::array<Volume, 2> maps;  ///< filtered and masked, on a grid of the working space
  ShellCurve fsc;              ///< under their mask, corrected; empty at the start
  double frequency = 0;        ///< 1/Å, where they stop agreeing
  double limit = 0;            ///< 1/Å, how far images are aligned to them
  double self_fit = 0;         ///< see self_fit()
  RigidMotion drift;           ///< of the second half's maps from the first's
  bool is_levelling = false;   ///< they agree little beyond where the images were aligned

  void transfer(Archive& archive) {
    archive(maps[0], maps[1], fsc, frequency, limit, self_fit, drift, is_levelling);
  }
};

/// Both are the starting_reference().
HalfReferences initial_references(const Volume& map, double resolution, const WorkingSpace& space);

struct UpdateSettings {
  FourierGrid grid;  ///< of the sums
  /// 1/Å. Below it the halves are averaged, so that they cannot drift apart.
  double shared_frequency = 0;
  bool may_be_noise = false;  ///< the images show no sign of a particle
  double limit = 0;           ///< 1/Å, how far the images were aligned
  double scale = 1;           ///< multiplies the maps
  /// On the finest grid of the working space. If absent, it is drawn round the particle once that is clear.
  const std::optional<Volume>& mask;
  std::uint64_t seed = 0;
  bool adapts = false;  ///< the filter varies from place to place; see wavelet_prior.hpp
};

/// 1/Å. The sums reach well past the references while the resolution is growing quickly.
inline double reach_of_sums(const HalfReferences& references, const WorkingSpace& space) {
  return (references.is_levelling ? 1.12 : 1.35) * references.frequency + 6 / space.extent();
}

/// The sums must be complete.
HalfReferences next_references(HalfSums& sums, const WorkingSpace& space, const UpdateSettings& settings);

/// Sharing the lowest frequencies holds most halves together, but not those of a nearly spherical particle.
/// This finds the motion between them that the symmetry leaves free. Six numbers cannot couple their noise.
RigidMotion measure_drift(Backend& backend, const HalfReferences& references, const WorkingSpace& space,
                          const Symmetry& symmetry);

}  // namespace frazil
