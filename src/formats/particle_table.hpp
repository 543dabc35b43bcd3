// Particle tables, always in the form of RELION 3.1 and later, whichever program wrote the file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "core/table.hpp"

namespace frazil {

/// A column in which 1 marks an image that shows protein dark. RELION has no such notion.
inline constexpr const char* kInvertedLabel = "frazilContrastInverted";

/// Row i of `optics` is group i + 1, and every group has particles. Values that the file lacks stay absent.
struct ParticleTable {
  Table optics{"optics"};
  Table rows{"particles"};
  std::vector<Table> other_blocks;                       ///< such as RELION 5's data_general
  std::vector<std::filesystem::path> joined_files = {};  ///< the .cs files that its values came from
};

/// Whether these blocks of a STAR file list particle images.
bool holds_particles(std::span<const Table> blocks);

/// Takes the blocks of a STAR file of RELION 2 to 5. Microscope values that are given in every row become
/// optics groups, and origins in pixels become Å if the pixel size is known.
ParticleTable make_particle_table(std::vector<Table> blocks);

/// The same from blocks that are already told apart. `optics` may be empty.
ParticleTable make_particle_table(Table rows, Table optics);

void write_particle_table(const std::filesystem::path& path, const ParticleTable& table);

/// For each particle, its row of the optics table.
std::vector<int> group_indices(const ParticleTable& table);

/// The given rows in the given order, with the optics groups that they use.
ParticleTable select_particles(const ParticleTable& table, std::span<const std::size_t> rows);

/// Gives each group a name of its own, by which RELION tells them apart when it joins tables.
void name_groups(Table& optics);

/// Gives every group this pixel size, in Å. Origins stay the same number of pixels.
void set_pixel_size(ParticleTable& table, double pixel_size);

/// Replaces rlnOriginX and rlnOriginY by their forms in Å, if the pixel size is known.
void convert_pixel_origins(ParticleTable& table);

}  // namespace frazil
