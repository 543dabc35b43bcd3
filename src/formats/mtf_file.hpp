// A detector's MTF, as the STAR table that RELION takes.
#pragma once

#include <filesystem>

#include "core/mtf.hpp"

namespace frazil {

/// The file counts frequencies per pixel of the detector, whose size is in Å at the specimen.
Mtf read_mtf(const std::filesystem::path& file, double detector_pixel_size);

}  // namespace frazil
