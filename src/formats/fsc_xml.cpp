#include "formats/fsc_xml.hpp"

#include <pugixml.hpp>
#include <sstream>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/stream.hpp"

namespace frazil {

FscXml read_fsc_xml(const std::filesystem::path& path) {
  constexpr std::size_t kMaxBytes = std::size_t{64} << 20U;
  constexpr const char* kRemedy = "Give an FSC curve in EMDB's form, as postprocess writes it.";
  const std::string text = read_text(path, kMaxBytes);
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_string(text.c_str(), pugi::parse_default | pugi::parse_trim_pcdata);
  if (!parsed) {
    throw InputError(path,
                     "is no sound XML at byte " + std::to_string(parsed.offset) + ": " + parsed.description(),
                     kRemedy);
  }
  const pugi::xml_node root = document.document_element();
  if (std::string_view(root.name()) != "fsc") {
    throw InputError(path, "its root element is " + std::string(root.name()) + ", not fsc", kRemedy);
  }
  FscXml curve;
  curve.title = root.attribute("title").value();
  for (const pugi::xml_node point : root.children("coordinate")) {
    const auto x = parse_number(point.child_value("x")), y = parse_number(point.child_value("y"));
    if (!x || !y) {
      throw InputError(
          path, "coordinate " + std::to_string(curve.frequency.size() + 1) + " lacks a number for x or y",
          kRemedy);
    }
    curve.frequency.push_back(*x);
    curve.correlation.push_back(*y);
  }
  if (curve.frequency.empty()) throw InputError(path, "has no coordinate elements", kRemedy);
  return curve;
}

void write_fsc_xml(const std::filesystem::path& path, const FscXml& curve) {
  require(curve.frequency.size() == curve.correlation.size(), "a correlation for each frequency");
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("fsc");
  root.append_attribute("title") = curve.title.c_str();
  root.append_attribute("xaxis") = "Resolution (A-1)";
  root.append_attribute("yaxis") = "Correlation Coefficient";
  for (std::size_t i = 0; i < curve.frequency.size(); ++i) {
    pugi::xml_node point = root.append_child("coordinate");
    point.append_child("x").text() = format_number(curve.frequency[i]).c_str();
    point.append_child("y").text() = format_number(curve.correlation[i]).c_str();
  }
  std::ostringstream text;
  document.save(text, "  ");
  write_file(path, text.str());
}

}  // namespace frazil
