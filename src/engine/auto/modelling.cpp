#include <algorithm>
#include <cmath>

#include "core/format.hpp"
#include "engine/auto/course.hpp"
#include "formats/mrc.hpp"
#include "methods/maps/envelope.hpp"

namespace frazil {
namespace {

Step select_good_classes(Course& course, const Step& classified) {
  return course.steps.run({.type = "select",
                           .inputs = {{"particles", {classified.name}}},
                           .parameters = {{"auto", true}},
                           .reason = "The classes that score at least 0.5 are kept.",
                           .otherwise = "To choose by eye, give --classes 1,4,7 in place of --auto."});
}

/// Å. Picking aligns noise as far as its templates reach, which is 20 Å or a seventh of the diameter, and
/// both halves have seen the starting map. Only agreement well beyond both shows a structure.
double untrusted_resolution(double diameter) {
  return std::round(std::max(24.0, diameter / 8));
}

double needed_resolution(double diameter, double pixel_size) {
  return std::max(0.75 * untrusted_resolution(diameter), 2.6 * pixel_size);
}

Step test_map(Course& course, const Step& particles, const Step& first) {
  StepRequest request = aligning(course, "refine", particles);
  const double start = untrusted_resolution(*course.diameter);
  request.inputs["map"] = {first.name};
  request.parameters["initial-resolution"] = start;
  request.reason = formatted(
      "This tests the map. It is blurred to {:g} Å, and only a real structure lets two half sets that are "
      "refined apart agree far beyond that.",
      start);
  return course.steps.run(request);
}

struct Model {
  Step first, refined;
  double resolution() const { return refined.number("resolution"); }
};

Model model_of_one_class(Course& course, const Step& particles) {
  StepRequest request = aligning(course, "ab-initio", particles);
  request.reason = "A first map is made from the particles alone.";
  request.otherwise = "If the sample holds several species, add --classes 3 and go on with each.";
  const Step first = course.steps.run(request);
  return {first, test_map(course, particles, first)};
}

std::optional<Model> model_of_three_classes(Course& course, const Step& particles, const Model& poor) {
  constexpr int kClasses = 3;
  if (particles.number("particles") < kClasses * kFewestParticles) return std::nullopt;
  StepRequest request = aligning(course, "ab-initio", particles);
  request.parameters["classes"] = kClasses;
  request.reason = formatted(
      "{} reached only {:.1f} Å. Junk or a second species may have spoilt its map, so here they get classes "
      "of their own.",
      poor.refined.name, poor.resolution());
  const Step first = course.steps.run(request);
  const Step kept = select_good_classes(course, first);
  if (kept.number("particles") < kFewestParticles) return std::nullopt;
  return Model{first, test_map(course, kept, first)};
}

Step sort_against_decoys(Course& course, const Step& particles, const Step& model) {
  StepRequest request = aligning(course, "refine-heterogeneous", particles);
  request.inputs["map"] = {model.name};
  // Against a blurred map, the decoys of a round particle would start with a share of the good ones.
  const double sharpest = std::max(1.5 * model.number("resolution"), *course.diameter / 15);
  request.parameters["initial-resolution"] =
      std::round(std::min(sharpest, untrusted_resolution(*course.diameter)));
  request.reason = "The map competes for the particles with decoys, which take the junk that is left.";
  request.otherwise = "--until-stable cleans harder. To sort states or species, give a --map for each.";
  return course.steps.run(request);
}

/// Blobs and class averages show a particle's dense core, and a map its whole extent.
void correct_diameter(Course& course, const Step& refined) {
  constexpr double kMargin = 1.05, kLeastRatio = 0.6, kMostRatio = 1.5;
  if (course.job.was_given("diameter")) return;
  const std::optional<double> measured = estimate_diameter(read_volume(refined.output("map")));
  if (!measured) return;
  const double before = *course.diameter,
               ratio = std::clamp(kMargin * *measured / before, kLeastRatio, kMostRatio);
  if (ratio > 0.8 && ratio < 1.1) return;
  course.diameter = std::round(ratio * before);
  course.job.chose("diameter", *course.diameter, "measured on the map of " + refined.name);
}

void tell_symmetry(Course& course, const Step& first) {
  const std::string& seen = first.record.results.text("suggested_symmetry");
  course.job.result("suggested_symmetry", seen);
  if (course.job.was_given("symmetry") || seen == "C1") return;
  course.job.progress().warn(
      formatted("The map of {0} shows {1} symmetry, which was not imposed. With --symmetry {1} the "
                "resolution should be better.",
                first.name, seen));
}

}  // namespace

StepRequest aligning(const Course& course, const std::string& type, const Step& particles) {
  StepRequest request{.type = type, .inputs = {{"particles", {particles.name}}}};
  if (course.diameter) request.parameters["diameter"] = *course.diameter;
  if (type != "classify-2d" && course.symmetry != "C1") request.parameters["symmetry"] = course.symmetry;
  // The box's own margin does the work of padding, which takes most of a refinement's memory.
  if ((type == "refine" || type == "refine-nonuniform") && course.has_roomy_boxes)
    request.parameters["padding"] = 1.3;
  return request;
}

double coarse_pixel_size(double diameter) {
  return std::round(10 * std::clamp(diameter / 48, 2.0, 6.0)) / 10;
}

bool nears_nyquist(double resolution, double pixel_size) {
  return resolution < 2.6 * pixel_size;
}

bool is_convincing(double resolution, double pixel_size) {
  constexpr double kHelices = 8;  // Å
  return resolution < kHelices || nears_nyquist(resolution, pixel_size);
}

Step clean_in_2d(Course& course, const Step& particles) {
  StepRequest request = aligning(course, "classify-2d", particles);
  request.reason = "Particles are sorted by their look, which gathers junk in classes of its own.";
  request.otherwise = "Faint particles gain from --iterations 40, and rare views from more --classes.";
  const Step classified = course.steps.run(request);
  if (!course.diameter) {
    course.diameter = classified.number("diameter");
    course.job.chose("diameter", *course.diameter, "measured by " + classified.name);
  }
  if (classified.number("good_particles") >= kFewestParticles) return select_good_classes(course, classified);
  course.job.progress().warn(classified.name +
                             ": hardly a class looks like a particle, so none was dropped.");
  return particles;
}

Step clean_in_3d(Course& course, const Step& particles, const Step& model) {
  // Each round also costs some faint particles, so another is run only while much junk is being found.
  constexpr double kMuchJunk = 0.3;
  constexpr int kMostRounds = 3;
  Step kept = particles;
  for (int round = 0; round < kMostRounds; ++round) {
    const Step sorted = sort_against_decoys(course, kept, model);
    if (sorted.number("best_class_particles") < kFewestParticles) {
      course.job.progress().warn(sorted.name +
                                 ": the decoys took nearly all particles, so none was dropped.");
      break;
    }
    kept = select_good_classes(course, sorted);
    if (kept.number("particles") > (1 - kMuchJunk) * sorted.number("particles")) break;
  }
  return kept;
}

Step build_model(Course& course, const Step& particles, double pixel_size) {
  Model best = model_of_one_class(course, particles);
  if (!is_convincing(best.resolution(), pixel_size)) {
    const std::optional<Model> second = model_of_three_classes(course, particles, best);
    if (second && second->resolution() < best.resolution()) best = *second;
  }
  const double needed = needed_resolution(*course.diameter, pixel_size);
  if (best.resolution() > needed) {
    throw NoStructure(
        best.refined,
        formatted("the half maps agree only to {:.0f} Å, and a structure would pass {:.0f} Å",
                  best.resolution(), needed),
        "If the class averages show the particle, check --symmetry, or give more data. If they do not, check "
        "--diameter and the picks.");
  }
  course.steps.pass_on_warnings(best.first);
  tell_symmetry(course, best.first);
  correct_diameter(course, best.refined);
  return best.refined;
}

Step refine_from(Course& course, const Step& particles, const Step& model, const std::string& ewald) {
  // A run that an older release began goes on with the job that it has.
  StepRequest request =
      aligning(course, course.steps.next_was("refine") ? "refine" : "refine-nonuniform", particles);
  if (!ewald.empty()) request.parameters["ewald"] = ewald;
  const double start =
      std::round(std::clamp(3 * model.number("resolution"), 15.0, untrusted_resolution(*course.diameter)));
  request.inputs["map"] = {model.name};
  request.parameters["initial-resolution"] = start;
  request.reason = formatted(
      "Two half sets are refined apart, from the map of {} blurred to {:g} Å, and the result is sharpened.",
      model.name, start);
  request.otherwise = "`frazil postprocess` sharpens again, with a --mask or --bfactor of your own.";
  return course.steps.attempt(request);
}

Step better_of(Course& course, const Step& earlier, const Step& later) {
  constexpr double kChance = 1.05;  // by which two refinements of equal worth may differ
  if (later.is_done() && earlier.name == course.outdated) return later;
  if (later.is_done() && later.number("resolution") < kChance * earlier.number("resolution")) return later;
  const std::optional<Failure>& failure = later.record.failure;
  course.job.progress().warn(
      failure ? formatted("{} could not run, so the map of {} stands. {} {}", later.name, earlier.name,
                          later.outcome(), failure->remedy)
              : formatted("{} did worse than {}, whose map stands.", later.name, earlier.name));
  return earlier;
}

}  // namespace frazil
