// Particles as CryoSPARC's .cs and .csg files. It is the reverse of cryosparc.hpp.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "core/array.hpp"
#include "core/progress.hpp"
#include "formats/particle_table.hpp"

namespace frazil {

struct ExportedMicrograph {
  std::string path;  ///< as the .cs file is to name it
  Shape shape = {};  ///< 0 wide if unknown
};

struct CryosparcExport {
  /// These take a name from the table. After `>`, a path starts at the .cs file.
  std::function<std::string(const std::string&)> stack_path = [](const std::string& name) { return name; };
  std::function<ExportedMicrograph(const std::string&)> micrograph = [](const std::string& name) {
    return ExportedMicrograph{name};
  };
  bool flip_y = false;
  std::string created = {};  ///< ISO 8601
};

/// The table needs ids, complete optics and defoci. The two files must lie side by side. It warns of what
/// CryoSPARC will not know. read_cryosparc() gets all of the optics back, from fields of Frazil's own.
void write_cryosparc(const std::filesystem::path& dataset, const std::filesystem::path& group,
                     const ParticleTable& table, const CryosparcExport& options, Progress& progress);

}  // namespace frazil
