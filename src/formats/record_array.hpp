// The two containers that CryoSPARC calls .cs: a NumPy record array, and CSDAT.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace frazil {

struct RecordField {
  std::string name;
  char kind = 'f';  ///< NumPy's letter: f, i, u or b for numbers; S, U or O for text; V for padding
  bool big_endian = false;
  std::size_t item_bytes = 0;
  std::size_t count = 1;  ///< items in each row
  std::size_t offset = 0, stride = 0;

  bool is_text() const { return kind == 'S' || kind == 'U' || kind == 'O'; }
};

class RecordArray {
 public:
  /// Loads the whole file. Throws InputError if it is damaged or truncated.
  explicit RecordArray(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  std::size_t rows() const { return rows_; }
  const std::vector<RecordField>& fields() const { return fields_; }
  /// Null if absent.
  const RecordField* find(std::string_view name) const;

  // These throw InputError if the field has no such item, or is of another kind.
  double number(const RecordField& field, std::size_t row, std::size_t item = 0) const;
  /// Exact to all 64 bits.
  std::uint64_t whole(const RecordField& field, std::size_t row, std::size_t item = 0) const;
  /// Of any kind of field; a number is spelt with the fewest digits that keep it.
  std::string text(const RecordField& field, std::size_t row, std::size_t item = 0) const;

 private:
  class Loader;

  std::string_view item_bytes(const RecordField& field, std::size_t row, std::size_t item) const;
  std::uint64_t bits(const RecordField& field, std::size_t row, std::size_t item) const;

  std::filesystem::path path_;
  std::size_t rows_ = 0;
  std::vector<RecordField> fields_;
  std::string bytes_;
  std::string heap_;  // CSDAT's texts
};

}  // namespace frazil
