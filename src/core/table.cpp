#include "core/table.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>
#include <limits>

#include "core/error.hpp"
#include "core/progress.hpp"

namespace frazil {
namespace {

// A cell whose top four bits are zero holds up to fifteen characters of kAlphabet, four bits each, the last
// one lowest. Any other names an entry of the pool, perhaps after a counter as in `000012@stack.mrcs`:
//
//   1 + the counter's digits (4 bits) | the counter (28 bits) | the entry (32 bits)
//
// or, if those four bits are all set, gives the index of an id.
constexpr std::string_view kAlphabet = " 0123456789.-+eE";
constexpr std::size_t kMaxPacked = 15;
constexpr std::size_t kMaxCounterDigits = 8;
constexpr unsigned kTagShift = 60, kCounterShift = 32;
constexpr std::uint64_t kCounterMask = (std::uint64_t{1} << 28U) - 1;
constexpr std::uint64_t kIdTag = std::uint64_t{15} << kTagShift;
constexpr std::size_t kMaxRecent = std::size_t{1} << 18U;

constexpr std::array<std::uint8_t, 256> kCodes = [] {
  std::array<std::uint8_t, 256> codes{};
  for (std::size_t i = 1; i < kAlphabet.size(); ++i) {
    codes[static_cast<unsigned char>(kAlphabet[i])] = static_cast<std::uint8_t>(i);
  }
  return codes;
}();

using Unpacked = std::array<char, kMaxPacked>;

bool is_packed(std::uint64_t cell) {
  return cell >> kTagShift == 0;
}

std::string_view unpack(std::uint64_t cell, Unpacked& buffer) {
  std::size_t start = buffer.size();
  for (; cell != 0; cell >>= 4U) buffer[--start] = kAlphabet[cell & 15U];
  return {buffer.data() + start, buffer.size() - start};
}

template <class T>
std::optional<T> parse_whole(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto result = std::from_chars(text.data(), text.data() + text.size(), value);
  if (result.ec != std::errc{} || result.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class... Arguments>
std::string to_text(Arguments... arguments) {
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), arguments...).ptr};
}

template <class T, class Format>
Column make_column(std::string label, std::span<const T> values, Format format) {
  Column column(std::move(label));
  for (const T& value : values) column.push_back(format(value));
  count_work();
  return column;
}

template <class T>
using Getter = std::optional<T> (Column::*)(std::size_t) const;

template <class T>
T get(const Table& table, const Column& column, std::size_t row, Getter<T> getter, const char* expected) {
  const std::optional<T> value = (column.*getter)(row);
  if (!value) table.reject(column, row, expected);
  return *value;
}

template <class T>
std::vector<T> get_all(const Table& table, std::string_view label, Getter<T> getter, const char* expected) {
  const Column& column = table.column(label);
  std::vector<T> values(column.size());
  for (std::size_t row = 0; row < values.size(); ++row)
    values[row] = get(table, column, row, getter, expected);
  count_work();
  return values;
}

}  // namespace

