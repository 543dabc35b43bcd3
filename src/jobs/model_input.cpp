#include "jobs/model_input.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formats/model.hpp"
#include "methods/maps/mask_parts.hpp"
#include "methods/simulation/drawing.hpp"

namespace frazil {

Input model_input(bool optional) {
  return {.name = "model",
          .kind = DataKind::kModel,
          .help = "A PDB or mmCIF file of the whole assembly.",
          .optional = optional};
}

void check_model_in_box(Job& job, std::span<const Vec3> positions, int box, double pixel_size,
                        const std::string& remedy) {
  const std::filesystem::path& file = job.input("model").file;
  const std::size_t outside = count_outside(positions, box, pixel_size);
  const std::string fault = formatted("{} of its {} atoms lie outside the box", outside, positions.size());
  if (2 * outside > positions.size()) throw InputError(file, fault, remedy);
  if (outside > 0) job.progress().warn(file.string() + ": " + fault + ".");
}

std::vector<Atom> read_placed_model(Job& job, const PlacedMap& map) {
  std::vector<Atom> atoms = read_atoms(job.input("model").file);
  std::vector<Vec3> positions;
  for (Atom& atom : atoms) positions.push_back(atom.position = atom.position - map.centre);
  check_model_in_box(job, positions, map.map.box(), map.map.pixel_size,
                     "Give --fit to have it placed in the map.");
  return atoms;
}

FittedModel fit_model(Job& job, const Volume& map) {
  constexpr double kPeriods = 24;
  constexpr int kBox = 96;
  FittedModel model{read_atoms(job.input("model").file), {}};
  job.progress().begin("Fitting the model", 0);
  const Specimen specimen = specimen_from_atoms(model.atoms);
  const double diameter = std::max(specimen.diameter, 8 * map.pixel_size);
  const double resolution = std::max(diameter / kPeriods, 2 * map.pixel_size);
  model.match = match_maps(draw_map(specimen, kBox, 1.4 * diameter / kBox, 0), map, {resolution, diameter});
  const auto& [rotation, shift] = model.match.motion;
  for (std::size_t i = 0; i < model.atoms.size(); ++i)
    model.atoms[i].position = transposed_times(rotation, specimen.points[i].position - shift);
  return model;
}

}  // namespace frazil
