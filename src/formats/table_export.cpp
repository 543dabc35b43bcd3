#include "formats/table_export.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "core/error.hpp"
#include "core/format.hpp"

namespace frazil {
namespace {

void append_cell(const std::string& text, std::string& csv) {
  const std::size_t first = text.find_first_not_of(' ');
  const bool is_formula = first != std::string::npos &&
                          std::string_view("=+-@\t\r\n").find(text[first]) != std::string::npos &&
                          !parse_number(text);
  const bool needs_quotes = is_formula || text.find_first_of(",;\t\"\r\n") != std::string::npos;
  if (needs_quotes) csv += is_formula ? "\"'" : "\"";
  for (const char c : text) csv.append(c == '"' ? 2 : 1, c);
  if (needs_quotes) csv += '"';
}

struct Field {
  const Column* column;
  char kind;  ///< as NumPy spells it
  std::size_t size = 8;
};

/// Whole values alone make no integers: coordinates and shifts may happen to be whole, and will be changed.
Field field_of(const Column& column) {
  constexpr std::array kCounts{"Number", "Group", "Subset", "Count", "Index", "ImageSize", "Dimensionality"};
  const auto holds_only = [&](auto read) {
    std::size_t row = 0;
    while (row < column.size() && (column.*read)(row)) ++row;
    return row == column.size();
  };
  const auto ends_with = [&](const char* end) { return column.name().ends_with(end); };
  if (ends_with("Uid") && holds_only(&Column::id)) return {&column, 'u'};
  if (std::ranges::any_of(kCounts, ends_with) && holds_only(&Column::integer)) return {&column, 'i'};
  if (!ends_with("Name") && holds_only(&Column::number)) return {&column, 'f'};
  std::size_t longest = 1;
  for (std::size_t row = 0; row < column.size(); ++row) longest = std::max(longest, column.text(row).size());
  return {&column, 'S', longest};
}

std::string npy_header(std::span<const Field> fields, std::size_t rows) {
  constexpr std::size_t kPreamble = 12, kAlignment = 64;
  std::string text = "{'descr': [";
  for (const Field& field : fields) {
    text += "('";
    for (const char c : field.column->name()) {
      const auto byte = static_cast<unsigned char>(c);
      text += std::isalnum(byte) != 0 ? std::string(1, c) : formatted("\\x{:02x}", int{byte});
    }
    text += formatted("', '{}{}{}'), ", field.kind == 'S' ? '|' : '<', field.kind, field.size);
  }
  text += formatted("], 'fortran_order': False, 'shape': ({},)}}", rows);
  text.append(kAlignment - (kPreamble + text.size()) % kAlignment - 1, ' ');
  text += '\n';
  std::string header("\x93NUMPY\x02\x00", 8);
  for (unsigned shift = 0; shift < 32; shift += 8) header += static_cast<char>(text.size() >> shift);
  return header + text;
}

void store(const Field& field, std::size_t row, char* place) {
  const auto put = [&](auto value) { std::memcpy(place, &value, sizeof value); };
  if (field.kind == 'u') put(field.column->id(row).value_or(0));
  if (field.kind == 'i') put(field.column->integer(row).value_or(0));
  if (field.kind == 'f') put(field.column->number(row).value_or(0));
  if (field.kind == 'S') std::ranges::copy(field.column->text(row), place);
}

}  // namespace

std::string csv_text(const Table& table) {
  std::string csv;
  const auto append_row = [&](const auto& text_of) {
    for (const Column& column : table.columns()) {
      if (&column != table.columns().data()) csv += ',';
      append_cell(text_of(column), csv);
    }
    csv += "\r\n";
  };
  append_row([](const Column& column) { return column.name(); });
  for (std::size_t row = 0; row < table.rows(); ++row)
    append_row([&](const Column& column) { return column.text(row); });
  return csv;
}

std::string npy_bytes(const Table& table, std::size_t max_bytes) {
  std::vector<Field> fields;
  std::size_t record = 0;
  for (const Column& column : table.columns()) record += fields.emplace_back(field_of(column)).size;
  if (record * table.rows() > max_bytes) {
    throw InputError(table.source, formatted("would take more than {} MB as an array", max_bytes / 1'000'000),
                     "Ask for fewer columns.");
  }
  std::string bytes = npy_header(fields, table.rows());
  std::size_t offset = bytes.size();
  bytes.resize(offset + record * table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const Field& field : fields) {
      store(field, row, &bytes[offset]);
      offset += field.size;
    }
  }
  return bytes;
}

}  // namespace frazil
