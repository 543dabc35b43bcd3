#include "formats/acquisition.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <pugixml.hpp>
#include <sstream>

#include "core/error.hpp"
#include "core/progress.hpp"
#include "core/table.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr double kAngstromsInMetre = 1e10;

std::optional<Vec2> finite_pair(std::string_view x_text, std::string_view y_text) {
  const auto x = parse_number(x_text), y = parse_number(y_text);
  if (!x || !y || !std::isfinite(norm(Vec2{*x, *y}))) return std::nullopt;
  return Vec2{*x, *y};
}

double positive(std::string_view text) {
  const double value = parse_number(text).value_or(0);
  return std::isfinite(value) && value > 0 ? value : 0;
}

int count(std::string_view text) {
  constexpr double kMost = 1e9;
  return static_cast<int>(std::min(positive(text), kMost));
}

/// Follows a path of names, whatever their namespaces.
pugi::xml_node below(pugi::xml_node parent, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    parent = parent.find_child([&](pugi::xml_node node) {
      const std::string_view full = node.name();
      return full.substr(full.find(':') + 1) == name;
    });
  }
  return parent;
}

std::string_view text_below(pugi::xml_node parent, std::initializer_list<std::string_view> names) {
  return below(parent, names).child_value();
}

pugi::xml_node value_of_key(pugi::xml_node dictionary, std::string_view key) {
  return below(dictionary.find_child([&](pugi::xml_node pair) { return text_below(pair, {"Key"}) == key; }),
               {"Value"});
}

Acquisition from_epu(const fs::path& path, const std::string& text) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_string(text.c_str(), pugi::parse_default | pugi::parse_trim_pcdata);
  const pugi::xml_node image = below(document.root(), {"MicroscopeImage"});
  if (!parsed || !image) {
    throw InputError(path,
                     parsed ? "has no element MicroscopeImage, and so no BeamShift or optics"
                            : "is damaged XML at byte " + std::to_string(parsed.offset),
                     "Give the file that EPU wrote for the exposure.");
  }
  const pugi::xml_node microscope = below(image, {"microscopeData"}),
                       camera = below(microscope, {"acquisition", "camera"}),
                       shift = below(microscope, {"optics", "BeamShift"}),
                       fractions =
                           value_of_key(below(camera, {"CameraSpecificInput"}), "FractionationSettings");
  Acquisition found;
  found.shape = {count(text_below(camera, {"ReadoutArea", "width"})),
                 count(text_below(camera, {"ReadoutArea", "height"})),
                 count(text_below(fractions, {"NumberOffractions"}))};
  found.pixel_size =
      positive(text_below(image, {"SpatialScale", "pixelSize", "x", "numericValue"})) * kAngstromsInMetre;
  found.voltage = positive(text_below(microscope, {"gun", "AccelerationVoltage"})) / 1000;
  found.beam_shift = finite_pair(text_below(shift, {"_x"}), text_below(shift, {"_y"}));
  // Dose is DoseOnCamera over the area of a binned pixel, though that may count a physical pixel's electrons.
  if (count(text_below(camera, {"Binning", "x"})) <= 1) {
    found.dose = positive(value_of_key(below(image, {"CustomData"}), "Dose").child_value()) /
                 (kAngstromsInMetre * kAngstromsInMetre);
  }
  return found;
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

void check_serialem_value(const fs::path& path, const std::string& key, const std::string& value) {
  constexpr std::array kNumbers{"PixelSpacing", "Voltage", "ExposureDose", "ImageShift"};
  constexpr std::array kFiles{"SubFramePath", "GainReference", "DefectFile"};
  if (std::ranges::count(kNumbers, key) > 0 && value.find(',') != std::string::npos)
    throw InputError(path, key + " is \"" + value.substr(0, 40) + "\", with a comma",
                     "Write decimals with a point.");
  // Each section holds a copy of the names that stand before the first.
  if (std::ranges::count(kFiles, key) > 0 && value.size() - (value.find_last_of("/\\") + 1) > NAME_MAX)
    throw InputError(path, key + " is too long for a file's name",
                     "Give the file that SerialEM wrote for the exposure.");
}

