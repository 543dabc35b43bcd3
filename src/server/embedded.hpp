// The files that the build puts into the program.
#pragma once

#include <string_view>

namespace frazil::server {

std::string_view embedded_api();
/// For each file of the web app, a line with its path and size, and then that many bytes of gzip.
std::string_view embedded_app();

}  // namespace frazil::server
