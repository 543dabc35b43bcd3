// The flags of `live` that can be changed while it runs.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "jobs/parameter.hpp"

namespace frazil::live {

/// By name, as typed.
using Texts = std::map<std::string, std::string>;

/// A setting that bounds one of the measures of `curate`.
struct Limit {
  const char *name, *label, *unit, *help;
  bool is_least = false;
};

inline constexpr std::array kLimits{
    Limit{"max-fit", "rlnCtfMaxResolution", "Å", "Rejects micrographs whose CTF fit ends short of this."},
    Limit{"min-defocus", "rlnDefocusU", "Å", "Rejects micrographs with less defocus.", true},
    Limit{"max-defocus", "rlnDefocusU", "Å", "Rejects micrographs with more defocus."},
    Limit{"max-motion", "rlnAccumMotionTotal", "Å", "Rejects movies that moved farther in all."},
    Limit{"max-ice", "frazilIceRing", "", "Rejects micrographs with a stronger ice ring. None gives 1."}};

/// The settings that `pick` takes as they are.
inline constexpr std::array kPickFlags{"shape", "threshold", "max-power", "spacing"};

const std::vector<Parameter>& setting_parameters();

/// Those that were `typed`, with the `changes` made since. An empty change restores the default. Throws
/// InputError.
Values settings_from(Texts typed, const Texts& changes);

}  // namespace frazil::live
