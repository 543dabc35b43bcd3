// The data of the demo, in a shell and in the web app.
#pragma once

#include <array>
#include <utility>

namespace frazil {

inline constexpr const char* kDemoSymmetry = "D4";

/// The flags of `simulate`.
inline constexpr std::array<std::pair<const char*, const char*>, 8> kDemoSimulation{
    {{"kind", "movies"},
     {"count", "8"},
     {"symmetry", kDemoSymmetry},
     {"width", "1280"},
     {"height", "1280"},
     {"pixel-size", "2"},
     {"frames", "16"},
     {"dose", "40"}}};

}  // namespace frazil
