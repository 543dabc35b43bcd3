#include "jobs/map_comparison.hpp"
#include "jobs/map_output.hpp"
#include "jobs/model_input.hpp"
#include "methods/maps/comparison.hpp"
#include "methods/simulation/model_map.hpp"

namespace frazil {
namespace {

std::vector<Atom> fitted_atoms(Job& job, const Volume& map) {
  FittedModel model = fit_model(job, map);
  job.result("flipped", model.match.flipped, "Model mirrored");
  if (model.match.flipped)
    job.progress().warn(
        "The model fits only as its mirror image, so the map has the wrong hand. Run `frazil edit-map "
        "--flip-hand`.");
  return std::move(model.atoms);
}

void run(Job& job) {
  PlacedMap placed = read_placed_map(job, job.input("map"), kModelMapCopies);
  check_has_density(placed.map, job.input("map").file);
  const bool fits = job.parameters().flag("fit");
  const std::vector<Atom> atoms = fits ? fitted_atoms(job, placed.map) : read_placed_model(job, placed);
  job.progress().begin("Drawing the model", 0);
  Volume drawn = blurred_like(placed.map, model_map(atoms, placed.map.box(), placed.map.pixel_size));
  write_placed_map(job.output("model_map"), drawn, placed.centre);
  compare_with_reference(
      job, std::move(placed.map), {std::move(drawn), placed.centre}, "Model",
      fits ? "The model hardly agrees with the map. Check the pixel size, and that it is the whole assembly."
           : "The model hardly agrees with the map as it lies. Give --fit to have it placed.");
  job.result("atoms", atoms.size(), "Atoms");
}

}  // namespace

JobType compare_model_job() {
  Input mask = mask_input();
  mask.help = "A soft mask, of any box and pixel size. Without one, it is made from the model alone.";
  std::vector<Output> outputs = comparison_outputs();
  outputs.push_back({"model_map", DataKind::kMap, "model_map.mrc",
                     "The model's density, on the map's grid and as blurred as it."});
  return {.name = "compare-model",
          .summary = "Measures the FSC of a map against an atomic model.",
          .description =
              "The resolution is where the FSC falls to 0.5. It should be near the half maps' figure; if it "
              "is much "
              "poorer, either the model or that figure is wrong. The atoms are drawn with their own "
              "B-factors, and "
              "must lie in the map as a viewer shows the two, unless --fit is given.",
          .example = "--map refined --model fitted.pdb --out validated",
          .inputs = {{.name = "map", .kind = DataKind::kMap, .help = "The map to judge."},
                     model_input(false),
                     mask},
          .parameters = {{.name = "fit",
                          .type = ParameterType::kFlag,
                          .help = "First places the model as a rigid body, in either hand."}},
          .outputs = std::move(outputs),
          .run = run};
}

}  // namespace frazil
