// The declarations of job types, as the API gives and takes them.
#pragma once

#include <span>
#include <vector>

#include "engine/recipe.hpp"
#include "jobs/json.hpp"

namespace frazil::server {

/// The flags of every job, less those that name a place to write to.
const std::vector<Parameter>& shared_parameters();

Json parameter_json(const Parameter& parameter);
Json job_type_json(const JobType& type);
/// NewJob, narrowed to one type.
Json job_schema(const JobType& type, const Json& new_job);

/// Takes in values by name, as a shell would have them typed. Null removes one. Throws InputError if a name
/// is not among `known`.
void set_parameters(Recipe& recipe, const Json& values, std::span<const Parameter> known);
/// From a NewJob. Throws InputError if a name is unknown, but checks no value.
Recipe recipe_from_json(const Project& project, std::span<const JobType> types, const Json& job);

}  // namespace frazil::server
