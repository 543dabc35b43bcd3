
#include "core/format.hpp"
#include "core/quantile.hpp"
#include "jobs/ctf/ctf_fits.hpp"
#include "jobs/estimates.hpp"
#include "jobs/exposure_loop.hpp"
#include "methods/ctf/scale_check.hpp"

namespace frazil {
namespace {

constexpr ExposureKind kKind = ExposureKind::kMicrographs;

CtfSettings read_settings(const Values& given) {
  const CtfSettings settings{.min_defocus = given.real("min-defocus"),
                             .max_defocus = given.real("max-defocus"),
                             .low_resolution = given.real("low-resolution"),
                             .high_resolution = given.real("high-resolution"),
                             .phase_plate = given.flag("phase-plate")};
  if (settings.min_defocus >= settings.max_defocus) {
    throw InputError(
        "--min-defocus",
        formatted("{} Å is not below --max-defocus, {} Å", settings.min_defocus, settings.max_defocus),
        "Give both, the smaller first.");
  }
  if (settings.high_resolution >= settings.low_resolution) {
    throw InputError("--high-resolution",
                     formatted("{} Å is not finer than --low-resolution, {} Å", settings.high_resolution,
                               settings.low_resolution),
                     "Give it the smaller number.");
  }
  return settings;
}

void run(Job& job) {
  const CtfSettings settings = read_settings(job.parameters());
  CtfInputs inputs = load_ctf_inputs(job);
  Exposures& exposures = inputs.exposures;
  Devices& devices = job.devices();
  // Pictures take a megabyte each, so only a small set keeps them; a large one fits those it shows again.
  constexpr std::size_t kMostKept = 32;
  std::vector<std::optional<CtfDiagnosis>> kept(exposures.size() <= kMostKept ? exposures.size() : 0);
  const auto diagnose = [&](std::size_t row) {
    if (kept.empty()) return diagnose_exposure(devices, inputs, row, settings);
    if (!kept[row]) kept[row] = diagnose_exposure(devices, inputs, row, settings);
    return *kept[row];
  };
  const std::vector<CtfEstimate> estimates =
      process_exposures<CtfEstimate>(job, exposures,
                                     {.title = "Fitting the CTF",
                                      .bytes_each = ctf_estimation_bytes(largest_micrograph(exposures)),
                                      .remedy = "Bin the micrographs."},
                                     [&](std::size_t row) { return diagnose(row).estimate; });
  set_ctf_columns(exposures.table.rows, estimates);
  save_exposures(job, exposures, kKind);

  std::vector<double> defoci, resolutions;
  for (const std::size_t row : exposures.good_rows()) {
    defoci.push_back(estimates[row].defocus());
    resolutions.push_back(estimates[row].resolution);
  }
  job.result("defocus", std::round(middle_value(defoci)), "Median defocus", "Å");
  job.result("fit_resolution", std::round(100 * middle_value(resolutions)) / 100, "Median fit resolution",
             "Å");
  warn_of_ctf_doubts(job, exposures, estimates, settings);
  report_ctf_fits(job, exposures, estimates, diagnose);
}

std::vector<Parameter> parameters() {
  const auto length = [](const char* name, const char* help, double standard, double minimum,
                         double maximum) {
    return Parameter{.name = name,
                     .help = help,
                     .unit = "Å",
                     .default_value = format_number(standard),
                     .minimum = minimum,
                     .maximum = maximum};
  };
  const CtfSettings standard;
  std::vector<Parameter> all{
      length("min-defocus", "The lowest mean defocus to try.", standard.min_defocus, 100, 3e5),
      length("max-defocus", "The highest mean defocus to try.", standard.max_defocus, 100, 3e5),
      length("low-resolution", "The coarsest rings to fit.", standard.low_resolution, 6, 200),
      length("high-resolution", "The finest rings to fit, where the data have them.",
             standard.high_resolution, kFinestRings, 50),
      {.name = "phase-plate",
       .type = ParameterType::kFlag,
       .help = "Also finds each micrograph's phase shift."}};
  std::ranges::move(spectrum_optics_parameters(), std::back_inserter(all));
  return all;
}

Resources estimate(const JobRecord& record) {
  const std::uint64_t each = ctf_estimation_bytes(sample_exposure(record, kKind).shape);
  return {.memory_bytes = each + table_memory(record, "micrographs"), .bytes_each_thread = each};
}

}  // namespace

JobType ctf_job() {
  Input micrographs = exposures_input(kKind);
  micrographs.optional = true;
  return {
      .name = "ctf",
      .summary = "Finds each micrograph's defocus from its Thon rings.",
      .description =
          "It fits defocus, astigmatism and, where the rings show one, a tilted or curved defocus surface. "
          "It "
          "also measures how far the rings reach, the ice, streaking and contrast, by which `curate` "
          "judges.\n\n"
          "It warns of micrographs without rings, of fits at a limit of the search, and of a pixel size that "
          "the rings contradict.",
      .example = "--micrographs aligned --out fitted",
      .inputs = {micrographs,
                 {.name = "spectra",
                  .kind = DataKind::kImages,
                  .help = "In place of micrographs: amplitude spectra as MRC files or patterns, with the "
                          "origin at the centre.",
                  .optional = true,
                  .takes_files = true}},
      .parameters = parameters(),
      .outputs = {exposures_output(kKind), rejected_exposures_output(kKind)},
      .estimate = estimate,
      .run = run,
      .can_use_gpu = true,
      .can_split = true};
}

}  // namespace frazil
