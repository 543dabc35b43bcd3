#include <algorithm>

#include "core/format.hpp"
#include "engine/auto/course.hpp"
#include "formats/particle_loader.hpp"

namespace frazil {
namespace {

/// Å. A poorer map shows no error of the CTF and no particle's motion.
constexpr double kWorthTrying = 5;

Step refine_ctf(Course& course, const Step& refined) {
  StepRequest request = aligning(course, "refine-ctf", refined);
  request.inputs["map"] = {refined.name};
  request.reason = formatted("At {:.2f} Å, errors of defocus and aberrations may limit the map.",
                             refined.number("resolution"));
  request.otherwise =
      "With image shift, run `frazil group-exposures` first, to give each beam position its own tilt.";
  const Step step = course.steps.attempt(request);
  return step.is_done() && step.record.results.flag("ctf_changed") ? step : refined;
}

Step polish(Course& course, const Step& particles, const Step& refined, const Step& micrographs) {
  StepRequest request = aligning(course, "polish", particles);
  request.inputs["map"] = {refined.name};
  request.inputs["micrographs"] = {micrographs.name};
  request.reason = "With a good map, each particle can be followed through its movie.";
  const Step step = course.steps.attempt(request);
  const bool helps = step.is_done() && step.number("unpolished") < 0.02 * step.number("particles") &&
                     (step.number("motion") > 0 || step.record.results.flag("weights_fitted"));
  return helps ? step : particles;
}

/// The sign that clearly gives the better map, if the sphere's curvature can matter and one does.
std::string ewald_sign(Course& course, const Step& particles, double resolution) {
  constexpr double kClearLead = 1.01;
  Progress quiet;
  const double voltage = std::ranges::min(
      read_particle_table(particles.output("particles"), quiet).optics.numbers("rlnVoltage"));
  if (square(resolution) > electron_wavelength(voltage) * *course.diameter) return {};
  const std::array<std::string, 2> signs{"positive", "negative"};
  std::array<double, 2> reached{};
  for (const int i : {0, 1}) {
    const Step step = course.steps.attempt(
        {.type = "reconstruct",
         .inputs = {{"particles", {particles.name}}},
         .parameters = {{"symmetry", course.symmetry}, {"ewald", signs[i]}, {"padding", 1.3}},
         .reason = "For this size and resolution the Ewald sphere is not flat. Its sign follows the map's "
                   "hand, so both are tried."});
    if (!step.is_done()) return {};
    reached[i] = step.number("resolution");
  }
  return std::ranges::max(reached) > kClearLead * std::ranges::min(reached)
             ? signs[reached[0] < reached[1] ? 0 : 1]
             : "";
}

}  // namespace

Step finish(Course& course, const Step& refined, const Step* micrographs) {
  const double resolution = refined.number("resolution");
  if (resolution > kWorthTrying) return refined;
  Step particles = refine_ctf(course, refined);
  if (micrographs != nullptr) particles = polish(course, particles, refined, *micrographs);
  const std::string ewald = ewald_sign(course, particles, resolution);
  if (particles.name == refined.name && ewald.empty()) return refined;
  return better_of(course, refined, refine_from(course, particles, refined, ewald));
}

}  // namespace frazil
