#include "formats/record_array.hpp"

#include <lz4.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <set>
#include <utility>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/pixels.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

constexpr std::size_t kMaxHeaderBytes = std::size_t{4} << 20U;
constexpr std::uint64_t kMaxFieldBytes = std::uint64_t{1} << 20U;  // in one row
constexpr std::size_t kMaxHeapText = std::size_t{64} << 10U;       // Any number of rows may share one.
// YAML can repeat a long value by its name, so the header's length bounds none of these.
constexpr std::size_t kMaxFields = 10'000, kMaxAxes = 64;
constexpr std::uint64_t kMaxRows = std::numeric_limits<std::int32_t>::max();
constexpr const char* kExportAgain = "Copy the file again, or export it again from CryoSPARC.";

/// With brackets for its parentheses, and less Python 2's marks (u'a', 3L), a Python literal is YAML.
std::string python_to_yaml(std::string_view literal) {
  std::string yaml;
  char quote = 0;
  for (char c : literal) {
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
      if (yaml.ends_with('u')) yaml.pop_back();
    } else if (c == '(' || c == ')') {
      c = c == '(' ? '[' : ']';
    } else if (c == 'L') {
      continue;
    }
    yaml += c;
  }
  return yaml;
}

bool is_readable(const RecordField& field) {
  const std::size_t size = field.item_bytes;
  if (field.is_text() || field.kind == 'V') return true;
  if (field.kind == 'f') return size == 2 || size == 4 || size == 8;
  return std::string_view("iub").find(field.kind) != std::string_view::npos && std::has_single_bit(size) &&
         size <= 8;
}

std::string from_utf32(std::string_view stored, bool big_endian) {
  std::string units(stored), text;
  if (big_endian) swap_bytes(PixelType::kFloat32, std::as_writable_bytes(std::span(units)));
  for (std::size_t at = 0; at < units.size(); at += sizeof(char32_t)) {
    char32_t code = 0;
    std::memcpy(&code, units.data() + at, sizeof(code));
    if (code == 0) break;
    append_utf8(code, text);
  }
  return text;
}

}  // namespace

class RecordArray::Loader {
 public:
  explicit Loader(RecordArray& array) : array_(array), stream_(array.path_) {}

  void load() {
    const std::string magic = take(6, "the signature");
    try {
      if (magic == "\x93NUMPY") {
        load_numpy();
      } else if (magic ==
                 "\x95"
                 "CSDAT") {
        load_csdat();
      } else if (magic ==
                 "\x94"
                 "CSDAT") {
        fail("is in an obsolete form of CSDAT",
             "Load it with the cryosparc-tools that wrote it, and save it as NumPy.");
      } else {
        fail("is no CryoSPARC dataset: it starts with neither NUMPY nor CSDAT");
      }
    } catch (const YAML::Exception& error) {
      fail("its header is damaged: " + error.msg);
    }
  }

 private:
  [[noreturn]] void fail(const std::string& cause, const char* remedy = kExportAgain) const {
    throw InputError(array_.path_, cause, remedy);
  }

  std::string take(std::uint64_t count, const std::string& what) {
    std::string bytes = stream_.read(count);
    if (bytes.size() < count) truncated(what, count, bytes.size());
    return bytes;
  }

  [[noreturn]] void truncated(const std::string& what, std::uint64_t wanted, std::uint64_t found) const {
    fail("is truncated or its header is damaged: " + what + " should take " + std::to_string(wanted) +
         " bytes, but only " + std::to_string(found) + " remain");
  }

  std::uint32_t take_length(std::size_t width) {
    std::uint32_t length = 0;
    std::memcpy(&length, take(width, "a length").data(), width);
    return length;
  }

  std::string take_header(std::size_t length_width) {
    const std::uint32_t length = take_length(length_width);
    if (length > kMaxHeaderBytes)
      fail("its header claims " + std::to_string(length) + " bytes; the limit is 4 MB");
    return take(length, "the header");
  }

