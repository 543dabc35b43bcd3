#include "core/format.hpp"
#include "jobs/map_output.hpp"
#include "jobs/map_report.hpp"
#include "jobs/model_input.hpp"
#include "methods/maps/helix_hand.hpp"
#include "methods/maps/resample.hpp"
#include "methods/symmetry/axes.hpp"

namespace frazil {
namespace {

constexpr int kCopies = 7;

// These give 1 for the right hand, −1 for the wrong one, and 0 if they cannot tell.

int judge_by_model(Job& job, const Volume& map) {
  constexpr double kFair = 0.3, kClearLead = 0.1;
  const MapMatch match = fit_model(job, map).match;
  job.result("correlation", match.flipped ? match.other_hand : match.correlation, "Correlation as it is");
  job.result("mirrored_correlation", match.flipped ? match.correlation : match.other_hand, "Mirrored");
  if (match.correlation > kFair && match.correlation > match.other_hand + kClearLead)
    return match.flipped ? -1 : 1;
  job.progress().warn(
      "The model fits neither hand clearly better. Check the pixel size, and that it is the whole assembly.");
  return 0;
}

int judge_by_helices(Job& job, const Volume& map) {
  constexpr double kClear = 3;  // standard errors
  if (map.pixel_size > kCoarsestForHelices) {
    job.progress().warn(
        formatted("Pixels of {:.3g} Å cannot show the turns of a helix. Give --model.", map.pixel_size));
    return 0;
  }
  job.progress().begin("Looking for helices", 0);
  const auto [centre, diameter] = locate_particle(map);
  const HandVotes hand = vote_on_hand(resize(map, map.box(), mean_of_faces(map), centre), diameter);
  const double significance = hand.significance(imposed_symmetry(map, diameter).order());
  job.result("helices", hand.votes.size(), "Stretches of helix");
  job.result("significance", significance, "Significance", "σ");
  job.report().histogram(
      {.title = "The hand of each stretch of helix",
       .x = {"From left-handed to right-handed", AxisScale::kLinear, -1, 1},
       .count_label = "Stretches",
       .values = hand.votes,
       .bins = 20,
       .caption = "Noise spreads them evenly. In a map of the right hand they gather at 1."});
  if (std::abs(significance) > kClear) return significance > 0 ? 1 : -1;
  job.progress().warn(
      "The helices show no clear hand. That takes several of them, and about 4.5 Å. Give --model.");
  return 0;
}

void run(Job& job) {
  auto [map, centre] = read_placed_map(job, job.input("map"), kCopies);
  check_has_density(map, job.input("map").file);
  const int hand = job.has_input("model") ? judge_by_model(job, map) : judge_by_helices(job, map);
  job.result("hand", std::array{"wrong", "undecided", "right"}[hand + 1], "Hand");
  if (hand < 0) {
    flip_hand(map);
    job.progress().warn(
        "The map is the mirror image of the molecule, and map.mrc was flipped. To flip the particles' poses "
        "too, run "
        "`frazil edit-map --flip-hand --particles`.");
  }
  write_placed_map(job.output("map"), map, centre);
  job.report().gallery(map_gallery(hand < 0 ? "Flipped map" : "Map", map));
}

}  // namespace

JobType check_hand_job() {
  return {.name = "check-hand",
          .summary = "Tells whether a map is the molecule or its mirror image.",
          .description =
              "Images cannot tell the two apart, so half of all new maps have the wrong hand. With --model, "
              "it fits the "
              "model in both hands, which works at any resolution that shows the fold. Without, it looks at "
              "which way the "
              "α-helices turn. It says `undecided` rather than guess.",
          .example = "--map refined --out hand",
          .inputs = {{.name = "map", .kind = DataKind::kMap, .help = "The map to check."}, model_input(true)},
          .outputs = {{"map", DataKind::kMap, "map.mrc", "The map, flipped if its hand was wrong."}},
          .run = run};
}

}  // namespace frazil
