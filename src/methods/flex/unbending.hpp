// Half maps at the images' full resolution, with each particle's deformation undone.
#pragma once

#include "methods/flex/flex_fit.hpp"
#include "methods/reconstruction/reconstruction.hpp"

namespace frazil {

struct UnbentMaps {
  MapSet rigid;   ///< an ordinary reconstruction
  MapSet unbent;  ///< on the same grid
};

class Unbending {
 public:
  Unbending(const Consensus& consensus, const FourierGrid& output) : consensus_(consensus), output_(output) {}

  /// Goes on from the state that was restored, if any. Checkpoints are saved through `state`, which must call
  /// transfer().
  UnbentMaps run(const FlexFit& fit, const Checkpoints::Transfer& state);

  void transfer(Archive& archive);

 private:
  void add_anchor(const Anchor& anchor, const Displacement& field, const FourierGrid& grid,
                  const Checkpoints::Transfer& state);

  const Consensus& consensus_;
  FourierGrid output_;
  std::uint64_t parts_done_ = 0;         // two for each anchor
  std::array<Volume, 2> still_, moved_;  // each half's backprojection, as it is and carried back to rest
  std::optional<Reconstruction> rigid_;
};

/// How many more Fourier samples the halves of `after` agree on than those of `before`, as a share, counting
/// only the shells beyond `first_shell`. Up to there the motion was fitted to both halves, and their
/// agreement proves nothing.
double gain_beyond(const ShellCurve& before, const ShellCurve& after, double first_shell);

std::uint64_t unbending_bytes(const ParticleSet& set, const FourierGrid& output);

}  // namespace frazil