std::optional<double> parse_number(std::string_view text) {
  return parse_whole<double>(text);
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (const auto exact = parse_whole<std::int64_t>(text)) return exact;
  const auto value = parse_number(text);
  if (!value || *value != std::floor(*value) || std::abs(*value) >= 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::string format_number(double value) {
  // Adding zero turns −0 into 0.
  return to_text(value + 0.0, std::chars_format::general, 9);
}

std::string format_number(float value) {
  return to_text(value + 0.0F);
}

void Column::push_cell(std::uint64_t cell) {
  if (size_ == 0) common_cell_ = cell;
  if (cells_.empty() && cell != common_cell_) cells_.assign(size_, common_cell_);
  if (!cells_.empty()) cells_.push_back(cell);
  ++size_;
}

void Column::set(std::size_t row, std::string_view text) {
  if (cells_.empty()) cells_.assign(size_, common_cell_);
  cells_.at(row) = encode(text);
}

std::uint64_t Column::encode(std::string_view text) {
  if (text.size() <= kMaxPacked) {
    std::uint64_t cell = 0;
    bool fits = true;
    for (const char c : text) {
      const std::uint8_t code = kCodes[static_cast<unsigned char>(c)];
      fits &= code != 0;
      cell = cell << 4U | code;
    }
    if (fits) return cell;
  }
  // With a leading zero or sign, the number would not give back the text.
  if (const auto value = text[0] > '0' && text[0] <= '9' ? parse_whole<std::uint64_t>(text) : std::nullopt) {
    ids_.push_back(*value);
    return kIdTag + ids_.size() - 1;
  }
  std::uint64_t digits = 0, counter = 0;
  while (digits < std::min(kMaxCounterDigits, text.size()) && text[digits] >= '0' && text[digits] <= '9') {
    counter = counter * 10 + static_cast<std::uint64_t>(text[digits++] - '0');
  }
  if (!text.substr(digits).starts_with('@')) digits = counter = 0;
  return (digits + 1) << kTagShift | counter << kCounterShift | intern(text.substr(digits));
}

std::uint32_t Column::intern(std::string_view text) {
  const auto count = static_cast<std::uint32_t>(entry_ends_.size());
  if (count > 0 && entry(count - 1) == text) return count - 1;
  if (recent_.size() <= 4 * entry_ends_.size() && recent_.size() < kMaxRecent) {
    recent_.assign(std::max<std::size_t>(16, 4 * recent_.size()), 0);
  }
  std::uint32_t& slot = recent_[std::hash<std::string_view>{}(text) & (recent_.size() - 1)];
  if (slot < count && entry(slot) == text) return slot;
  require(count < std::numeric_limits<std::uint32_t>::max(), "fewer than 2^32 texts in a column");
  pool_ += text;
  entry_ends_.push_back(pool_.size());
  return slot = count;
}

std::string_view Column::entry(std::uint32_t index) const {
  const std::size_t start = index == 0 ? 0 : entry_ends_[index - 1];
  return {pool_.data() + start, entry_ends_[index] - start};
}

void Column::append_text(std::size_t row, std::string& out) const {
  const std::uint64_t cell = cell_at(row);
  if (is_packed(cell)) {
    Unpacked buffer{};
    out += unpack(cell, buffer);
    return;
  }
  if (cell >= kIdTag) {
    out += std::to_string(ids_[cell - kIdTag]);
    return;
  }
  const std::size_t start = out.size();
  out.append((cell >> kTagShift) - 1, '0');
  std::uint64_t counter = cell >> kCounterShift & kCounterMask;
  for (std::size_t i = out.size(); i > start; counter /= 10) out[--i] = static_cast<char>('0' + counter % 10);
  out += entry(static_cast<std::uint32_t>(cell));
}

std::string Column::text(std::size_t row) const {
  std::string out;
  append_text(row, out);
  return out;
}

std::optional<double> Column::number(std::size_t row) const {
  Unpacked buffer{};
  const std::uint64_t cell = cell_at(row);
  return is_packed(cell) ? parse_number(unpack(cell, buffer)) : parse_number(text(row));
}

std::optional<std::int64_t> Column::integer(std::size_t row) const {
  Unpacked buffer{};
  const std::uint64_t cell = cell_at(row);
  return is_packed(cell) ? parse_integer(unpack(cell, buffer)) : parse_integer(text(row));
}

std::optional<std::uint64_t> Column::id(std::size_t row) const {
  const std::uint64_t cell = cell_at(row);
  return cell >= kIdTag ? ids_[cell - kIdTag] : parse_whole<std::uint64_t>(text(row));
}

Column Column::select(std::span<const std::size_t> rows) const {
  Column chosen(name_);
  chosen.ids_ = ids_;
  chosen.pool_ = pool_;
  chosen.entry_ends_ = entry_ends_;
  for (const std::size_t row : rows) {
    require(row < size_, "a row of the column");
    chosen.push_cell(cell_at(row));
  }
  count_work();
  return chosen;
}

const Column* Table::find(std::string_view label) const {
  const auto found = std::ranges::find(columns_, label, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

Column* Table::find(std::string_view label) {
  const auto found = std::ranges::find(columns_, label, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

const Column& Table::column(std::string_view label) const {
  if (const Column* found = find(label)) return *found;
  throw InputError(source, "block data_" + name + " has no column " + std::string(label),
                   "Add the column, or give the file that has it.");
}

void Table::reject(const Column& column, std::size_t row, std::string_view expected) const {
  constexpr std::size_t kMaxShown = 200;
  throw InputError(source,
                   column.name() + " in row " + std::to_string(row + 1) + " of block data_" + name +
                       " is \"" + column.text(row).substr(0, kMaxShown) + "\", not " + std::string(expected),
                   "Correct the value or remove the row.");
}

double Table::number(std::string_view label, std::size_t row) const {
  return get(*this, column(label), row, &Column::number, "a number");
}

std::int64_t Table::integer(std::string_view label, std::size_t row) const {
  return get(*this, column(label), row, &Column::integer, "a whole number");
}

std::vector<std::string> Table::texts(std::string_view label) const {
  const Column& values = column(label);
  std::vector<std::string> result(values.size());
  for (std::size_t row = 0; row < result.size(); ++row) values.append_text(row, result[row]);
  return result;
}

std::vector<double> Table::numbers(std::string_view label) const {
  return get_all(*this, label, &Column::number, "a number");
}

std::vector<std::int64_t> Table::integers(std::string_view label) const {
  return get_all(*this, label, &Column::integer, "a whole number");
}

std::vector<std::uint64_t> Table::ids(std::string_view label) const {
  return get_all(*this, label, &Column::id, "a 64-bit id with all its digits");
}

void Table::set(Column column) {
  Column* old = find(column.name());
  const bool alone = columns_.size() == (old == nullptr ? 0 : 1);
  require(alone || column.size() == rows(), "columns of equal length");
  if (old != nullptr) {
    *old = std::move(column);
  } else {
    columns_.push_back(std::move(column));
  }
}

void Table::set_texts(std::string label, std::span<const std::string> values) {
  set(make_column(std::move(label), values, std::identity{}));
}

void Table::set_numbers(std::string label, std::span<const double> values) {
  set(make_column(std::move(label), values, [](double value) { return format_number(value); }));
}

void Table::set_numbers(std::string label, std::span<const float> values) {
  set(make_column(std::move(label), values, [](float value) { return format_number(value); }));
}

void Table::set_integers(std::string label, std::span<const std::int64_t> values) {
  set(make_column(std::move(label), values, to_text<std::int64_t>));
}

void Table::set_ids(std::string label, std::span<const std::uint64_t> values) {
  set(make_column(std::move(label), values, to_text<std::uint64_t>));
}

void Table::fill(std::string label, std::string_view text) {
  Column column(std::move(label));
  const std::size_t count = columns_.empty() ? 1 : rows();
  for (std::size_t row = 0; row < count; ++row) column.push_back(text);
  set(std::move(column));
}

void Table::remove(std::string_view label) {
  const auto found = std::ranges::find(columns_, label, &Column::name);
  if (found != columns_.end()) columns_.erase(found);
}

void Table::append_row(std::span<const std::string_view> values) {
  require(values.size() == columns_.size(), "one value for each column");
  for (std::size_t i = 0; i < values.size(); ++i) columns_[i].push_back(values[i]);
}

Table Table::select(std::span<const std::size_t> rows) const {
  Table chosen(name);
  chosen.source = source;
  chosen.is_list = is_list && rows.size() == 1;
  for (const Column& values : columns_) chosen.columns_.push_back(values.select(rows));
  return chosen;
}

}  // namespace frazil