  RecordField parse_field(const YAML::Node& entry) {
    RecordField field{.name = entry[0].as<std::string>()};
    auto type = entry[1].as<std::string>();
    spelt_ += field.name.size() + type.size();
    if (spelt_ > kMaxHeaderBytes || (entry.size() > 2 && entry[2].size() > kMaxAxes)) {
      fail("its header is damaged: the name, type or shape of field " +
           std::to_string(array_.fields_.size() + 1) + " is too long");
    }
    field.big_endian = type.starts_with('>');
    type.erase(0, type.find_first_not_of("<>|="));
    if (type.empty()) fail("its field " + field.name + " has no type");
    field.kind = type[0];
    const auto size =
        static_cast<std::uint64_t>(field.kind == 'O' ? 8 : parse_integer(type.substr(1)).value_or(-1));
    field.item_bytes = std::min(size, kMaxFieldBytes + 1) * (field.kind == 'U' ? 4 : 1);
    const auto multiply = [&](const YAML::Node& extent) {
      field.count = std::min<std::uint64_t>(field.count * extent.as<std::uint32_t>(), kMaxFieldBytes + 1);
    };
    if (entry.size() > 2 && entry[2].IsScalar()) multiply(entry[2]);
    for (std::size_t axis = 0; entry.size() > 2 && axis < entry[2].size(); ++axis) multiply(entry[2][axis]);
    // The file's length bounds neither the texts in the heap, nor a list of empty ones.
    const std::size_t most_each =
        field.kind == 'O' || field.item_bytes == 0 ? kMaxHeapText : field.item_bytes;
    if (!is_readable(field) || field.count * most_each > kMaxFieldBytes) {
      fail("its field " + field.name + " is of type " + type +
           ", which is unknown or larger than 1 MB a row");
    }
    return field;
  }

  /// Returns the bytes that all the rows take.
  std::uint64_t describe(const YAML::Node& fields, const YAML::Node& rows) {
    array_.rows_ = rows.as<std::uint64_t>();
    std::uint64_t row_bytes = 0;
    if (fields.size() > kMaxFields) fail("has more than 10000 fields");
    for (const YAML::Node& entry : fields) {
      const RecordField& field = array_.fields_.emplace_back(parse_field(entry));
      row_bytes += field.count * field.item_bytes;
    }
    if (array_.rows_ > kMaxRows || row_bytes == 0 || row_bytes > kMaxRows) {
      fail("its header claims " + std::to_string(array_.rows_) + " rows of " + std::to_string(row_bytes) +
           " bytes");
    }
    return array_.rows_ * row_bytes;
  }

  void load_numpy() {
    const bool is_version_1 = take(2, "the version")[0] == 1;
    const std::string literal = take_header(is_version_1 ? 2 : 4);
    const YAML::Node header = YAML::Load(python_to_yaml(literal));
    if (!header["descr"].IsSequence() || header["shape"].size() != 1) {
      fail("is a NumPy file, but no list of records with named fields",
           "Give a .cs file as CryoSPARC writes it.");
    }
    const std::uint64_t total = describe(header["descr"], header["shape"][0]);
    std::size_t stride = 0;
    for (RecordField& field : array_.fields_) {
      if (field.kind == 'O') {
        fail("its field " + field.name + " holds pickled Python objects",
             "Save it with Dataset.save(), not numpy.save().");
      }
      field.offset = std::exchange(stride, stride + field.count * field.item_bytes);
    }
    for (RecordField& field : array_.fields_) field.stride = stride;
    const std::string what = "its " + std::to_string(array_.rows_) + " rows";
    if (const auto left = stream_.bytes_left(); left && *left < total) truncated(what, total, *left);
    check_fits_memory(array_.path_, total);
    array_.bytes_ = take(total, what);
  }

  void load_csdat() {
    const YAML::Node header = YAML::Load(take_header(4));
    check_fits_memory(array_.path_, describe(header["dtype"], header["length"]));
    std::set<std::string> compressed;
    const YAML::Node names = header["compressed_fields"];
    if (names && names.size() > kMaxFields) fail("has more than 10000 fields");
    for (const YAML::Node& name : names) compressed.insert(name.Scalar());
    if (array_.rows_ == 0) return;
    for (RecordField& field : array_.fields_) {
      field.offset = array_.bytes_.size();
      field.stride = field.count * field.item_bytes;
      append_column(field, compressed.contains(field.name));
    }
    array_.heap_ = stream_.read(heap_reach());
  }

  /// No text ends beyond this. A compressed file could go on for any length.
  std::uint64_t heap_reach() const {
    constexpr std::uint64_t kMostHeap = std::uint64_t{1} << 40U;
    std::uint64_t last = 0;
    for (const RecordField& field : array_.fields_) {
      for (std::size_t i = 0; field.kind == 'O' && i < array_.rows_ * field.count; ++i)
        last = std::max(last, array_.bits(field, i / field.count, i % field.count));
    }
    const std::uint64_t reach =
        std::min(std::min(last, kMostHeap) + kMaxHeapText, stream_.bytes_left().value_or(kMostHeap));
    check_fits_memory(array_.path_, reach);
    return reach;
  }

