// The form in which EMDB takes an FSC curve.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace frazil {

struct FscXml {
  std::string title;
  std::vector<double> frequency;  ///< 1/Å
  std::vector<double> correlation;
};

FscXml read_fsc_xml(const std::filesystem::path& path);
void write_fsc_xml(const std::filesystem::path& path, const FscXml& curve);

}  // namespace frazil
