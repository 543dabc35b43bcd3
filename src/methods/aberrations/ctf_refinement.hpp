// Refines the CTF of aligned particles: each one's defocus, and each optics group's aberrations and
// magnification. A change is kept only if data that it was not fitted to agree with it. Every change sharpens
// the map, which then shows more, so the fits alternate with reconstructions.
#pragma once

#include "methods/aberrations/ctf_pass.hpp"

namespace frazil {

struct CtfTerms {
  bool defocus = true;  ///< of each particle
  std::vector<Term> groups = {Term::kTilt,      Term::kTrefoil,   Term::kDefocus,    Term::kAstigmatism,
                              Term::kSpherical, Term::kTetrafoil, Term::kAnisotropy, Term::kSize};
};

struct GroupFindings {
  Aberrations change;
  TermTrials trials;
};

/// The phases of the half-plane, as a PhaseGrid holds them.
struct PhasePictures {
  int group = 0, columns = 0;
  std::vector<Vec2> centres;
  std::vector<float> odd, even;  ///< as first measured

  void transfer(Archive& archive) { archive(group, columns, centres, odd, even); }
};

struct CtfFindings {
  std::vector<GroupFindings> groups;
  std::vector<PhasePictures> pictures;  ///< of the first few groups
  TermTrial defocus;
  double defocus_spread = 0;   ///< Å, of the prior
  std::vector<float> offsets;  ///< Å, of each particle's defocus from its group's change
  int rounds = 0;
  bool used_given_map = false;

  bool any_kept() const;
  void transfer(Archive& archive) {
    archive(groups, pictures, defocus, defocus_spread, offsets, rounds, used_given_map);
  }
};

class CtfRefinement {
 public:
  CtfRefinement(const Workbench& bench, ParticleSet& set, PredictionSettings predictions, CtfTerms terms);

  /// Changes the set, and returns whether by enough to matter to the poses. It can be run again once they
  /// have changed. It goes on from the state that was restored, if any. Checkpoints are saved through
  /// `state`, which must call transfer().
  bool run(const NoiseSpectra& noise, const Checkpoints::Transfer& state);
  const CtfFindings& findings() const { return findings_; }

  /// With the set's optics and CTFs.
  void transfer(Archive& archive);

 private:
  CtfPass& pass();
  // These return the RMS phase that they changed at the predictions' reach, in radians.
  double adopt_defoci();
  double adopt_groups();

  const Workbench& bench_;
  ParticleSet& set_;
  CtfTerms terms_;
  Predictions predictions_;

  CtfFindings findings_;
  int round_ = 0;
  double first_change_ = 0;
  std::optional<CtfPass> pass_;
};

/// The most that it holds.
std::uint64_t ctf_refinement_bytes(const ParticleSet& set, double diameter);

}  // namespace frazil
