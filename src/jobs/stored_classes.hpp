// The classes that `classify-2d` left in its folder.
#pragma once

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "core/table.hpp"
#include "jobs/report/figures.hpp"

namespace frazil {

/// What the files do not give keeps its default.
struct StoredClass {
  std::size_t number = 0, particles = 0;
  double score = NAN, resolution = NAN;
  std::string remark = {};
  Picture average = {};
};

/// Nothing unless classes.star and classes.mrcs lie there. Throws InputError if they are damaged.
std::vector<StoredClass> read_stored_classes(const std::filesystem::path& folder);

/// A row's rlnClassNumber, or 0 if it has none. Throws InputError if it is absurd.
std::size_t class_number(const Table& table, const Column& column, std::size_t row);

}  // namespace frazil
