#include "engine/live/steering.hpp"

#include <mutex>

#include "engine/catalog/summary.hpp"
#include "engine/queue/order.hpp"
#include "formats/exposure_table.hpp"
#include "jobs/expression/expression.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;

JobSummary summary_of(const fs::path& job_folder) {
  return summarise(fs::weakly_canonical(fs::absolute(job_folder)));
}

Texts flags_of_session(const fs::path& job_folder) {
  if (!is_session(job_folder))
    throw InputError(job_folder, "is no live session", "Give the folder or the job of a `frazil live`.");
  if (const std::optional<Order> order = read_order_if_whole(job_folder)) return order->recipe.parameters;
  return typed_flags(read_record(job_folder).value_or(JobRecord()));
}

/// Until there are micrographs, only its grammar is known to be sound.
void try_condition(const fs::path& job_folder, const std::string& condition) {
  const fs::path list = job_folder / kSessionFolder / kListFile;
  if (!fs::exists(list)) return;
  ExposureTable table = read_exposure_table(list, ExposureKind::kMicrographs);
  for (const char* label : {kNameLabel, kTimeLabel, kCountLabel, kPicksLabel}) table.rows.remove(label);
  test_rows("--where", condition, {table.rows, &table.optics, group_indices(table)});
}

}  // namespace

Texts typed_flags(const JobRecord& record) {
  Texts texts;
  for (const std::string& name : record.given) {
    if (record.parameters.has(name)) texts[name] = record.parameters.all().at(name).exact_text();
  }
  return texts;
}

bool is_session(const fs::path& job_folder) {
  return summary_of(job_folder).type == "live";
}

Standing read_standing(const fs::path& job_folder) {
  Texts typed = flags_of_session(job_folder);
  const JobSummary job = summary_of(job_folder);
  Standing standing{read_status(job_folder), read_steering(job_folder), {}, typed["watch"]};
  standing.settings = settings_from(typed, standing.steering.changes);
  if (job.state == JobPhase::kRunning) return standing;
  Status& status = standing.status;
  status.phase = job.state == JobPhase::kDone ? "finished" : job.is_settled() ? "stopped" : "starting";
  status.activity.clear();
  status.problem.clear();
  if (job.state == JobPhase::kFailed)
    status.problem = job.failure.subject + ": " + job.failure.cause + ". " + job.failure.remedy;
  return standing;
}

void steer(const fs::path& job_folder, const Change& change) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const Texts typed = flags_of_session(job_folder);
  if (summary_of(job_folder).state == JobPhase::kDone)
    throw InputError(job_folder, "this session has finished", "Go on from its outputs with other jobs.");
  Steering steering = read_steering(job_folder);
  for (const auto& [name, text] : change.settings) steering.changes[name] = text;
  const Values settings = settings_from(typed, steering.changes);
  if (change.settings.contains("where") && settings.has("where"))
    try_condition(job_folder, settings.text("where"));
  steering.should_finish = change.should_finish.value_or(steering.should_finish);
  // To finish, it must go on.
  steering.is_paused = change.is_paused.value_or(steering.is_paused && change.should_finish != true);
  write_steering(job_folder, steering);
}

}  // namespace frazil::live
