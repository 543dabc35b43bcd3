// What the columns of a particle table mean: the conversion to and from core's ParticleSet.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/particles.hpp"
#include "formats/particle_table.hpp"

namespace frazil {

/// Whether the table gives all three Euler angles.
bool has_poses(const ParticleTable& table);

/// Throws InputError if a value that every job needs is absent, or is beyond what any microscope gives.
std::vector<OpticsGroup> read_optics(const Table& optics);

/// Angles and origins that the table lacks are zero.
std::vector<Pose> read_poses(const Table& rows);

/// Throws InputError like read_optics(), and if the defocus is absent or absurd. NaN and infinity pass; see
/// is_finite(). Ids and half sets that the table lacks are zero.
ParticleSet to_particle_set(const ParticleTable& table);

/// Throws what to_particle_set() would for the CTF values and poses of these rows.
void check_values(const Table& rows);

bool is_finite(const Particle& particle);

// These replace or add the columns for one aspect of the particles, which are in the order of the rows.
void store_poses(Table& rows, std::span<const Particle> particles);
void store_halves(Table& rows, std::span<const Particle> particles);
void store_scales(Table& rows, std::span<const Particle> particles);
void store_defoci(Table& rows, std::span<const Particle> particles);
/// The beam tilt, the Zernike terms and the magnification, if any group has them.
void store_aberrations(Table& optics, std::span<const OpticsGroup> groups);

/// A table with all that `set` holds, whose images are those of one stack, in order.
ParticleTable to_particle_table(const ParticleSet& set, const std::string& stack);

}  // namespace frazil
