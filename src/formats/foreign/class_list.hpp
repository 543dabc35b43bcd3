// Other programs' 2D class averages.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace frazil {

struct ListedClass {
  std::uint32_t image = 0;  ///< in the stack, from 0; the class's number is one more
  double resolution = 0;    ///< Å; 0 if unknown
};

struct ClassList {
  std::filesystem::path stack;
  std::vector<ListedClass> classes;  ///< a selection lists only some of the stack's images
};

/// Reads a stack, RELION's model.star or class_averages.star, or CryoSPARC's templates. See PathSearch for
/// `root`. Throws InputError unless the classes are images of one stack that is there.
ClassList read_class_list(const std::filesystem::path& path, const std::filesystem::path& root);

}  // namespace frazil
