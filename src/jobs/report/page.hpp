#pragma once

#include <string>
#include <string_view>

#include "jobs/job_type.hpp"
#include "jobs/record.hpp"

namespace frazil {

/// The whole of report.html, around the HTML of a Report. It needs no script and no other file.
std::string report_page(const JobType& type, const JobRecord& record, std::string_view body);

}  // namespace frazil
