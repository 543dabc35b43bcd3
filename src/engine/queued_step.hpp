#pragma once

#include "core/checkpoint.hpp"
#include "engine/queue/order.hpp"
#include "jobs/runner.hpp"

namespace frazil {

/// run_supervised() for a workflow whose jobs go through the queue: it orders the job unless that was done
/// before, and follows it to its end. If the workflow is asked to stop, it cancels the job.
JobRecord run_queued_step(Checkpoints& workflow, const Project& project, int number, const Order& order,
                          const EventObserver& observer, const Checkpoints::Transfer& state);

}  // namespace frazil
