#pragma once

#include <filesystem>
#include <vector>

#include "core/atoms.hpp"

namespace frazil {

/// The atoms of a PDB or mmCIF file, told apart by content and perhaps compressed: the first model and the
/// first conformer, without waters or hydrogens. No symmetry is applied. Throws InputError if none is left.
std::vector<Atom> read_atoms(const std::filesystem::path& path);

}  // namespace frazil
