// The documents of documents.hpp as JSON values, for the API, which adds to them.
#pragma once

#include "engine/documents.hpp"
#include "jobs/json.hpp"

namespace frazil {

Json or_null(std::string_view text);
Json failure_json(const Failure& failure);
Json job_json(const JobSummary& job, const Activity& activity);
Json removal_json(std::span<const Removal> plan, bool was_carried_out);
Json status_json(const Instance& instance);

}  // namespace frazil
