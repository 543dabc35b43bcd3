// Paths as the API takes them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace frazil::server {

/// Without links, and with ~ as the home of the server's user. It need not exist. Throws InputError if it is
/// relative, or beyond this thread's fence.
std::filesystem::path admitted_path(const std::string& text);

/// The same whatever the fence, and each once. Throws InputError if one is no folder.
std::vector<std::string> checked_folders(const std::vector<std::string>& texts);

}  // namespace frazil::server
