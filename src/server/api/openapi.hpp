#pragma once

#include <span>

#include "jobs/job_type.hpp"
#include "jobs/json.hpp"

namespace frazil::server {

/// OpenAPI 3.1, from api.yaml and the job types.
Json openapi_document(std::span<const JobType> types, const std::string& cookie_name);

}  // namespace frazil::server
