// Finds a request's route, and checks who asks and what. All rights are checked here, before any body is
// read.
#pragma once

#include "server/call.hpp"

namespace frazil::server {

/// For an address under /api. Throws HttpError and InputError.
Reception receive_call(Service& service, const Request& request);

/// From a bearer token or else the cookie; null if neither holds.
const Credential* credential_of(const Service& service, const Directory& directory, const Request& request);

}  // namespace frazil::server
