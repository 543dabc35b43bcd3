// The language of --where and its like: expressions over the rows of a table. docs/particle-tools.md
// describes it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/table.hpp"

namespace frazil {

/// The columns that an expression may name: those of `rows`, and then those of each row's optics group.
struct RowScope {
  const Table& rows;
  const Table* optics = nullptr;
  std::span<const int> groups = {};  ///< for each row, its row of `optics`
};

// In all of these, `flag` is what an InputError names, such as "--where"; it also points at the place in
// `text`.

/// Checks the grammar alone, so that a slip is refused before any file is read.
void check_condition(const std::string& flag, const std::string& text);
void check_formula(const std::string& flag, const std::string& text);

/// For each row, whether the condition holds.
std::vector<bool> test_rows(const std::string& flag, const std::string& text, const RowScope& scope);
/// For each row, the formula's value.
std::vector<double> evaluate_rows(const std::string& flag, const std::string& text, const RowScope& scope);

/// The labels of the columns that an expression names, each once.
std::vector<std::string> named_columns(const std::string& flag, const std::string& text,
                                       const RowScope& scope);

/// The label that `name` stands for. Case, a leading underscore and the prefixes rln and frazil may be left
/// out.
std::string column_label(const std::string& flag, const std::string& name, const RowScope& scope);

}  // namespace frazil
