// The two things that a particle keeps through every job: its id and its half set.
#pragma once

#include <cstdint>

#include "core/progress.hpp"
#include "core/table.hpp"
#include "formats/image_names.hpp"

namespace frazil {

/// Gives a frazilUid to each row that has none, or shares one with an earlier row. A new id depends only on
/// the image's name, and on how many earlier rows have that name too.
void assign_uids(Table& rows, const ImageList& list, Progress& progress);

/// Gives an rlnRandomSubset to each row that has none, and to all if one half is empty. The halves come out
/// equal, do not depend on the order of the rows, and keep the copies of one image together.
void assign_halves(Table& rows, const ImageList& list, std::uint64_t seed, Progress& progress);

}  // namespace frazil
