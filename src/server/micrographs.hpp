// How routes show the micrographs of a table. routes/micrographs.cpp defines these.
#pragma once

#include <filesystem>
#include <memory>

#include "formats/exposure_table.hpp"
#include "server/call.hpp"

namespace frazil::server {

struct MicrographTable {
  std::filesystem::path file;
  std::shared_ptr<const ExposureTable> table;
};

/// A list of the schema Measure.
Json measures_json(const Table& rows);

// These are for the row that the address names.

/// With those on it of the picks in a file, whose path may be empty.
Response micrograph_response(const Call& call, const MicrographTable& all,
                             const std::filesystem::path& picks_file);
Response micrograph_picture_response(const Call& call, const MicrographTable& all);

}  // namespace frazil::server
