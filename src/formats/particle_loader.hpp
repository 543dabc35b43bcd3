// From a particle table to what the methods work on, with every check on the way.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "core/particles.hpp"
#include "core/progress.hpp"
#include "formats/particle_table.hpp"
#include "formats/stack_set.hpp"

namespace frazil {

class Tasks;

struct ParticleNeeds {
  bool poses = false;
  bool halves = true;  ///< assigned by the seed where the table has none
};

struct ParticleOptions {
  ParticleNeeds needs = {};
  std::uint64_t seed = 1;
  std::filesystem::path root = {}, moved_to = {};  ///< see PathSearch
  /// Å, in place of the table's. With it, stacks may have another box than the table states.
  std::optional<double> pixel_size = {};
  /// How the loaded table is to name a file that was found. By default, by its absolute path.
  std::function<std::string(const std::filesystem::path&)> table_path = {};
  /// Runs the loop that checks every image; serial by default. parallel_for() fits here.
  std::function<void(std::size_t, const std::function<void(std::size_t)>&)> for_each = {};
  Tasks* tasks = nullptr;  ///< that share that loop
  /// Called before any image is read. It may return null.
  std::function<std::shared_ptr<const ImageCopies>(const StackSource&)> copies = {};
};

/// Row i of `table`, particle i of `set` and image i of `images` belong together.
struct LoadedParticles {
  ParticleTable table;
  ParticleSet set;
  StackSource images;
  ParticleTable rejected;  ///< those that hold NaN or infinity, with the reason in frazilRejection
};

/// Reads a STAR, .cs or .csg file, whatever its name.
ParticleTable read_particle_table(const std::filesystem::path& path, Progress& progress);

/// For work on the table alone: assigns ids, and renames the files that it finds by `table_path`. It assigns
/// no half sets, and missing stacks draw only a warning.
void prepare_table(ParticleTable& table, const ParticleOptions& options, Progress& progress);

/// What load_particles() does with the stacks' paths and headers, without reading an image.
StackSource relocate_table(ParticleTable& table, const ParticleOptions& options, Progress& progress);

/// Finds the stacks, checks them against the table, completes the optics from their headers, assigns ids and
/// half sets, and reads every image once. Throws InputError unless there are particles to work on.
LoadedParticles load_particles(ParticleTable table, const ParticleOptions& options, Progress& progress);

}  // namespace frazil
