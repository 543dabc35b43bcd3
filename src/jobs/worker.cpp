#include "jobs/worker.hpp"

#include <malloc.h>
#include <unistd.h>

#include "compute/parallel.hpp"
#include "host/worker_link.hpp"
#include "jobs/events.hpp"
#include "jobs/identity.hpp"
#include "jobs/job.hpp"

namespace frazil {
namespace {

WorkerLink* present_link = nullptr;

/// Otherwise each batch gives its memory back to the kernel, and the next waits for it page by page. These
/// are the limits to which glibc would raise itself in the end.
void keep_freed_memory() {
  constexpr int kMappedFrom = 32 << 20;
  mallopt(M_MMAP_THRESHOLD, kMappedFrom);
  mallopt(M_TRIM_THRESHOLD, 2 * kMappedFrom);
}

void run(std::span<const JobType> types, const std::filesystem::path& folder, WorkerLink& link) {
  std::optional<JobRecord> record = read_record(folder);
  if (!record) throw Error(folder / kRecordFile, "was removed while its job ran", "Run the job again.");
  const JobType& type = find_job_type(types, record->type);
  fence_process(record->fence);
  // A worker that replaces a lost one may start hours after the supervisor looked at the inputs.
  // A follower keeps its leader's fingerprints, to hold the files against.
  if (record->task == 1) record = with_present_inputs(type, std::move(*record));
  keep_freed_memory();
  set_thread_count(record->threads);
  Job job(type, *record, folder, link);
  try {
    job.run();
  } catch (const GpuError& error) {
    link.send(event_line(failure_of(error)));
    _exit(1);  // Closing a GPU that has failed, or the driver's exit handlers, might hang.
  } catch (const Error&) {
    link.send(event_line(ReportEvent{job.report().html()}));  // It may show what went wrong.
    throw;
  }
  link.send(event_line(UsageEvent{.parallel_seconds = parallel_seconds()}));
  link.send(event_line(ReportEvent{job.report().html()}));
}

}  // namespace

int run_worker(std::span<const JobType> types, const std::filesystem::path& folder, int link_descriptor) {
  WorkerLink link(link_descriptor);
  present_link = &link;
  try {
    run(types, folder, link);
    return 0;
  } catch (const Stopped&) {
    return kStoppedStatus;
  } catch (const std::exception&) {
    const Failure failure = current_failure(folder);
    link.send(event_line(failure));
    return failure.exit_status();
  }
}

void tell_supervisor(const Event& event) {
  require(present_link != nullptr, "a worker");
  present_link->send(event_line(event));
}

}  // namespace frazil