  void append_column(const RecordField& field, bool is_compressed) {
    constexpr std::uint64_t kBestRatio = 256;  // that LZ4 can reach
    const std::string stored = take(take_length(4), "the column " + field.name);
    const std::uint64_t size = field.stride * array_.rows_;
    if (!is_compressed && stored.size() == size) {
      array_.bytes_ += stored;
      return;
    }
    if (is_compressed && std::max<std::uint64_t>(size, stored.size()) <= LZ4_MAX_INPUT_SIZE &&
        size <= kBestRatio * stored.size()) {
      array_.bytes_.resize(field.offset + size);
      const int done = LZ4_decompress_safe(stored.data(), array_.bytes_.data() + field.offset,
                                           static_cast<int>(stored.size()), static_cast<int>(size));
      if (done == static_cast<int>(size)) return;
    }
    fail("its column " + field.name + " is damaged: it does not hold " + std::to_string(array_.rows_) +
         " rows");
  }

  RecordArray& array_;
  InputStream stream_;
  std::size_t spelt_ = 0;  // bytes in the names and types so far
};

RecordArray::RecordArray(const std::filesystem::path& path) : path_(path) {
  Loader(*this).load();
  std::erase_if(fields_, [](const RecordField& field) { return field.kind == 'V'; });
}

const RecordField* RecordArray::find(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &RecordField::name);
  return found == fields_.end() ? nullptr : &*found;
}

std::string_view RecordArray::item_bytes(const RecordField& field, std::size_t row, std::size_t item) const {
  require(row < rows_, "a row of the file");
  if (item >= field.count) {
    throw InputError(path_,
                     "its field " + field.name + " has only " + std::to_string(field.count) + " values a row",
                     kExportAgain);
  }
  return {bytes_.data() + field.offset + row * field.stride + item * field.item_bytes, field.item_bytes};
}

std::uint64_t RecordArray::bits(const RecordField& field, std::size_t row, std::size_t item) const {
  const std::string_view stored = item_bytes(field, row, item);
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    value = value << 8U | static_cast<unsigned char>(stored[field.big_endian ? i : stored.size() - 1 - i]);
  }
  const std::uint64_t sign = field.kind == 'i' ? std::uint64_t{1} << (8 * stored.size() - 1) : 0;
  return (value ^ sign) - sign;
}

std::uint64_t RecordArray::whole(const RecordField& field, std::size_t row, std::size_t item) const {
  if (field.kind == 'f' || field.is_text()) {
    throw InputError(path_, "its field " + field.name + " does not hold whole numbers", kExportAgain);
  }
  return bits(field, row, item);
}

double RecordArray::number(const RecordField& field, std::size_t row, std::size_t item) const {
  if (field.kind == 'i') return static_cast<double>(static_cast<std::int64_t>(whole(field, row, item)));
  if (field.kind != 'f') return static_cast<double>(whole(field, row, item));
  const std::uint64_t value = bits(field, row, item);
  if (field.item_bytes == 8) return std::bit_cast<double>(value);
  float single = 0;
  decode_pixels(field.item_bytes == 4 ? PixelType::kFloat32 : PixelType::kFloat16,
                std::as_bytes(std::span(&value, 1)).first(field.item_bytes), 1, {&single, 1});
  return single;
}

std::string RecordArray::text(const RecordField& field, std::size_t row, std::size_t item) const {
  switch (field.kind) {
    case 'S': {
      const std::string_view stored = item_bytes(field, row, item);
      return std::string(stored.substr(0, stored.find('\0')));
    }
    case 'U':
      return from_utf32(item_bytes(field, row, item), field.big_endian);
    case 'O': {
      const std::uint64_t start = bits(field, row, item), end = heap_.find('\0', start);
      if (end != std::string::npos && end - start < kMaxHeapText) return heap_.substr(start, end - start);
      throw InputError(
          path_, "is truncated: the text of " + field.name + " lies past its end, or is longer than 64 kB",
          kExportAgain);
    }
    case 'f': {
      const double value = number(field, row, item);
      return field.item_bytes == 8 ? format_number(value) : format_number(static_cast<float>(value));
    }
    case 'i':
      return std::to_string(static_cast<std::int64_t>(bits(field, row, item)));
    default:
      return std::to_string(bits(field, row, item));
  }
}

}  // namespace frazil
