// Tables for spreadsheets and for NumPy.
#pragma once

#include <string>

#include "core/table.hpp"

namespace frazil {

/// RFC 4180, in UTF-8. Text that a spreadsheet would take for a formula gains an apostrophe in front.
std::string csv_text(const Table& table);

/// A .npy file of records. Ids are uint64, columns that count or number things int64, other numbers float64,
/// and texts bytes. Throws InputError if it would exceed `max_bytes`.
std::string npy_bytes(const Table& table, std::size_t max_bytes);

}  // namespace frazil
