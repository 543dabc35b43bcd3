#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "engine/auto/course.hpp"

namespace frazil {
namespace {

class Solver {
 public:
  explicit Solver(Course& course) : course_(course), micrographs_(prepare_micrographs(course)) {}

  Step solve() {
    const Step blobs = pick_blobs();
    const Step first = extract_coarsely(micrographs_for_model(blobs), blobs);
    const Step model = build_model(course_, clean_in_2d(course_, first), first.number("pixel_size"));

    const Step second = extract_coarsely(micrographs_, pick_from(model, blobs));
    const Step cleaned = clean_in_3d(course_, clean_in_2d(course_, second), model);
    return finish(course_, refine_finer(course_, micrographs_, cleaned, second, model),
                  course_.job.has_input("movies") ? &micrographs_ : nullptr);
  }

 private:
  Step pick_blobs() {
    StepRequest request{.type = "pick",
                        .inputs = {{"micrographs", {micrographs_.name}}},
                        .reason = "Nothing is known of the particle yet, so this looks for blobs.",
                        .otherwise = "If the circles miss the particles, change --diameter or --shape."};
    if (course_.diameter) request.parameters["diameter"] = *course_.diameter;
    Step picked = course_.steps.attempt(request);
    const std::string advice = "If the micrographs show particles, check --diameter and the pixel size.";
    if (!picked.is_done()) throw NoStructure(picked, picked.record.failure->cause, advice);
    if (const double count = picked.number("picks"); count < kFewestParticles) {
      throw NoStructure(picked,
                        formatted("the micrographs hold {} of this size, as empty ice does",
                                  count == 0 ? "no particles" : formatted("only {:g} particles", count)),
                        advice);
    }
    if (!course_.diameter) {
      course_.diameter = std::round(picked.number("diameter"));
      course_.job.chose("diameter", *course_.diameter, "measured by " + picked.name);
    }
    return picked;
  }

  Step micrographs_for_model(const Step& picks) {
    const auto stride = static_cast<int>(picks.number("picks") / kParticlesForModel);
    if (stride < 2) return micrographs_;
    return course_.steps.run(
        {.type = "curate",
         .inputs = {{"micrographs", {micrographs_.name}}},
         .parameters = {{"where", formatted("row % {} == 1", stride)}},
         .reason = formatted("One micrograph in {} holds enough picks for a first map.", stride)});
  }

  /// Falls back on the blobs, should the map find far less than they did.
  Step pick_from(const Step& model, const Step& blobs) {
    StepRequest request{
        .type = "pick",
        .inputs = {{"micrographs", {micrographs_.name}}, {"map", {model.name}}},
        .parameters = {{"diameter", *course_.diameter}},
        .reason = "The map's projections find views that blobs miss, and centre the particles better.",
        .otherwise = "A lower --threshold gives more picks, and more junk."};
    if (course_.symmetry != "C1") request.parameters["symmetry"] = course_.symmetry;
    Step picked = course_.steps.run(request);
    if (picked.number("picks") > std::max(kFewestParticles, 0.7 * model.number("particles"))) return picked;
    course_.job.progress().warn(picked.name +
                                ": the map found few particles, so the blobs' picks were used.");
    return blobs;
  }

  Step extract_coarsely(const Step& micrographs, const Step& picks) {
    StepRequest request = coarse_extraction(*course_.diameter);
    request.inputs = {{"micrographs", {micrographs.name}}, {"picks", {picks.name}}};
    return course_.steps.run(request);
  }

  Course& course_;
  Step micrographs_;
};

/// Nothing if the pixels do not limit the resolution, or cannot be made finer.
std::optional<double> finer_pixel_size(const Step& extracted, double resolution) {
  constexpr double kPixelsPerDetail = 3.6, kHardlyCoarser = 1.15;
  const double now = extracted.number("pixel_size"), finest = extracted.number("micrograph_pixel_size");
  if (!nears_nyquist(resolution, now) || now < 1.01 * finest) return std::nullopt;
  const double wanted = std::round(100 * resolution / kPixelsPerDetail) / 100;
  return wanted < kHardlyCoarser * finest ? finest : wanted;
}

Step extract_finer(Course& course, const Step& micrographs, const Step& particles, const Step& refined,
                   double pixel_size) {
  return course.steps.attempt(
      {.type = "extract",
       .inputs = {{"micrographs", {micrographs.name}}, {"particles", {particles.name}}},
       .parameters = {{"diameter", *course.diameter}, {"pixel-size", pixel_size}, {"blank-edges", true}},
       .reason = formatted("{} reached {:.2f} Å, near the limit of its pixels. So the particles are cut "
                           "again, finer, and centred on their origins.",
                           refined.name, refined.number("resolution")),
       .otherwise = "--box and --resize set the sizes in pixels."});
}

}  // namespace

Step refine_finer(Course& course, const Step& micrographs, Step particles, Step extracted, Step best) {
  // A first map that nears Nyquist already shows that coarse pixels will not do.
  if (!finer_pixel_size(extracted, best.number("resolution")))
    particles = best = better_of(course, best, refine_from(course, particles, best));
  while (const std::optional<double> pixel_size = finer_pixel_size(extracted, best.number("resolution"))) {
    extracted = extract_finer(course, micrographs, particles, best, *pixel_size);
    const Step refined = extracted.is_done() ? refine_from(course, extracted, best) : extracted;
    best = better_of(course, best, refined);
    if (best.name != refined.name) break;
    particles = best;
  }
  return best;
}

StepRequest coarse_extraction(double diameter) {
  return {.type = "extract",
          .parameters = {{"diameter", diameter},
                         {"pixel-size", coarse_pixel_size(diameter)},
                         {"blank-edges", true},
                         {"float16", true}},
          .reason = "Coarse pixels are enough to sort the particles, and make that quick.",
          .otherwise = "--box and --resize set the sizes in pixels."};
}

Step solve_from_exposures(Course& course) {
  course.has_roomy_boxes = true;
  return Solver(course).solve();
}

}  // namespace frazil
