#include "formats/stream.hpp"

#include <bzlib.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/error.hpp"
#include "core/progress.hpp"

namespace frazil {

/// Unpacks one compressed stream.
class Decoder {
 public:
  enum class State : std::uint8_t { kGoing, kEnded, kDamaged };

  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  Decoder(Decoder&&) = delete;
  Decoder& operator=(Decoder&&) = delete;
  virtual ~Decoder() = default;

  /// Shortens both spans from the front by what it used.
  virtual State decode(std::span<char>& in, std::span<char>& out) = 0;
};

namespace {

using namespace std::string_view_literals;

constexpr std::size_t kStreamPiece = std::size_t{1} << 18U;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";  // in UTF-8

// zlib, bzip2 and liblzma name their fields alike.
template <class Stream, class Step>
auto run(Stream& stream, std::span<char>& in, std::span<char>& out, Step step) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(in.data());
  stream.avail_in = static_cast<unsigned>(in.size());
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  const std::size_t room = std::min(out.size(), kStreamPiece);
  stream.avail_out = static_cast<unsigned>(room);
  const auto code = step();
  in = in.last(stream.avail_in);
  out = out.subspan(room - stream.avail_out);
  return code;
}

Decoder::State state_of(bool ended, bool going) {
  if (ended) return Decoder::State::kEnded;
  return going ? Decoder::State::kGoing : Decoder::State::kDamaged;
}

class Gzip final : public Decoder {
 public:
  Gzip() {
    constexpr int kExpectGzip = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kExpectGzip) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }
  State decode(std::span<char>& in, std::span<char>& out) override {
    const int code = run(stream_, in, out, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    return state_of(code == Z_STREAM_END, code == Z_OK || code == Z_BUF_ERROR);
  }

 private:
  z_stream stream_{};
};

class Bzip2 final : public Decoder {
 public:
  Bzip2() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2() override { BZ2_bzDecompressEnd(&stream_); }
  State decode(std::span<char>& in, std::span<char>& out) override {
    const int code = run(stream_, in, out, [&] { return BZ2_bzDecompress(&stream_); });
    return state_of(code == BZ_STREAM_END, code == BZ_OK);
  }

 private:
  bz_stream stream_{};
};

class Xz final : public Decoder {
 public:
  Xz() {
    constexpr std::uint64_t kMaxMemory = std::uint64_t{2} << 30U;
    if (lzma_stream_decoder(&stream_, kMaxMemory, 0) != LZMA_OK) throw std::bad_alloc();
  }
  ~Xz() override { lzma_end(&stream_); }
  State decode(std::span<char>& in, std::span<char>& out) override {
    const lzma_ret code = run(stream_, in, out, [&] { return lzma_code(&stream_, LZMA_RUN); });
    return state_of(code == LZMA_STREAM_END, code == LZMA_OK || code == LZMA_BUF_ERROR);
  }

 private:
  lzma_stream stream_{};
};

class Zstd final : public Decoder {
 public:
  Zstd() : stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
    constexpr int kLongestWindow = 31;  // as `zstd --long=31` writes
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax, kLongestWindow);
  }
  ~Zstd() override { ZSTD_freeDStream(stream_); }
  State decode(std::span<char>& in, std::span<char>& out) override {
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const std::size_t code = ZSTD_decompressStream(stream_, &to, &from);
    in = in.subspan(from.pos);
    out = out.subspan(to.pos);
    return state_of(code == 0, ZSTD_isError(code) == 0);
  }

 private:
  ZSTD_DStream* stream_;
};

std::unique_ptr<Decoder> make_decoder(Compression compression) {
  if (compression == Compression::kGzip) return std::make_unique<Gzip>();
  if (compression == Compression::kBzip2) return std::make_unique<Bzip2>();
  if (compression == Compression::kXz) return std::make_unique<Xz>();
  return std::make_unique<Zstd>();
}

}  // namespace

void append_utf8(char32_t code, std::string& text) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  unsigned following = 1 + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
  text += static_cast<char>(0xff80U >> following | code >> (6 * following));
  while (following-- > 0) text += static_cast<char>(0x80U | (code >> (6 * following) & 0x3fU));
}

Compression compression_of(const InputFile& file) {
  const std::string head = file.head(6);
  if (head.starts_with("\x1f\x8b\x08")) return Compression::kGzip;
  if (head.starts_with("BZh")) return Compression::kBzip2;
  if (head == "\xfd\x37zXZ\0"sv) return Compression::kXz;
  // pzstd starts with a skippable frame.
  if (head.starts_with("\x28\xb5\x2f\xfd") || head.starts_with("\x50\x2a\x4d\x18")) return Compression::kZstd;
  return Compression::kNone;
}

std::string_view compression_name(Compression compression) {
  constexpr std::array kNames = {"none", "gzip", "bzip2", "xz", "zstd"};
  return kNames.at(static_cast<std::size_t>(compression));
}

InputStream::InputStream(const std::filesystem::path& path)
    : file_(path), compression_(compression_of(file_)) {}

InputStream::~InputStream() = default;

std::optional<std::uint64_t> InputStream::bytes_left() const {
  if (compression_ != Compression::kNone) return std::nullopt;
  return file_.size() - offset_;
}

