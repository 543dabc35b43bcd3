#pragma once

#include <map>
#include <optional>
#include <string>

namespace frazil {

struct JobRecord;
struct JobType;

/// Everything that decides a job's result, by the name that a user knows it by: "--diameter" → "180".
using Identity = std::map<std::string, std::string>;

/// With the fingerprints that its inputs have now.
JobRecord with_present_inputs(const JobType& type, JobRecord record);

Identity identity_of(const JobRecord& record);
/// The first difference, as a phrase: "--diameter was 180 and is now 200". Nothing if there is none.
std::optional<std::string> first_difference(const Identity& before, const Identity& now);

}  // namespace frazil
