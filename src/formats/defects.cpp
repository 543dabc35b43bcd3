#include "formats/defects.hpp"

#include <algorithm>
#include <array>
#include <pugixml.hpp>
#include <sstream>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/camera_image.hpp"
#include "formats/file_kind.hpp"
#include "formats/stream.hpp"
#include "formats/tiff.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// A line or an element: a keyword, and the coordinates after it.
class Entry {
 public:
  Entry(fs::path path, std::string place, std::string text)
      : path_(std::move(path)), place_(std::move(place)) {
    std::ranges::replace_if(text, [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
    std::istringstream stream(text.substr(0, text.find('#')));
    for (std::string word; stream >> word;) words_.push_back(word);
    if (words_.empty() || parse_number(words_.front())) return;
    keyword_ = words_.front();
    words_.erase(words_.begin());
  }

  const std::string& keyword() const { return keyword_; }
  bool is_blank() const { return keyword_.empty() && words_.empty(); }

  /// Throws InputError unless the coordinates make whole groups of N.
  template <std::size_t N>
  std::vector<std::array<int, N>> groups() const {
    if (words_.size() % N != 0)
      fail("has " + std::to_string(words_.size()) + " numbers where " + std::to_string(N) + " belong");
    std::vector<std::array<int, N>> found(words_.size() / N);
    for (std::size_t i = 0; i < words_.size(); ++i) {
      const std::int64_t value = parse_integer(words_[i]).value_or(-1);
      if (value < 0 || value > kMaxImageSide)
        fail("has '" + words_[i].substr(0, 40) + "', which is no pixel's coordinate");
      found[i / N][i % N] = static_cast<int>(value);
    }
    return found;
  }

  /// The same, but none if the entry has another keyword.
  template <std::size_t N>
  std::vector<std::array<int, N>> groups_after(std::string_view keyword) const {
    return keyword_ == keyword ? groups<N>() : std::vector<std::array<int, N>>();
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(path_, place_ + " " + cause,
                     "Give a defect image, lines of `x y width height`, or the camera's own list.");
  }

 private:
  fs::path path_;
  std::string place_, keyword_;
  std::vector<std::string> words_;
};

Rectangle columns(int first, int count) {
  return {first, 0, count, kMaxImageSide};
}

Rectangle rows(int first, int count) {
  return {0, first, kMaxImageSide, count};
}

/// Other keywords describe the camera.
void add_serialem_entry(const Entry& entry, DefectList& list) {
  std::vector<Rectangle>& areas = list.areas;
  for (const auto [nx] : entry.groups_after<1>("CameraSizeX")) list.grid.nx = nx;
  for (const auto [ny] : entry.groups_after<1>("CameraSizeY")) list.grid.ny = ny;
  for (const auto [x] : entry.groups_after<1>("BadColumns")) areas.push_back(columns(x, 1));
  for (const auto [y] : entry.groups_after<1>("BadRows")) areas.push_back(rows(y, 1));
  for (const auto [x, y] : entry.groups_after<2>("BadPixels")) areas.push_back({x, y, 1, 1});
  for (const auto [x, width, first, last] : entry.groups_after<4>("PartialBadColumn"))
    areas.push_back({x, first, width, last + 1 - first});
  for (const auto [y, height, first, last] : entry.groups_after<4>("PartialBadRow"))
    areas.push_back({first, y, last + 1 - first, height});
}

DefectList parse_lines(const fs::path& path, const std::string& text) {
  const auto has = [&](const char* word) { return text.find(word) != std::string::npos; };
  const bool is_serialem = has("CameraSize") || has("BadColumn") || has("BadRow") || has("BadPixels");
  DefectList list{.form = is_serialem ? DefectForm::kSerialEm : DefectForm::kMotionCor,
                  .has_stored_rows = is_serialem};
  std::istringstream lines(text);
  std::size_t number = 0;
  for (std::string line; std::getline(lines, line);) {
    const Entry entry(path, "line " + std::to_string(++number), line);
    if (entry.is_blank()) continue;
    if (is_serialem) {
      add_serialem_entry(entry, list);
      continue;
    }
    if (!entry.keyword().empty()) entry.fail("does not start with a number");
    for (const auto [x, y, width, height] : entry.groups<4>()) list.areas.push_back({x, y, width, height});
  }
  return list;
}

DefectList from_image(const fs::path& path) {
  constexpr float kImodZero = -128;  // IMOD adds 128 to signed bytes as it reads them
  const CameraImage image = read_camera_image(path);
  if (!image.defect_xml.empty()) return parse_defect_xml(path, image.defect_xml);
  const Volume& pixels = image.pixels;
  const float good = std::ranges::min(pixels) == kImodZero ? kImodZero : 0;
  if (static_cast<std::size_t>(std::ranges::count(pixels, good)) < pixels.size() / 2) {
    throw InputError(path, "marks most pixels as bad",
                     "Give an image that is 0 at good pixels. A gain reference goes with --gain.");
  }
  DefectList list{.grid = pixels.shape(), .has_stored_rows = !image.is_mrc};
  for (int y = 0; y < list.grid.ny; ++y) {
    for (int x = 0; x < list.grid.nx; ++x) {
      if (pixels(x, y) == good) continue;
      if (x == 0 || pixels(x - 1, y) == good) list.areas.push_back({x, y, 0, 1});
      ++list.areas.back().width;
    }
  }
  return list;
}

}  // namespace

DefectList parse_defect_xml(const fs::path& path, const std::string& xml) {
  pugi::xml_document document;
  const pugi::xml_parse_result parsed = document.load_string(xml.c_str());
  const pugi::xml_node root =
      document.find_node([](pugi::xml_node node) { return std::string_view(node.name()) == "defects"; });
  if (!parsed || !root) {
    throw InputError(path, parsed ? "has no element `defects`" : "its list of defects is damaged XML",
                     "Copy the file again from the microscope.");
  }
  DefectList list{.form = DefectForm::kXml, .has_stored_rows = true};
  for (const pugi::xml_node node : root.children()) {
    const std::string name = node.name();
    std::string text = node.child_value();
    const bool is_range = (name == "row" || name == "col") && text.find('-') != std::string::npos;
    if (is_range) std::ranges::replace(text, '-', ' ');
    const Entry entry(path, "its element `" + name + "`", name + " " + text);
    const auto lines = name == "row" ? rows : columns;
    if (is_range) {
      for (const auto [first, last] : entry.groups<2>()) list.areas.push_back(lines(first, last + 1 - first));
    } else if (name == "row" || name == "col") {
      for (const auto [index] : entry.groups<1>()) list.areas.push_back(lines(index, 1));
    } else if (name == "point") {
      for (const auto [x, y] : entry.groups<2>()) list.areas.push_back({x, y, 1, 1});
    } else if (name == "area") {
      for (const auto [x0, y0, x1, y1] : entry.groups<4>())
        list.areas.push_back({x0, y0, x1 + 1 - x0, y1 + 1 - y0});
    }
  }
  return list;
}

DefectList read_defects(const fs::path& path) {
  constexpr std::size_t kMaxBytes = std::size_t{64} << 20U;
  const FileKind kind = identify_file(path);
  if (kind != FileKind::kDefects && kind != FileKind::kUnknown) return from_image(path);
  const std::string text = read_text(path, kMaxBytes);
  return text.find("<defects") != std::string::npos ? parse_defect_xml(path, text) : parse_lines(path, text);
}

std::string_view defect_form_name(DefectForm form) {
  constexpr std::array kNames{"image", "motioncor2", "serialem", "xml"};
  return kNames.at(static_cast<std::size_t>(form));
}

}  // namespace frazil
