// Finds and reads the outputs of jobs for the routes that show them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/table.hpp"
#include "server/call.hpp"
#include "server/memo.hpp"

namespace frazil::server {

/// For "J3.micrographs". Throws HttpError unless that job is done and has this output.
std::filesystem::path output_file(const Call& call, const std::string& source);
/// That which the address names.
std::filesystem::path output_file(const Call& call);

/// The blocks of a STAR file. Throws InputError.
std::shared_ptr<const std::vector<Table>> star_blocks(const std::filesystem::path& file);

/// For the bytes of pictures.
Memo<std::string>& picture_memo();

/// The whole number that the address gives under this name. Throws HttpError unless it is below `end`.
std::size_t index_in_path(const Call& call, const std::string& name, std::size_t end);

}  // namespace frazil::server
