#include "jobs/simulated_imperfections.hpp"

namespace frazil {
namespace {

/// Degrees from x. Off the axes, so that a swapped or negated component shows.
constexpr double kDirection = 30;

Parameter effect(std::string name, std::string help, std::string unit, double maximum) {
  return {.name = std::move(name),
          .help = std::move(help),
          .unit = std::move(unit),
          .automatic = "none",
          .minimum = 0,
          .maximum = maximum};
}

}  // namespace

std::vector<Parameter> imperfection_parameters() {
  return {{.name = "micelle",
           .type = ParameterType::kFlag,
           .help = "Gives each particle a belt of detergent of its own, which the true map leaves out."},
          effect("swing", "The RMS angle by which a loose domain turns about its hinge.", "°", 60),
          {.name = "states",
           .type = ParameterType::kInteger,
           .help = "How many angles the domain takes, evenly spaced. Two lie twice --swing apart.",
           .automatic = "any, uniformly",
           .minimum = 2,
           .maximum = 100},
          {.name = "occupancy",
           .help = "The share of the particles that have the domain.",
           .automatic = "all",
           .minimum = 0,
           .maximum = 1},
          {.name = "domain-share",
           .help = "The share of the mass that swings, or may be missing.",
           .automatic = "a third",
           .minimum = 0.02,
           .maximum = 0.9},
          effect("defocus-error", "The RMS error of each particle's defocus in particles.star.", "Å", 5000),
          effect("beam-tilt", "Towards 30° from x. Only the true table tells of it.", "mrad", 20),
          effect("anisotropy", "By how much the magnification along 30° from x differs from that across it.",
                 "%", 10),
          {.name = "ewald",
           .type = ParameterType::kFlag,
           .help = "Gives each atom the defocus of its height, which curves the Ewald sphere."}};
}

Imperfections read_imperfections(const Values& given) {
  const double angle = radians(kDirection), stretch = given.real_or("anisotropy", 0) / 200;
  const double along_x = stretch * std::cos(2 * angle), along_diagonal = stretch * std::sin(2 * angle);
  return {.micelle = given.flag("micelle"),
          .domain_share =
              given.real_or("domain-share", given.has("swing") || given.has("occupancy") ? 1.0 / 3 : 0),
          .swing = given.real_or("swing", 0),
          .states = given.has("states") ? given.integer("states") : 0,
          .occupancy = given.real_or("occupancy", 1),
          .defocus_error = given.real_or("defocus-error", 0),
          .beam_tilt_mrad = given.real_or("beam-tilt", 0) * Vec2{std::cos(angle), std::sin(angle)},
          .magnification = {1 + along_x, along_diagonal, along_diagonal, 1 - along_x},
          .curved = given.flag("ewald")};
}

}  // namespace frazil
