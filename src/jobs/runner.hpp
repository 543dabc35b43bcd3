// The supervisor's side of a job: it owns the folder, job.json, events.jsonl and report.html.
#pragma once

#include <functional>

#include "jobs/events.hpp"
#include "jobs/request.hpp"

namespace frazil {

/// Shows a running job to someone. Progress comes several times a second.
using EventObserver = std::function<void(const Event&)>;

/// Runs the job, or continues it, and returns its final record. A failure is in that record; only one that
/// leaves the folder untouched is thrown.
JobRecord run_supervised(const JobType& type, const JobRequest& request, const EventObserver& observer);

}  // namespace frazil
