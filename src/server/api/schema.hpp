// The types of api.yaml as JSON Schema, and the check of a value against the part of it that they use.
#pragma once

#include <string>

#include "jobs/json.hpp"

namespace frazil::server {

inline constexpr std::string_view kSchemaPrefix = "#/components/schemas/";

/// From a type such as "string(1..40)[] -- Names.", or from fields with such types. `declared` holds the
/// named schemas, as api.yaml writes them.
Json schema_from(const Json& declaration, const Json& declared);

/// Throws InputError, which names the field at fault within `subject`. No text may hold a NUL.
void check_value(const Json& value, const Json& schema, const Json& schemas, const std::string& subject);

/// Throws InputError if it is malformed, or too deep or too wide to be parsed quickly.
Json parse_body(const std::string& text);

}  // namespace frazil::server
