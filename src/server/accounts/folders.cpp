#include "server/accounts/folders.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/error.hpp"
#include "formats/fence.hpp"

namespace frazil::server {

std::filesystem::path admitted_path(const std::string& text) {
  const char* home = std::getenv("HOME");
  const bool is_at_home = home != nullptr && (text == "~" || text.starts_with("~/"));
  const std::filesystem::path path = is_at_home ? home + text.substr(1) : text;
  if (!path.is_absolute()) throw InputError(text, "is not a whole path", "Start it with / or ~.");
  check_fence(path);
  std::error_code error;
  const std::filesystem::path real = weakly_canonical(path, error);
  if (error) throw InputError(text, "cannot be followed: " + error.message(), "Check the path.");
  return real.has_filename() ? real : real.parent_path();
}

std::vector<std::string> checked_folders(const std::vector<std::string>& texts) {
  constexpr std::size_t kMost = 200;
  if (texts.size() > kMost) throw InputError("folders", "are more than 200", "Allow a folder above them.");
  const FenceScope none(nullptr);
  std::vector<std::string> folders;
  for (const std::string& text : texts) {
    const std::filesystem::path folder = admitted_path(text);
    std::error_code unreadable;
    if (!is_directory(folder, unreadable))
      throw InputError(text, "is no folder that the server can read", "Make or mount it first.");
    if (std::ranges::count(folders, folder.native()) == 0) folders.push_back(folder);
  }
  return folders;
}

}  // namespace frazil::server