std::size_t InputStream::read_stored(std::span<char> bytes) {
  const std::size_t count = std::min<std::uint64_t>(bytes.size(), file_.size() - offset_);
  file_.read(offset_, std::as_writable_bytes(bytes.first(count)));
  offset_ += count;
  return count;
}

bool InputStream::has_packed_bytes() {
  if (unused_.empty()) {
    packed_.resize(std::min<std::uint64_t>(kStreamPiece, file_.size()));
    unused_ = std::span(packed_).first(read_stored(packed_));
  }
  return !unused_.empty();
}

std::size_t InputStream::read(std::span<char> bytes) {
  if (compression_ == Compression::kNone) return read_stored(bytes);
  std::span<char> room = bytes;
  while (!room.empty()) {
    if (!decoder_) {
      // Tape archives and xz pad their streams with zeros.
      while (has_packed_bytes() && unused_.front() == '\0') unused_ = unused_.subspan(1);
      if (unused_.empty()) break;
      decoder_ = make_decoder(compression_);
    }
    const bool fed = has_packed_bytes();
    const std::size_t before = room.size();
    const Decoder::State state = decoder_->decode(unused_, room);
    const bool starved = state == Decoder::State::kGoing && !fed && room.size() == before;
    if (starved || state == Decoder::State::kDamaged) {
      throw InputError(path(),
                       "its " + std::string(compression_name(compression_)) + " data are " +
                           (starved ? "truncated" : "damaged") + " near byte " +
                           std::to_string(offset_ - unused_.size()),
                       "Copy or download the file again.");
    }
    if (state == Decoder::State::kEnded) decoder_.reset();
    count_work();
  }
  return bytes.size() - room.size();
}

std::string InputStream::read(std::size_t count) {
  // In pieces, so that a count from a damaged header allocates no more than the file holds.
  std::string bytes;
  if (const std::optional<std::uint64_t> left = bytes_left()) {
    count = std::min<std::uint64_t>(count, *left);
    bytes.reserve(count);
  }
  while (bytes.size() < count) {
    const std::size_t start = bytes.size(), wanted = std::min(count - start, kStreamPiece);
    bytes.resize(start + wanted);
    bytes.resize(start + read(std::span(bytes).subspan(start)));
    if (bytes.size() < start + wanted) break;
  }
  return bytes;
}

void TextStream::detect_encoding(std::string_view& piece) {
  encoding_ = Encoding::kBytes;
  if (piece.starts_with(kByteOrderMark)) {
    // A script that does not know of the mark keeps it, and the next editor adds another.
    while (piece.starts_with(kByteOrderMark)) piece.remove_prefix(kByteOrderMark.size());
  } else if (piece.starts_with("\xff\xfe") || piece.starts_with("\xfe\xff")) {
    encoding_ = piece[0] == '\xff' ? Encoding::kUtf16Little : Encoding::kUtf16Big;
    piece.remove_prefix(2);
  }
}

void TextStream::append_utf16(std::string_view piece, std::string& text) {
  const std::size_t high = encoding_ == Encoding::kUtf16Little ? 1 : 0;
  for (std::size_t i = 0; i + 1 < piece.size(); i += 2) {
    const char32_t unit =
        static_cast<unsigned char>(piece[i + high]) * 256U + static_cast<unsigned char>(piece[i + 1 - high]);
    if ((unit & 0xfc00U) == 0xd800U) {
      high_surrogate_ = unit & 0x3ffU;
    } else if ((unit & 0xfc00U) == 0xdc00U) {
      append_utf8(0x10000U + (high_surrogate_ << 10U) + (unit & 0x3ffU), text);
    } else {
      append_utf8(unit, text);
    }
  }
}

bool TextStream::read_more(std::string& text) {
  piece_.resize(std::min<std::uint64_t>(kStreamPiece, stream_.bytes_left().value_or(kStreamPiece)));
  std::string_view piece(piece_.data(), stream_.read(piece_));
  if (piece.empty()) return false;
  if (encoding_ == Encoding::kUnknown) detect_encoding(piece);
  const std::size_t start = text.size();
  if (encoding_ == Encoding::kBytes) {
    text += piece;
  } else {
    append_utf16(piece, text);
  }
  if (text.find('\0', start) != std::string::npos) {
    throw InputError(stream_.path(), "holds NUL bytes, so it is damaged or no text file",
                     "Check that this is the file you meant; if so, copy it again or save it as UTF-8.");
  }
  return true;
}

std::string read_text(const std::filesystem::path& path, std::size_t max_bytes) {
  TextStream stream(path);
  std::string text;
  while (stream.read_more(text)) {
    if (text.size() > max_bytes) {
      throw InputError(path,
                       "is longer than the " + std::to_string(max_bytes >> 20U) + " MB allowed for its kind",
                       "Check that this is the file you meant.");
    }
  }
  // Files joined with cat keep their byte-order marks, and Windows' copy ends them with Ctrl-Z.
  if (text.ends_with('\x1a')) text.pop_back();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (std::string_view(text).substr(i).starts_with(kByteOrderMark)) {
      i += kByteOrderMark.size() - 1;
    } else if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
  return text;
}

}  // namespace frazil
