#include <algorithm>

#include "core/format.hpp"
#include "jobs/curation/curation.hpp"
#include "jobs/expression/expression.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

constexpr auto kKind = ExposureKind::kMicrographs;

/// A table may be curated away from its images.
void excuse_absent_files(Job& job, Exposures& micrographs) {
  if (!micrographs.good_rows().empty()) return;
  job.progress().warn("None of the micrographs is here, so the report has no pictures: " +
                      micrographs.files[0].string() + " " + micrographs.faults[0] + ".");
  micrographs.faults.assign(micrographs.size(), "");
}

void keep_by_condition(const std::string& condition, Exposures& micrographs) {
  const Table& rows = micrographs.table.rows;
  reject_by_condition(condition, micrographs);
  if (!micrographs.good_rows().empty()) return;
  throw InputError(
      rows.source,
      formatted("none of its {} micrographs would be kept. {}", rows.rows(), micrographs.faults[0]),
      "Loosen --where. Defocus, astigmatism, motion and the fit are in Å.");
}

void save_outcome(Job& job, const Exposures& micrographs, std::size_t judged) {
  std::vector<std::size_t> kept, others;
  std::vector<std::string> reasons;
  for (std::size_t row = 0; row < micrographs.size(); ++row) {
    (micrographs.faults[row].empty() ? kept : others).push_back(row);
    if (!micrographs.faults[row].empty()) reasons.push_back(micrographs.faults[row]);
  }
  write_particle_table(job.output("micrographs"), select_particles(micrographs.table, kept));
  ExposureTable rejected = select_particles(micrographs.table, others);
  rejected.rows.set_texts(kRejectionLabel, reasons);
  write_particle_table(job.output("rejected"), rejected);
  job.result("micrographs", kept.size(), "Kept");
  job.result("rejected", judged - kept.size(), "Rejected");
}

void run(Job& job) {
  const bool automatic = job.parameters().flag("auto");
  if (!automatic && !job.was_given("where"))
    throw InputError("curate", "is not told what to keep", "Give --where, --auto or both.");
  if (!automatic && job.was_given("tolerance"))
    throw InputError("--tolerance", "applies only to --auto", "Add --auto, or leave it out.");

  Exposures micrographs = load_exposures(job, kKind);
  excuse_absent_files(job, micrographs);
  save_faults(job, micrographs);
  const std::vector<std::size_t> judged = micrographs.good_rows();
  std::vector<Assessment> assessments = read_measures(micrographs.table.rows);
  if (job.was_given("where")) keep_by_condition(job.parameters().text("where"), micrographs);
  if (automatic)
    reject_outliers(job.progress(), job.parameters().real("tolerance"), micrographs, assessments);
  save_outcome(job, micrographs, judged.size());
  report_curation(job, micrographs, judged, assessments);
}

}  // namespace

JobType curate_job() {
  return {
      .name = "curate",
      .summary = "Rejects bad micrographs, by a condition or as outliers.",
      .description =
          "--auto judges the CTF fit, astigmatism, motion, ice and streaking, whichever the table has, "
          "against the better micrographs of the set. docs/curation.md gives the rules.\n\n"
          "A condition may name any column of the micrographs or their optics groups, as in "
          "\"rlnCtfMaxResolution < 5 and rlnAccumMotionTotal < 60\". With both, --auto judges the "
          "micrographs that meet the condition.",
      .example = "--micrographs fitted --auto --out good",
      .inputs = {exposures_input(kKind)},
      .parameters =
          {{.name = "where",
            .type = ParameterType::kText,
            .help = "Keeps the micrographs for which this condition holds.",
            .check = [](const std::string& text) { check_condition("--where", text); }},
           {.name = "auto",
            .type = ParameterType::kFlag,
            .help = "Rejects the micrographs that are clearly worse than the good ones."},
           {.name = "tolerance",
            .help =
                "Multiplies the room between each typical value and its limit: below 1, --auto rejects more.",
            .default_value = "1",
            .minimum = 0.25,
            .maximum = 10}},
      .outputs = {exposures_output(kKind),
                  {"rejected", DataKind::kMicrographs, "rejected.star",
                   "The others, with the reasons in frazilRejection."}},
      .run = run};
}

}  // namespace frazil
