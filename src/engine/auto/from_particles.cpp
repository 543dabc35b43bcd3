#include <cmath>

#include "core/format.hpp"
#include "engine/auto/course.hpp"

namespace frazil {

Step few_enough(Course& course, const Step& particles) {
  if (particles.number("particles") < 1.5 * kParticlesForModel) return particles;
  return course.steps.run({.type = "subset",
                           .inputs = {{"particles", {particles.name}}},
                           .parameters = {{"count", std::lround(kParticlesForModel)}},
                           .reason = "More particles would make no better first map."});
}

Step solve_from_particles(Course& course) {
  const Step imported = import_data(course);
  if (const double count = imported.number("particles"); count < kFewestParticles) {
    throw NoStructure(imported, formatted("there are only {:g} particles", count),
                      "A first map takes several hundred.");
  }
  const Step cleaned = clean_in_2d(course, imported);

  Step sample = few_enough(course, cleaned);
  const double coarse = coarse_pixel_size(*course.diameter);
  // Optics groups of different sizes have no one pixel size, and are refined as they are.
  double pixel_size = imported.record.results.has("pixel_size") ? imported.number("pixel_size") : 0;
  if (pixel_size > 0 && 1.3 * pixel_size < coarse) {
    sample = course.steps.run({.type = "downsample",
                               .inputs = {{"particles", {sample.name}}},
                               .parameters = {{"pixel-size", coarse}, {"float16", true}},
                               .reason = "A first map needs no finer pixels, and these make it quick."});
    pixel_size = sample.number("pixel_size");
  }
  const Step model = build_model(course, sample, pixel_size);
  return finish(course,
                better_of(course, model, refine_from(course, clean_in_3d(course, cleaned, model), model)));
}

}  // namespace frazil
