#include <algorithm>
#include <array>

#include "engine/auto/course.hpp"
#include "engine/live/publication.hpp"
#include "engine/live/session.hpp"
#include "jobs/alignment_inputs.hpp"

namespace frazil {
namespace {

std::vector<Parameter> watching_parameters() {
  using enum ParameterType;
  return {
      {.name = "watch",
       .type = kText,
       .help = "The folder in and below which the movies appear.",
       .required = true,
       .is_path = true},
      {.name = "gain",
       .type = kText,
       .help = "The gain reference. If it is not there yet, the movies wait for it.",
       .automatic = "the one that SerialEM names, or one among the movies that the frames bear out",
       .is_path = true},
      {.name = "pattern",
       .type = kText,
       .help = "Takes only the files with such a name, as in '*_fractions.tiff'.",
       .automatic = "any TIFF, EER or MRC file of several frames"},
      {.name = "patience",
       .help = "For how long a file that is unreadable, or short of frames, may stand before it is taken as "
               "it is.",
       .unit = "s",
       .default_value = "60",
       .minimum = 0,
       .maximum = 86400},
      {.name = "until",
       .type = kText,
       .help = "How far to take the movies.",
       .default_value = "map",
       .choices = {"micrographs", "particles", "classes", "map"}},
      {.name = "finish-after",
       .type = kInteger,
       .help = "Finishes after this many movies, counting those that are set aside.",
       .automatic = "no limit",
       .minimum = 1,
       .maximum = 1e7},
      {.name = "finish-idle",
       .help = "Finishes when no further movie has come for this long.",
       .unit = "min",
       .automatic = "never",
       .minimum = 0.01,
       .maximum = 1e5}};
}

std::vector<Parameter> session_parameters() {
  // These are for particles, or need all the movies at once.
  constexpr std::array<std::string_view, 4> kUnfit{"stacks", "alignment-pixel-size", "invert", "groups"};
  std::vector<Parameter> all = watching_parameters();
  std::ranges::copy_if(forwarded_parameters(), std::back_inserter(all),
                       [&](const Parameter& one) { return std::ranges::count(kUnfit, one.name) == 0; });
  // No file records it, and the first movie may be hours away.
  Parameter& cs = *std::ranges::find(all, "cs", &Parameter::name);
  cs.help = "The spherical aberration.";
  cs.automatic = "";
  cs.required = true;
  all.push_back(symmetry_parameter());
  std::ranges::copy(live::setting_parameters(), std::back_inserter(all));
  return all;
}

}  // namespace

JobType live_workflow() {
  const std::vector<Input>& of_import = find_job_type(job_types(), "import").inputs;
  return {
      .name = "live",
      .summary = "Processes movies as the microscope writes them, and keeps classes and a map up to date.",
      .description =
          "It corrects, fits, curates, picks and extracts each movie as it arrives. Whenever the particles "
          "have grown by half, or the microscope pauses, it takes them through the stages of `auto`. Its "
          "outputs can be given to other jobs while it runs.\n\n"
          "`frazil steer` changes the flags from --diameter on, for earlier movies too, and pauses or "
          "finishes it. Ctrl-C leaves the outputs in place, and the same command goes on.",
      .example =
          "--watch /scope/grid3 --gain /scope/gain.mrc --pixel-size 0.83 --voltage 300 --cs 2.7 --dose 50 "
          "--out live",
      .inputs = {*std::ranges::find(of_import, "defects", &Input::name)},
      .parameters = session_parameters(),
      .outputs = live::session_outputs(),
      .run = live::run_session,
      .makes_project = true,
      .can_finish_early = true};
}

}  // namespace frazil
