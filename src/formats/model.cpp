#include "formats/model.hpp"

#include <algorithm>
#include <cmath>
#include <gemmi/mmcif.hpp>
#include <gemmi/pdb.hpp>
#include <gemmi/read_cif.hpp>

#include "core/error.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxBytes = std::size_t{1} << 30U;
constexpr const char* kRemedy =
    "Give a PDB or mmCIF file with coordinates; download it again if it is damaged.";

bool is_cif(std::string_view text) {
  std::size_t at = 0;
  while ((at = text.find_first_not_of(" \t\n", at)) < text.size() && text[at] == '#')
    at = text.find('\n', at);
  return at < text.size() && gemmi::istarts_with(std::string(text.substr(at, 5)), "data_");
}

gemmi::Structure parse(const fs::path& path) {
  const std::string text = read_text(path, kMaxBytes);
  try {
    if (!is_cif(text)) return gemmi::read_pdb_from_memory(text.data(), text.size(), path.filename());
    return gemmi::make_structure(
        gemmi::read_cif_from_memory(text.data(), text.size(), path.filename().c_str()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError(path, "cannot be read as a model: " + gemmi::trim_str(error.what()), kRemedy);
  }
}

Atom to_atom(const fs::path& path, const gemmi::Atom& atom) {
  const Vec3 position{atom.pos.x, atom.pos.y, atom.pos.z};
  if (!std::isfinite(norm(position) + atom.occ + atom.b_iso)) {
    throw InputError(
        path, "atom " + std::to_string(atom.serial) + " lacks a finite position, occupancy or B-factor",
        "Correct or remove that atom.");
  }
  // An unknown element, as of a pseudo-atom, scatters like carbon.
  return {.position = position,
          .atomic_number = atom.element == gemmi::El::X ? Atom{}.atomic_number : atom.element.atomic_number(),
          .occupancy = atom.occ,
          .bfactor = atom.b_iso};
}

}  // namespace

std::vector<Atom> read_atoms(const fs::path& path) {
  const gemmi::Structure structure = parse(path);
  std::vector<Atom> atoms;
  if (!structure.models.empty()) {
    for (const gemmi::Chain& chain : structure.models.front().chains) {
      for (const gemmi::Residue& residue : chain.residues) {
        if (residue.is_water()) continue;
        // Judged by the conformer's letter alone: expanded assemblies repeat chain and residue names.
        const auto lettered = std::ranges::find_if(residue.atoms, &gemmi::Atom::has_altloc);
        for (const gemmi::Atom& atom : residue.atoms) {
          if (atom.is_hydrogen() || (atom.has_altloc() && atom.altloc != lettered->altloc)) continue;
          atoms.push_back(to_atom(path, atom));
        }
      }
    }
  }
  if (atoms.empty()) throw InputError(path, "has no atoms other than water and hydrogen", kRemedy);
  return atoms;
}

}  // namespace frazil
