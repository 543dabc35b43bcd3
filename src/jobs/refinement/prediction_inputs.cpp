#include "jobs/refinement/prediction_inputs.hpp"

#include "jobs/alignment_inputs.hpp"
#include "jobs/map_output.hpp"
#include "methods/maps/envelope.hpp"
#include "methods/symmetry/axes.hpp"

namespace frazil {

std::vector<Parameter> prediction_parameters() {
  Parameter symmetry = symmetry_parameter();
  symmetry.default_value.clear();
  symmetry.automatic = "the group that was imposed on the map";
  return {symmetry, diameter_parameter("measured on the map")};
}

PredictionSettings read_prediction_settings(Job& job, const ParticleSet& set) {
  const Values& given = job.parameters();
  check_both_halves(job, set);
  check_box(job.input("particles").file, set);
  Volume map = read_reference(job, job.input("map"), set);
  const double diameter = choose_diameter(
      job, set, given.has("diameter") ? std::nullopt : estimate_diameter(map), "measured on the map");
  Symmetry symmetry =
      given.has("symmetry") ? Symmetry(given.text("symmetry")) : imposed_symmetry(map, diameter);
  if (!given.has("symmetry")) job.chose("symmetry", symmetry.name(), "shown by the map");
  const OpticsGroup& optics = finest_group(set);
  return {std::move(symmetry), diameter, read_mask(job, optics.box, optics.pixel_size), std::move(map)};
}

}  // namespace frazil
