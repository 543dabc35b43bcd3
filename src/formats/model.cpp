#include "formats/model.hpp"

#include <algorithm>
#include <cmath>
#include <gemmi/mmcif.hpp>
#include <gemmi/pdb.hpp>
#include <gemmi/read_cif.hpp>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxModelBytes = std::size_t{1} << 30U;
constexpr const char* kGiveModel =
    "Give a PDB or mmCIF file with coordinates; download it again if it is damaged.";

bool is_cif(std::string_view text) {
  std::size_t at = 0;
  while ((at = text.find_first_not_of(" \t\n", at)) < text.size() && text[at] == '#')
    at = text.find('\n', at);
  return at < text.size() && gemmi::istarts_with(std::string(text.substr(at, 5)), "data_");
}

/// PDB's fields are told by their columns alone, so an edit that shifts a line would move or lose its atom.
void check_pdb_columns(const fs::path& path, std::string_view text) {
  constexpr std::size_t kFirst = 30, kWidth = 8;
  for (std::size_t start = 0, number = 1; start < text.size(); ++number) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    start += line.size() + 1;
    const std::size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
    const std::string_view record = line.substr(indent);
    if (!record.starts_with("ATOM") && !record.starts_with("HETATM")) continue;
    bool sound = indent == 0 && line.size() >= kFirst + 3 * kWidth;
    for (std::size_t at = kFirst; sound && at < kFirst + 3 * kWidth; at += kWidth) {
      sound = parse_number(gemmi::trim_str(std::string(line.substr(at, kWidth)))).has_value();
    }
    // A letter of several bytes shifts the columns after it, unseen in an editor.
    const auto is_ascii = [](unsigned char c) { return c < 0x80; };
    if (sound && std::ranges::all_of(line.substr(0, kFirst), is_ascii)) continue;
    throw InputError(path, "line " + std::to_string(number) + " does not have x, y and z in columns 31 to 54",
                     "Line its fields up with plain spaces, or give the mmCIF file.");
  }
}

gemmi::Structure parse(const fs::path& path) {
  const std::string text = read_text(path, kMaxModelBytes);
  if (!is_cif(text)) check_pdb_columns(path, text);
  try {
    if (!is_cif(text)) return gemmi::read_pdb_from_memory(text.data(), text.size(), path.filename());
    return gemmi::make_structure(
        gemmi::read_cif_from_memory(text.data(), text.size(), path.filename().c_str()));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw InputError(path, "cannot be read as a model: " + gemmi::trim_str(error.what()), kGiveModel);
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

void check_chains(const fs::path& path, const gemmi::Model& model, std::span<const std::string> wanted) {
  for (const std::string& name : wanted) {
    if (model.find_chain(name) != nullptr) continue;
    std::string known;
    for (const gemmi::Chain& chain : model.chains) {
      if (model.find_chain(chain.name) == &chain) known += (known.empty() ? "" : ", ") + chain.name;
    }
    throw InputError(path, "has no chain '" + name + "'", "Its chains are " + known + ".");
  }
}

}  // namespace

std::vector<Atom> read_atoms(const fs::path& path, std::span<const std::string> chains) {
  const gemmi::Structure structure = parse(path);
  std::vector<Atom> atoms;
  if (!structure.models.empty()) {
    check_chains(path, structure.models.front(), chains);
    for (const gemmi::Chain& chain : structure.models.front().chains) {
      if (!chains.empty() && std::ranges::find(chains, chain.name) == chains.end()) continue;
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
  if (atoms.empty()) throw InputError(path, "has no atoms other than water and hydrogen", kGiveModel);
  return atoms;
}

}  // namespace frazil
