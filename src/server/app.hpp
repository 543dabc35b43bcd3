// The web app's own files. They hold nobody's data, so anyone may have them.
#pragma once

#include "server/http/message.hpp"

namespace frazil::server {

/// Any address that is no file gives the page, which shows what the address means. Throws HttpError.
Response app_response(const Request& request);

}  // namespace frazil::server
