#include "formats/path_search.hpp"

#include <algorithm>
#include <climits>
#include <system_error>

#include "core/progress.hpp"
#include "formats/fence.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Absolute and without dots. Links are followed only where `..` makes it necessary, since users link stacks
/// into a project under the names that they want to see.
fs::path tidy(const fs::path& path) {
  fs::path result;
  for (const fs::path& part : fs::absolute(path)) {
    std::error_code error;
    if (part == "..") {
      const fs::path real = fs::canonical(result, error);
      result = (error ? result : real).parent_path();
    } else if (part != "." && !part.empty()) {
      result /= part;
    }
  }
  return result;
}

void add_once(std::vector<fs::path>& paths, const fs::path& path) {
  fs::path tidied = tidy(path);
  if (std::ranges::find(paths, tidied) == paths.end()) paths.push_back(std::move(tidied));
}

}  // namespace

PathSearch::PathSearch(const fs::path& table, const fs::path& root, const fs::path& moved_to)
    : folder_(tidy(table).parent_path()), moved_to_(moved_to) {
  if (!root.empty()) add_once(starts_, root);
  add_once(starts_, ".");
  std::error_code error;
  const fs::path real = fs::canonical(table, error);
  for (fs::path folder : {folder_, error ? folder_ : real.parent_path()}) {
    for (; folder != folder.root_path(); folder = folder.parent_path()) add_once(starts_, folder);
  }
}

std::vector<fs::path> PathSearch::places(const std::string& name) const {
  if (name.size() > PATH_MAX) return {};
  const bool from_table = name.starts_with('>');
  const fs::path path = name.substr(from_table ? 1 : 0);
  std::vector<fs::path> places;
  if (!moved_to_.empty()) {
    const std::string text = path.relative_path();
    for (std::size_t start = 0; start < text.size();
         start = std::min(text.find('/', start), text.size()) + 1) {
      add_once(places, moved_to_ / fs::path(text.substr(start)).relative_path());
    }
  }
  if (from_table) add_once(places, folder_ / path);
  for (const fs::path& start : starts_) add_once(places, start / path);
  return places;
}

std::string PathSearch::list_places(const std::string& name) const {
  std::string list;
  for (const fs::path& place : places(name)) {
    std::error_code error;
    list += (list.empty() ? "" : ", ") + place.string();
    if (!is_within_fence(place)) {
      list += " (outside the folders that you may use)";
      continue;
    }
    if (fs::is_symlink(place, error)) list += " (a broken link)";
    if (error == std::errc::permission_denied) list += " (no permission)";
  }
  return list;
}

std::optional<fs::path> PathSearch::find(const std::string& name) const {
  count_work();
  for (fs::path& place : places(name)) {
    std::error_code error;
    if (fs::is_regular_file(place, error) && is_within_fence(place)) return std::move(place);
  }
  return std::nullopt;
}

}  // namespace frazil
