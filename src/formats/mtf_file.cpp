#include "formats/mtf_file.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "formats/star.hpp"

namespace frazil {

Mtf read_mtf(const std::filesystem::path& file, double detector_pixel_size) {
  const std::vector<Table> tables = read_star(file);
  const auto table =
      std::ranges::find_if(tables, [](const Table& t) { return t.has("rlnMtfValue") && t.rows() > 1; });
  if (table == tables.end()) {
    throw InputError(file.string(), "it has no table of rlnMtfValue",
                     "Give the detector's MTF as RELION takes it.");
  }
  Mtf mtf{table->numbers("rlnResolutionInversePixel"), table->numbers("rlnMtfValue")};
  for (std::size_t row = 0; row < table->rows(); ++row) {
    if (!(mtf.value[row] >= 1e-3 && mtf.value[row] <= 2)) {
      table->reject(table->column("rlnMtfValue"), row, "a value from 0.001 to 2");
    }
    mtf.frequency[row] /= detector_pixel_size;
    if (!std::isfinite(mtf.frequency[row]) || (row > 0 && mtf.frequency[row] <= mtf.frequency[row - 1])) {
      table->reject(table->column("rlnResolutionInversePixel"), row, "a frequency above the row before's");
    }
  }
  return mtf;
}

}  // namespace frazil
