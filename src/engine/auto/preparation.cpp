#include <algorithm>
#include <array>

#include "engine/auto/course.hpp"
#include "formats/exposure_table.hpp"

namespace frazil {
namespace {

/// Runs a step whose warnings bear on the final map.
Step run_aloud(Course& course, const StepRequest& request) {
  Step step = course.steps.run(request);
  course.steps.pass_on_warnings(step);
  return step;
}

bool is_forwarded(std::string_view type, std::string_view flag) {
  constexpr std::array<std::string_view, 3> kForPicks{"scale", "flip-y", "diameter"};
  constexpr std::array<std::string_view, 5> kForMotion{"first-frame", "last-frame", "bin", "eer-grouping",
                                                       "eer-upsampling"};
  if (type == "import") return std::ranges::count(kForPicks, flag) == 0;
  return type == "motion" ? std::ranges::count(kForMotion, flag) > 0 : flag == "phase-plate";
}

Step correct_motion(Course& course, const Step& movies) {
  StepRequest request =
      motion_request(course.job, read_exposure_table(movies.output("movies"), ExposureKind::kMovies).optics);
  request.inputs = {{"movies", {movies.name}}};
  return run_aloud(course, request);
}

Step fit_ctf(Course& course, const Step& micrographs) {
  const ExposureTable table =
      read_exposure_table(micrographs.output("micrographs"), ExposureKind::kMicrographs);
  if (has_ctf_fits(table.rows)) {
    course.job.progress().note("The micrographs have CTF fits, which are kept.");
    return micrographs;
  }
  StepRequest request = forwarded(course.job, "ctf");
  request.inputs = {{"micrographs", {micrographs.name}}};
  request.reason = "The micrographs came without CTF fits.";
  request.otherwise = "If the model misses the rings, change the range of defocus or of resolution.";
  return run_aloud(course, request);
}

}  // namespace

std::vector<Parameter> forwarded_parameters() {
  std::vector<Parameter> all;
  for (const char* type : {"import", "motion", "ctf"}) {
    std::ranges::copy_if(find_job_type(job_types(), type).parameters, std::back_inserter(all),
                         [&](const Parameter& parameter) { return is_forwarded(type, parameter.name); });
  }
  Parameter& bin = *std::ranges::find(all, "bin", &Parameter::name);
  bin.default_value = "";
  bin.automatic = "2 for pixels of 0.55 Å or less, else 1";
  return all;
}

StepRequest forwarded(const Job& job, const std::string& type) {
  StepRequest request{.type = type};
  for (const Parameter& parameter : find_job_type(job_types(), type).parameters) {
    if (is_forwarded(type, parameter.name) && job.was_given(parameter.name))
      request.parameters[parameter.name] = job.parameters().all().at(parameter.name);
  }
  return request;
}

StepRequest motion_request(const Job& job, const Table& optics) {
  constexpr double kSuperResolution = 0.55;  // Å; binned by two, such pixels still reach 2.2 Å
  StepRequest request = forwarded(job, "motion");
  request.reason = "Frames are aligned in patches and summed with dose weights.";
  request.otherwise = "--float16 halves the size of the micrographs.";
  const double coarsest = std::ranges::max(optics.numbers(exposure_pixel_label(ExposureKind::kMovies)));
  if (coarsest <= kSuperResolution && !job.was_given("bin")) {
    request.parameters["bin"] = 2;
    request.reason += " Pixels this fine are binned by two.";
    request.otherwise = "--bin 1 keeps them, for a resolution beyond four of them.";
  }
  return request;
}

Step import_data(Course& course) {
  StepRequest request = forwarded(course.job, "import");
  for (const auto& [name, sources] : course.job.record().inputs) {
    for (const Source& source : sources) request.inputs[name].push_back(source.file);
  }
  request.reason = "The files are checked, and listed with the microscope's values.";
  return run_aloud(course, request);
}

Step prepare_micrographs(Course& course) {
  Step micrographs = import_data(course);
  if (course.job.has_input("movies")) micrographs = correct_motion(course, micrographs);
  micrographs = fit_ctf(course, micrographs);
  Step curated =
      course.steps.attempt({.type = "curate",
                            .inputs = {{"micrographs", {micrographs.name}}},
                            .parameters = {{"auto", true}},
                            .reason = "Micrographs that are far worse than the typical one are left out.",
                            .otherwise = "To set limits of your own, give --where in place of --auto."});
  if (!curated.is_done())
    throw NoStructure(curated, "no micrograph is fit to use", "Check the pixel size and the voltage.");
  course.steps.pass_on_warnings(curated);
  return curated;
}

}  // namespace frazil
