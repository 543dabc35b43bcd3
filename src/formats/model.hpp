#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/atoms.hpp"

namespace frazil {

/// The atoms of a PDB or mmCIF file, told apart by content and perhaps compressed: the first model and the
/// first conformer, without waters or hydrogens. No symmetry is applied. Throws InputError if none is left.
/// If `chains` names any, only those are read, and each must exist.
std::vector<Atom> read_atoms(const std::filesystem::path& path, std::span<const std::string> chains = {});

}  // namespace frazil
