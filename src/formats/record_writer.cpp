#include "formats/record_writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "formats/file.hpp"

namespace frazil {
namespace {

template <class Unsigned>
void append_little_endian(Unsigned value, std::string& bytes) {
  for (std::size_t i = 0; i < sizeof(value); ++i) bytes += static_cast<char>(value >> (8 * i));
}

}  // namespace

void RecordWriter::add_float32(std::string name, std::size_t count, Values<double> values) {
  add_uint32(std::move(name), count, [values = std::move(values)](std::size_t row, std::size_t item) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(values(row, item)));
  });
  fields_.back().type = "<f4";
}

void RecordWriter::add_uint32(std::string name, std::size_t count, Values<std::uint32_t> values) {
  fields_.push_back({std::move(name), "<u4", count,
                     [values = std::move(values)](std::size_t row, std::size_t item, std::string& record) {
                       append_little_endian(values(row, item), record);
                     }});
}

void RecordWriter::add_uint64(std::string name, std::function<std::uint64_t(std::size_t)> values) {
  fields_.push_back({std::move(name), "<u8", 1,
                     [values = std::move(values)](std::size_t row, std::size_t, std::string& record) {
                       append_little_endian(values(row), record);
                     }});
}

void RecordWriter::add_text(std::string name, std::function<std::string(std::size_t)> values) {
  std::size_t width = 1;  // with room for a terminator, as CryoSPARC leaves
  for (std::size_t row = 0; row < rows_; ++row) width = std::max(width, values(row).size() + 1);
  fields_.push_back({std::move(name), "|S" + std::to_string(width), 1,
                     [values = std::move(values), width](std::size_t row, std::size_t, std::string& record) {
                       const std::string text = values(row);
                       record.append(text).append(width - text.size(), '\0');
                     }});
}

std::vector<std::string> RecordWriter::names() const {
  std::vector<std::string> names(fields_.size());
  std::ranges::transform(fields_, names.begin(), &Field::name);
  return names;
}

std::string RecordWriter::header() const {
  constexpr std::size_t kAlignment = 64, kLongestOfVersion1 = 65000;
  std::string text = "{'descr': [";
  for (const Field& field : fields_) {
    text += (&field == fields_.data() ? "('" : ", ('") + field.name + "', '" + field.type + "'";
    text += field.count > 1 ? ", (" + std::to_string(field.count) + ",))" : ")";
  }
  text += "], 'fortran_order': False, 'shape': (" + std::to_string(rows_) + ",), }";
  const bool is_long = text.size() > kLongestOfVersion1;
  std::string start = std::string("\x93NUMPY") + (is_long ? '\2' : '\1') + '\0';
  const std::size_t before = start.size() + (is_long ? sizeof(std::uint32_t) : sizeof(std::uint16_t));
  text.append(kAlignment - 1 - (before + text.size()) % kAlignment, ' ') += '\n';
  append_little_endian(static_cast<std::uint32_t>(text.size()), start);
  start.resize(before);
  return start + text;
}

void RecordWriter::write(const std::filesystem::path& path) const {
  OutputFile file(path);
  file.write(header());
  std::string record;
  for (std::size_t row = 0; row < rows_; ++row) {
    record.clear();
    for (const Field& field : fields_) {
      for (std::size_t item = 0; item < field.count; ++item) field.append(row, item, record);
    }
    file.write(record);
  }
  file.commit();
}

}  // namespace frazil
