#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace frazil {

/// The number that the whole text spells, which may be NaN or infinite.
std::optional<double> parse_number(std::string_view text);
/// Also reads `3.000000`, as programs write integers.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// Nine significant digits at most.
std::string format_number(double value);
/// The shortest text that reads back as the same float.
std::string format_number(float value);

/// A named list of values. Each is kept as the text it was given in, so what is read is written unchanged,
/// yet takes eight bytes: short numbers are packed whole, and texts that recur are stored once. A column of
/// equal values takes no room for its rows.
class Column {
 public:
  explicit Column(std::string name) : name_(std::move(name)) {}
  // A deque's move may throw, so a growing vector would copy whole columns if it were allowed to choose.
  Column(Column&&) noexcept = default;
  Column& operator=(Column&&) noexcept = default;
  Column(const Column&) = default;
  Column& operator=(const Column&) = default;
  ~Column() = default;

  const std::string& name() const { return name_; }
  void rename(std::string name) { name_ = std::move(name); }
  std::size_t size() const { return size_; }

  void push_back(std::string_view text) { push_cell(encode(text)); }
  void set(std::size_t row, std::string_view text);

  std::string text(std::size_t row) const;
  /// Like text(), without an allocation for each value.
  void append_text(std::size_t row, std::string& out) const;
  /// These are empty if the text is no such value.
  std::optional<double> number(std::size_t row) const;
  std::optional<std::int64_t> integer(std::size_t row) const;
  std::optional<std::uint64_t> id(std::size_t row) const;

  Column select(std::span<const std::size_t> rows) const;

 private:
  std::uint64_t cell_at(std::size_t row) const { return cells_.empty() ? common_cell_ : cells_[row]; }
  void push_cell(std::uint64_t cell);
  std::uint64_t encode(std::string_view text);
  std::uint32_t intern(std::string_view text);
  std::string_view entry(std::uint32_t index) const;

  std::string name_;
  std::size_t size_ = 0;
  std::uint64_t common_cell_ = 0;    // of every row, while cells_ is empty
  std::deque<std::uint64_t> cells_;  // unlike a vector, never needs twice its memory to grow
  std::deque<std::uint64_t> ids_;    // whole numbers that are too long for a cell
  std::string pool_;
  std::vector<std::size_t> entry_ends_;  // in pool_
  std::vector<std::uint32_t> recent_;    // entries by hash; a collision only stores a text twice
};

/// Columns of equal length, in order. Labels have no leading underscore: `rlnDefocusU`.
class Table {
 public:
  Table() = default;
  explicit Table(std::string block_name) : name(std::move(block_name)) {}

  std::size_t rows() const { return columns_.empty() ? 0 : columns_.front().size(); }
  const std::vector<Column>& columns() const { return columns_; }
  bool has(std::string_view label) const { return find(label) != nullptr; }
  /// Null if absent. Adding or removing a column invalidates the pointer.
  const Column* find(std::string_view label) const;
  Column* find(std::string_view label);

  // These throw InputError, naming `source`, if the column is absent or a value is of another kind.
  const Column& column(std::string_view label) const;
  std::string text(std::string_view label, std::size_t row) const { return column(label).text(row); }
  double number(std::string_view label, std::size_t row) const;
  std::int64_t integer(std::string_view label, std::size_t row) const;
  std::vector<std::string> texts(std::string_view label) const;
  std::vector<double> numbers(std::string_view label) const;
  std::vector<std::int64_t> integers(std::string_view label) const;
  std::vector<std::uint64_t> ids(std::string_view label) const;
  /// Throws the InputError that says a value is not `expected`, such as "a positive number".
  [[noreturn]] void reject(const Column& column, std::size_t row, std::string_view expected) const;

  // These replace the column of that label, or add it at the end. Its length must be that of the others.
  void set(Column column);
  void set_texts(std::string label, std::span<const std::string> values);
  void set_numbers(std::string label, std::span<const double> values);
  void set_numbers(std::string label, std::span<const float> values);
  void set_integers(std::string label, std::span<const std::int64_t> values);
  void set_ids(std::string label, std::span<const std::uint64_t> values);
  /// Gives every row the same value; a table without columns gains one row.
  void fill(std::string label, std::string_view text);

  void remove(std::string_view label);
  /// One value for each column.
  void append_row(std::span<const std::string_view> values);
  /// The given rows in the given order.
  Table select(std::span<const std::size_t> rows) const;

  std::string name;      ///< of the block, without `data_`
  std::string source;    ///< the file to name in errors
  bool is_list = false;  ///< one row, written as `_label value` pairs

 private:
  std::vector<Column> columns_;
};

}  // namespace frazil
