// Reading a file from start to end, whatever it is compressed with.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/file.hpp"

namespace frazil {

enum class Compression : std::uint8_t { kNone, kGzip, kBzip2, kXz, kZstd };

/// Judged by the first bytes, since names mislead.
Compression compression_of(const InputFile& file);
std::string_view compression_name(Compression compression);

class Decoder;

/// A file's unpacked bytes. Streams that were concatenated read as one.
class InputStream {
 public:
  explicit InputStream(const std::filesystem::path& path);
  InputStream(const InputStream&) = delete;
  InputStream& operator=(const InputStream&) = delete;
  InputStream(InputStream&&) = delete;
  InputStream& operator=(InputStream&&) = delete;
  ~InputStream();

  const std::filesystem::path& path() const { return file_.path(); }
  /// Unknown if the file is compressed.
  std::optional<std::uint64_t> bytes_left() const;
  /// Returns the count read, which is less than asked for only at the end.
  std::size_t read(std::span<char> bytes);
  std::string read(std::size_t count);

 private:
  std::size_t read_stored(std::span<char> bytes);
  bool has_packed_bytes();

  InputFile file_;
  Compression compression_;
  std::uint64_t offset_ = 0;
  std::unique_ptr<Decoder> decoder_;  // null between streams
  std::string packed_;
  std::span<char> unused_;  // of packed_
};

void append_utf8(char32_t code, std::string& text);

/// A file's text as UTF-8, in pieces. It may be compressed, start with a byte-order mark, or be UTF-16.
class TextStream {
 public:
  explicit TextStream(const std::filesystem::path& path) : stream_(path) {}

  /// Appends the next piece to `text`; false at the end.
  bool read_more(std::string& text);

 private:
  enum class Encoding : std::uint8_t { kUnknown, kBytes, kUtf16Little, kUtf16Big };

  void detect_encoding(std::string_view& piece);
  void append_utf16(std::string_view piece, std::string& text);

  InputStream stream_;
  Encoding encoding_ = Encoding::kUnknown;
  std::string piece_;
  char32_t high_surrogate_ = 0;
};

/// The whole text, with LF line ends. Throws InputError if it is longer than `max_bytes`.
std::string read_text(const std::filesystem::path& path, std::size_t max_bytes);

}  // namespace frazil
