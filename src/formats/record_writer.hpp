// Writes a one-dimensional NumPy record array, which is the usual form of a .cs file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace frazil {

/// Values are asked for as the rows are written, so they take no memory. Names hold no quote or backslash.
class RecordWriter {
 public:
  /// Takes a row and, in a field of several values, which of them.
  template <class T>
  using Values = std::function<T(std::size_t, std::size_t)>;

  explicit RecordWriter(std::size_t rows) : rows_(rows) {}

  void add_float32(std::string name, std::size_t count, Values<double> values);
  void add_uint32(std::string name, std::size_t count, Values<std::uint32_t> values);
  void add_uint64(std::string name, std::function<std::uint64_t(std::size_t)> values);
  void add_text(std::string name, std::function<std::string(std::size_t)> values);

  std::vector<std::string> names() const;
  void write(const std::filesystem::path& path) const;

 private:
  struct Field {
    std::string name, type;
    std::size_t count = 1;
    std::function<void(std::size_t row, std::size_t item, std::string& record)> append;
  };

  std::string header() const;

  std::size_t rows_;
  std::vector<Field> fields_;
};

}  // namespace frazil
