// What the jobs that edit maps and make masks share.
#pragma once

#include <optional>

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"
#include "methods/alignment/map_fit.hpp"

namespace frazil {

inline constexpr int kSmallestToolBox = 8, kLargestToolBox = 1024;

/// A cubic map, and where a viewer shows the centre of its box, in Å.
struct PlacedMap {
  Volume map;
  Vec3 centre;
};

/// Reads a 3D map that has a pixel size and finite values. It is padded to a cube, and resampled if its
/// voxels are not cubes. `copies` is how many maps of its size the job holds at most. Throws InputError.
PlacedMap read_placed_map(Job& job, const Source& source, int copies);
void write_placed_map(const std::filesystem::path& path, const Volume& map, Vec3 centre);

/// Throws InputError, naming `subject`, unless the box is within the limits and so many maps of it fit.
void check_tool_box(const Job& job, double box, int copies, const std::string& subject);

/// The results `box` and `pixel_size`.
void report_grid(Job& job, const Volume& map);

/// Throws InputError if one of these parameters was given, since it would be ignored.
void refuse_parameters(const Job& job, std::initializer_list<const char*> names, const std::string& cause);

std::vector<std::string> comma_separated(const std::string& text);
/// Reads from `fewest` to `most` numbers parted by commas. Throws InputError, naming the flag.
std::vector<double> parse_numbers(const std::string& flag, const std::string& text, std::size_t fewest,
                                  std::size_t most);
/// A parameter of three numbers, and its value; zero if it was not given.
Parameter triple_parameter(const std::string& name, std::string help, std::string unit);
Vec3 triple(const Job& job, const std::string& name);

/// The optional particles whose poses follow a map.
class CarriedParticles {
 public:
  static Input input();
  static std::vector<Output> outputs();

  explicit CarriedParticles(Job& job);

  /// Writes them, if there are any, with their poses in the frame of moved_map(map, motion).
  void save(Job& job, const RigidMotion& motion);

 private:
  std::optional<LoadedParticles> loaded_;
};

}  // namespace frazil