void set_serialem_value(Acquisition& found, const std::string& key, const std::string& value) {
  std::string first, second;
  std::istringstream(value) >> first >> second;
  const std::string file_name = value.substr(value.find_last_of("/\\") + 1);
  if (key == "SubFramePath") found.movie = file_name;
  if (key == "GainReference") found.gain = file_name;
  if (key == "DefectFile") found.defects = file_name;
  if (key == "ImageSize") found.shape = {count(first), count(second), found.shape.nz};
  if (key == "NumSubFrames") found.shape.nz = count(first);
  if (key == "PixelSpacing") found.pixel_size = positive(first);
  if (key == "Voltage") found.voltage = positive(first);
  if (key == "ExposureDose") found.dose = positive(first);
  if (key == "ImageShift") found.beam_shift = finite_pair(first, second);
}

/// The values before the first section hold for every section.
std::vector<Acquisition> from_serialem(const fs::path& path, const std::string& text) {
  constexpr std::size_t kMaxSections = 1'000'000;
  std::vector<Acquisition> sections(1);
  std::istringstream lines(text);
  bool has_values = false;
  for (std::string line; std::getline(lines, line) && sections.size() <= kMaxSections;) {
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    has_values = true;
    const std::string key = trimmed(line.substr(0, equals)), value = trimmed(line.substr(equals + 1));
    check_serialem_value(path, key, value);
    if (key.starts_with('[') && key != "[T") sections.push_back(sections.front());  // [T = …] is a title
    set_serialem_value(sections.back(), key, value);
  }
  if (!has_values || sections.size() > kMaxSections) {
    throw InputError(path,
                     has_values ? "has over a million sections" : "has no line of the form `key = value`",
                     "Give the file that SerialEM wrote for the exposure.");
  }
  if (sections.size() > 1) sections.erase(sections.begin());
  return sections;
}

/// Without extensions: SerialEM appends .mdoc to the movie's whole name, as compressors append theirs.
std::string exposure_name(const fs::path& file) {
  const fs::path stem = file.stem(), extension = stem.extension();
  const bool of_movie =
      extension == ".tif" || extension == ".tiff" || extension == ".mrc" || extension == ".eer";
  return of_movie ? stem.stem() : stem;
}

std::optional<fs::path> record_beside(const fs::path& movie) {
  const std::string stem = movie.parent_path() / exposure_name(movie);
  std::string exposure = stem;
  for (const std::string_view suffix : {"_Fractions", "_fractions", "_EER"}) {
    if (stem.ends_with(suffix)) exposure.resize(stem.size() - suffix.size());
  }
  for (const std::string& name : {movie.string() + ".mdoc", stem + ".mdoc", exposure + ".xml"}) {
    std::error_code error;
    if (fs::is_regular_file(name, error)) return name;
  }
  return std::nullopt;
}

}  // namespace

double Acquisition::pixel_size_of(Shape frames) const {
  // The frames may be saved turned.
  const auto [narrow, wide] = std::minmax(shape.nx, shape.ny);
  for (const double factor : {0.25, 0.5, 2.0, 4.0, 8.0}) {
    if (factor * narrow == std::min(frames.nx, frames.ny) && factor * wide == std::max(frames.nx, frames.ny))
      return pixel_size / factor;
  }
  return pixel_size;
}

std::vector<Acquisition> read_acquisitions(const fs::path& path) {
  constexpr std::size_t kMaxBytes = std::size_t{64} << 20U;
  const std::string text = read_text(path, kMaxBytes);
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first != std::string::npos && text[first] == '<') return {from_epu(path, text)};
  return from_serialem(path, text);
}

Vec2 read_beam_shift(const fs::path& path) {
  if (const std::optional<Vec2> shift = read_acquisitions(path).front().beam_shift) return *shift;
  throw InputError(path,
                   std::string("has no two numbers for ") +
                       (path.extension() == ".xml" ? "microscopeData/optics/BeamShift" : "ImageShift"),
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

AcquisitionFinder::AcquisitionFinder(const fs::path& place) {
  if (place.empty()) return;
  if (fs::is_directory(place)) {
    folder_.emplace(place);
    return;
  }
  for (const Acquisition& section : read_acquisitions(place)) {
    if (!section.movie.empty()) sections_.emplace(exposure_name(section.movie), section);
  }
}

std::optional<Acquisition> AcquisitionFinder::find(const fs::path& exposure) const {
  const std::string name = exposure_name(exposure);
  if (const auto section = sections_.find(name); section != sections_.end()) return section->second;
  std::optional<fs::path> file = record_beside(exposure);
  if (!file && folder_) file = folder_->find(exposure);
  if (!file) return std::nullopt;
  const std::vector<Acquisition> sections = read_acquisitions(*file);
  const auto own =
      std::ranges::find(sections, name, [](const Acquisition& it) { return exposure_name(it.movie); });
  return own != sections.end() ? *own : sections.front();
}

}  // namespace frazil
