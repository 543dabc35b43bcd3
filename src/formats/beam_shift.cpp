#include "formats/beam_shift.hpp"

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>
#include <vector>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "core/table.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

std::optional<Vec2> finite_pair(std::string_view x_text, std::string_view y_text) {
  const auto x = parse_number(x_text), y = parse_number(y_text);
  if (!x || !y || !std::isfinite(norm(Vec2{*x, *y}))) return std::nullopt;
  return Vec2{*x, *y};
}

/// Whatever its namespace.
pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
  return parent.find_child([&](pugi::xml_node node) {
    const std::string_view full = node.name();
    return full.substr(full.find(':') + 1) == name;
  });
}

std::optional<Vec2> from_epu(const std::string& text) {
  pugi::xml_document document;
  document.load_string(text.c_str(), pugi::parse_default | pugi::parse_trim_pcdata);
  pugi::xml_node node = document.root();
  for (const char* name : {"MicroscopeImage", "microscopeData", "optics", "BeamShift"})
    node = child(node, name);
  return finite_pair(child(node, "_x").child_value(), child(node, "_y").child_value());
}

std::optional<Vec2> from_serialem(std::string text) {
  std::ranges::replace(text, '=', ' ');
  std::ranges::replace(text, '\r', '\n');
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::string key, x, y;
    std::istringstream(line) >> key >> x >> y;
    if (key == "ImageShift") return finite_pair(x, y);
  }
  return std::nullopt;
}

/// SerialEM appends .mdoc to the movie's whole name.
std::string exposure_name(const fs::path& file) {
  const fs::path stem = file.stem(), extension = stem.extension();
  const bool of_movie =
      extension == ".tif" || extension == ".tiff" || extension == ".mrc" || extension == ".eer";
  return of_movie ? stem.stem() : stem;
}

}  // namespace

Vec2 read_beam_shift(const fs::path& path) {
  constexpr std::size_t kMaxBytes = std::size_t{16} << 20U;
  const bool is_epu = path.extension() == ".xml";
  const std::string text = read_text(path, kMaxBytes);
  if (const std::optional<Vec2> shift = is_epu ? from_epu(text) : from_serialem(text)) return *shift;
  throw InputError(
      path,
      std::string("has no two numbers for ") + (is_epu ? "microscopeData/optics/BeamShift" : "ImageShift"),
      "Give the files that EPU or SerialEM wrote for each exposure, or group by name.");
}

ExposureFiles::ExposureFiles(const fs::path& folder) {
  for (const fs::path& file :
       fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    count_work();
    if (file.extension() != ".xml" && file.extension() != ".mdoc") continue;
    // EPU's cameras describe the frames in a second file, which has no beam shift.
    const std::string name = exposure_name(file);
    if (file.extension() == ".xml" && (name.ends_with("_Fractions") || name.ends_with("_fractions")))
      continue;
    files_.emplace(name, file);
  }
}

std::optional<fs::path> ExposureFiles::find(const std::string& micrograph) const {
  const std::string name = fs::path(micrograph).filename().string() + '.';
  std::vector<std::size_t> starts{0};
  std::string best;
  for (std::size_t end = 0; end < name.size(); ++end) {
    if (name[end] != '_' && name[end] != '.' && name[end] != '-') continue;
    for (const std::size_t start : starts) {
      const std::string part = name.substr(start, end - start);
      if (part.size() > best.size() && files_.contains(part)) best = part;
    }
    starts.push_back(end + 1);
  }
  if (best.empty()) return std::nullopt;
  const auto [first, last] = files_.equal_range(best);
  if (const auto second = std::next(first); second != last) {
    throw InputError(micrograph, "matches both " + first->second.string() + " and " + second->second.string(),
                     "Give a folder that holds one file for each exposure.");
  }
  return first->second;
}

}  // namespace frazil
