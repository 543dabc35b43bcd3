#include "engine/queued_step.hpp"

#include <thread>
#include <utility>

#include "core/progress.hpp"
#include "engine/catalog/catalog.hpp"
#include "engine/catalog/job_log.hpp"
#include "engine/queue/actions.hpp"
#include "jobs/worker.hpp"

namespace frazil {

JobRecord run_queued_step(Checkpoints& workflow, const Project& project, int number, const Order& order,
                          const EventObserver& observer, const Checkpoints::Transfer& state) {
  using namespace std::chrono_literals;
  const std::filesystem::path folder = project.folder_of(number);
  JobLog log(folder);
  log.read_more();
  if (const JobSummary job = summarise(folder);
      job.state != JobPhase::kDone && (job.is_settled() || job.instance.empty()))
    place_order(project, number, order);

  std::string waiting_for;
  for (int round = 0;; ++round) {
    Catalog catalog(project, Instance(order.place.instance));
    const JobSummary& job = catalog.at(number);
    for (const std::string& line : log.read_more()) {
      if (const std::optional<Event> event = parse_event(line)) observer(*event);
    }
    if (job.is_settled()) {
      JobRecord record = read_record(folder).value_or(JobRecord());
      if (job.state == JobPhase::kDone) return record;
      record.type = order.recipe.type;
      record.state = JobState::kFailed;
      record.failure = job.failure.cause.empty()
                           ? Failure{job_name(number), "is " + std::string(phase_name(job.state)),
                                     "Start the workflow afresh."}
                           : job.failure;
      return record;
    }
    // The first rounds would only tell of the moment that it takes to start.
    const std::string reason =
        round > 20 && job.state == JobPhase::kQueued ? catalog.activity(job).waiting_for : "";
    if (!reason.empty() && std::exchange(waiting_for, reason) != reason)
      observer(StepEvent{"Waiting for " + reason});
    try {
      if (workflow.due()) workflow.save(state);
    } catch (const Stopped&) {
      stop_job(project, {}, number, StopKind::kCancel);
      throw;
    }
    count_work();  // The job has its own supervisor, and its own place in the queue.
    std::this_thread::sleep_for(round < 100 ? 50ms : 250ms);
  }
}

}  // namespace frazil
