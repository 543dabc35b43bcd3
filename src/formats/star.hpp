// The STAR grammar, as RELION and the programs around it use it. What the columns mean is left to others.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "core/table.hpp"
#include "formats/file.hpp"

namespace frazil {

/// Every block in order. A block that holds both pairs and a loop gives two tables of one name.
std::vector<Table> read_star(const std::filesystem::path& path);

/// The first table of that name; null if there is none.
const Table* find_block(std::span<const Table> tables, std::string_view name);

/// False for a text with a line break, or that neither kind of quote can enclose.
bool star_can_hold(std::string_view value);

/// Writes tables one after another, in the form that RELION 3.1 and later read. Nothing appears until
/// commit().
class StarWriter {
 public:
  explicit StarWriter(const std::filesystem::path& path) : file_(path) {}

  void write(const Table& table);
  void commit() { file_.commit(); }

 private:
  void append_value(const Column& column, std::size_t row);

  OutputFile file_;
  std::string line_;
};

void write_star(const std::filesystem::path& path, std::span<const Table> tables);

}  // namespace frazil
