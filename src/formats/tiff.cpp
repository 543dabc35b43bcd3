#include "formats/tiff.hpp"

#include <tiffio.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <exception>
#include <memory>

#include "core/error.hpp"
#include "formats/lzw.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCopyAgain = "Copy the file again from where it was recorded.";

/// A libtiff handle, for one thread. It reads through InputFile and keeps its messages instead of printing.
class TiffHandle {
 public:
  TiffHandle(const InputFile& file, const char* mode) : file_(&file) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    constexpr tmsize_t kMaxAllocation = tmsize_t{1} << 31U;
    // What a directory needs follows the file's length; the rest is for a codec's tables and rows.
    constexpr tmsize_t kForCodecs = tmsize_t{64} << 20U;
    TIFFOpenOptionsSetMaxSingleMemAlloc(
        options.get(), std::min(kMaxAllocation, kForCodecs + 8 * static_cast<tmsize_t>(file.size())));
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_.reset(TIFFClientOpenExt(
        "file", mode, this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{-1}; }, seek,
        [](thandle_t) { return 0; }, [](thandle_t handle) -> toff_t { return self(handle).file_->size(); },
        nullptr, nullptr, options.get()));
    if (!tiff_) fail("is truncated or damaged in its first directory");
  }
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle() = default;

  TIFF* get() const { return tiff_.get(); }

  [[noreturn]] void fail(const std::string& cause) const {
    if (read_error_) std::rethrow_exception(read_error_);
    const std::string detail = message_[0] == '\0' ? "" : " (" + std::string(message_.data()) + ")";
    throw InputError(file_->path(), cause + detail, kCopyAgain);
  }

 private:
  static TiffHandle& self(void* handle) { return *static_cast<TiffHandle*>(handle); }

  [[gnu::format(printf, 4, 0)]] static int keep_message(TIFF* /*tiff*/, void* handle, const char* /*module*/,
                                                        const char* format, va_list arguments) {
    std::vsnprintf(self(handle).message_.data(), self(handle).message_.size(), format, arguments);
    return 1;
  }

  // An exception must not pass through libtiff.
  static tmsize_t read(thandle_t handle, void* bytes, tmsize_t wanted) {
    TiffHandle& it = self(handle);
    const std::uint64_t left = it.file_->size() - std::min(it.position_, it.file_->size());
    const std::size_t count = std::min(left, static_cast<std::uint64_t>(wanted));
    try {
      it.file_->read(it.position_, {static_cast<std::byte*>(bytes), count});
    } catch (const Error&) {
      it.read_error_ = std::current_exception();
      return -1;
    }
    it.position_ += count;
    return static_cast<tmsize_t>(count);
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    TiffHandle& it = self(handle);
    if (whence == SEEK_CUR) offset += it.position_;
    if (whence == SEEK_END) offset += it.file_->size();
    return it.position_ = offset;
  }

  const InputFile* file_;
  std::uint64_t position_ = 0;
  std::array<char, 200> message_{};
  std::exception_ptr read_error_;
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

bool is_deflate(int compression) {
  return compression == COMPRESSION_DEFLATE || compression == COMPRESSION_ADOBE_DEFLATE;
}

template <class T>
T field(TIFF* tiff, std::uint32_t tag, T absent) {
  TIFFGetField(tiff, tag, &absent);
  return absent;
}

double pixel_size_of(TIFF* tiff) {
  constexpr double kCentimetre = 1e8, kInch = 2.54e8, kFinest = 0.05, kCoarsest = 200;  // Å
  const auto unit = field<std::uint16_t>(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
  const double size =
      (unit == RESUNIT_CENTIMETER ? kCentimetre : kInch) / field(tiff, TIFFTAG_XRESOLUTION, 1.0F);
  return unit != RESUNIT_NONE && size >= kFinest && size <= kCoarsest ? size : 0;
}

/// libtiff gives the value of a tag that it does not know as a counted array.
void read_private_tags(TIFF* tiff, TiffPage& page) {
  constexpr std::uint32_t kFirstPrivate = 65000;
  for (int i = 0; i < TIFFGetTagListCount(tiff); ++i) {
    const std::uint32_t tag = TIFFGetTagListEntry(tiff, i);
    const TIFFField* about = tag >= kFirstPrivate ? TIFFFindField(tiff, tag, TIFF_ANY) : nullptr;
    if (about == nullptr || TIFFFieldIsAnonymous(about) == 0) continue;
    std::uint32_t count = 0;
    const void* values = nullptr;
    if (TIFFGetField(tiff, tag, &count, &values) == 0 || count == 0 || values == nullptr) continue;
    const TIFFDataType type = TIFFFieldDataType(about);
    const int key = static_cast<int>(tag);
    if (type == TIFF_SHORT) page.numbers[key] = *static_cast<const std::uint16_t*>(values);
    if (type == TIFF_LONG) page.numbers[key] = *static_cast<const std::int32_t*>(values);
    if (type == TIFF_ASCII || type == TIFF_UNDEFINED || type == TIFF_BYTE) {
      const std::string_view text(static_cast<const char*>(values), count);
      page.texts[key] = text.substr(0, text.find('\0'));
    }
  }
}

void read_strips(const TiffHandle& handle, const InputFile& file, std::size_t index, TiffPage& page) {
  TIFF* tiff = handle.get();
  const std::string name = "image " + std::to_string(index + 1);
  std::uint64_t total = 0;
  for (std::uint32_t i = 0; i < TIFFNumberOfStrips(tiff); ++i) {
    const TiffPage::Strip strip{TIFFGetStrileOffset(tiff, i), TIFFGetStrileByteCount(tiff, i)};
    if (strip.offset == 0 || strip.bytes == 0)
      handle.fail("is truncated or damaged: " + name + " lacks data");
    total += strip.bytes;
    if (strip.bytes > file.size() || strip.offset > file.size() - strip.bytes || total > file.size()) {
      throw InputError(file.path(),
                       "is truncated: " + name + " runs past the end, at byte " + std::to_string(file.size()),
                       kCopyAgain);
    }
    page.strips.push_back(strip);
  }
}

/// Keeps a damaged size from being allocated. A code of LZW stands for 4,096 bytes at most.
void check_strips_can_fill(const InputFile& file, std::size_t index, const TiffPage& page) {
  constexpr std::uint64_t kMostLzw = 4096 * 8 / 9, kMostDeflate = 1032;
  constexpr std::uint64_t kMostOther = 1U << 15U;  // zstd's, which packs a blank image tightest
  std::uint64_t most = 0;
  for (const TiffPage::Strip& strip : page.strips) most += strip.bytes;
  if (page.compression == COMPRESSION_LZW) {
    most *= kMostLzw;
  } else if (is_deflate(page.compression)) {
    most *= kMostDeflate;
  } else if (page.compression != COMPRESSION_NONE) {
    if (TIFFIsCODECConfigured(static_cast<std::uint16_t>(page.compression)) == 0) return;
    most *= kMostOther;
  }
  if (page.is_tiled || most >= page.shape.size() * page.bits / 8) return;
  throw InputError(file.path(),
                   "is damaged: image " + std::to_string(index + 1) + " has too little data for its " +
                       std::to_string(page.shape.nx) + " × " + std::to_string(page.shape.ny) + " pixels",
                   kCopyAgain);
}

/// libtiff takes a directory for the last if the file ends within its link to the next.
bool has_whole_link(TIFF* tiff, const InputFile& file) {
  const bool is_big = TIFFIsBigTIFF(tiff) != 0;
  const std::uint64_t start = TIFFCurrentDirOffset(tiff), count_bytes = is_big ? 8 : 2,
                      entry_bytes = is_big ? 20 : 12, link_bytes = is_big ? 8 : 4;
  std::uint64_t count = 0;
  const std::span stored = std::as_writable_bytes(std::span(&count, 1)).first(count_bytes);
  file.read(start, stored);
  if (TIFFIsByteSwapped(tiff) != 0) std::ranges::reverse(stored);
  return start + count_bytes + count * entry_bytes + link_bytes <= file.size();
}

/// libtiff stops inflating once it has a strip's worth, and so misses most damage. `pixels` is what it gave.
bool deflate_checksum_holds(const InputFile& file, TiffPage::Strip strip, std::span<const std::byte> pixels,
                            std::size_t full_size) {
  std::uint32_t stored = 0;
  if (strip.bytes < sizeof(stored)) return false;
  file.read(strip.offset + strip.bytes - sizeof(stored), std::as_writable_bytes(std::span(&stored, 1)));
  if (adler32_z(1, reinterpret_cast<const Bytef*>(pixels.data()), pixels.size()) == __builtin_bswap32(stored))
    return true;
  // The strip may be padded, or its pixels predicted or reordered. zlib is slower, but checks the stream
  // itself.
  std::vector<Bytef> packed(strip.bytes), unpacked(full_size);
  file.read(strip.offset, std::as_writable_bytes(std::span(packed)));
  uLongf size = unpacked.size();
  return uncompress(unpacked.data(), &size, packed.data(), packed.size()) == Z_OK;
}

TiffPage read_page(const TiffHandle& handle, const InputFile& file, std::size_t index) {
  TIFF* tiff = handle.get();
  const auto nx = field<std::uint32_t>(tiff, TIFFTAG_IMAGEWIDTH, 0),
             ny = field<std::uint32_t>(tiff, TIFFTAG_IMAGELENGTH, 0);
  check_image_sides(file.path(), nx, ny);
  TiffPage page;
  page.shape = {static_cast<int>(nx), static_cast<int>(ny), 1};
  page.compression = field<std::uint16_t>(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  // Under a codec that has no predictor, the tag is an unknown one, and fetching it takes other arguments.
  if (const TIFFField* about = TIFFFindField(tiff, TIFFTAG_PREDICTOR, TIFF_ANY);
      about != nullptr && TIFFFieldPassCount(about) == 0) {
    page.predictor = field<std::uint16_t>(tiff, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  }
  page.bits = field<std::uint16_t>(tiff, TIFFTAG_BITSPERSAMPLE, 1);
  page.sample_format = field<std::uint16_t>(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  page.samples_per_pixel = field<std::uint16_t>(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  page.rows_per_strip = static_cast<int>(std::clamp(field(tiff, TIFFTAG_ROWSPERSTRIP, ny), 1U, ny));
  page.is_tiled = TIFFIsTiled(tiff) != 0;
  page.is_reduced = (field<std::uint32_t>(tiff, TIFFTAG_SUBFILETYPE, 0) & FILETYPE_REDUCEDIMAGE) != 0;
  page.is_reordered = (TIFFIsByteSwapped(tiff) != 0 && page.bits > 8) ||
                      field<std::uint16_t>(tiff, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) != FILLORDER_MSB2LSB;
  page.pixel_size = pixel_size_of(tiff);
  page.description = field<const char*>(tiff, TIFFTAG_IMAGEDESCRIPTION, "");
  page.offset = TIFFCurrentDirOffset(tiff);
  if (!page.is_tiled) read_strips(handle, file, index, page);
  check_strips_can_fill(file, index, page);
  read_private_tags(tiff, page);
  return page;
}

/// About the least room that its lists and texts take in a file.
std::uint64_t directory_bytes(const TiffPage& page) {
  std::uint64_t bytes = page.description.size() + page.strips.size() + page.numbers.size();
  for (const auto& entry : page.texts) bytes += 1 + entry.second.size();
  return bytes;
}

int rows_in_strip(const TiffPage& page, std::size_t strip) {
  return std::min(page.rows_per_strip, page.shape.ny - static_cast<int>(strip) * page.rows_per_strip);
}

void visit_strip(const TiffPage& page, std::size_t strip, std::span<const std::byte> bytes,
                 const TiffFile::RowVisitor& visit) {
  const int rows = rows_in_strip(page, strip);
  const std::size_t stride = bytes.size() / rows;
  for (int row = 0; row < rows; ++row)
    visit(static_cast<int>(strip) * page.rows_per_strip + row, bytes.subspan(row * stride, stride));
}

}  // namespace

void check_image_sides(const fs::path& path, std::uint64_t nx, std::uint64_t ny) {
  if (std::min(nx, ny) >= 1 && std::max(nx, ny) <= kMaxImageSide) return;
  throw InputError(path,
                   "gives an image of " + std::to_string(nx) + " × " + std::to_string(ny) +
                       " pixels, where a side may have 1 to " + std::to_string(kMaxImageSide),
                   "Check that this is the file you meant; if so, copy it again.");
}

TiffFile::TiffFile(const fs::path& path) : file_(path) {
  constexpr std::size_t kMaxPages = 100'000;
  const TiffHandle handle(file_, "rmc");  // never mapped, and with the strips as they are stored
  // Directories may share a text or a list, but each page holds its own copy.
  constexpr std::uint64_t kMostShared = std::uint64_t{16} << 20U;
  for (std::uint64_t held = 0;;) {
    pages_.push_back(read_page(handle, file_, pages_.size()));
    held += directory_bytes(pages_.back());
    if (held > file_.size() + kMostShared)
      throw InputError(path, "is damaged: its directories list far more than it holds", kCopyAgain);
    if (!has_whole_link(handle.get(), file_))
      throw InputError(path, "is truncated after image " + std::to_string(pages_.size()), kCopyAgain);
    if (TIFFLastDirectory(handle.get()) != 0) return;
    if (pages_.size() == kMaxPages) {
      throw InputError(path, "has more than " + std::to_string(kMaxPages) + " images",
                       "Check that this is the file you meant.");
    }
    if (TIFFReadDirectory(handle.get()) == 0)
      handle.fail("is truncated or damaged after image " + std::to_string(pages_.size()));
  }
}

PixelType TiffFile::pixel_type(std::size_t page) const {
  const TiffPage& it = pages_.at(page);
  const auto refusal = [&](const std::string& cause) {
    return InputError(path(), cause,
                      "Save it in strips of 4-, 8- or 16-bit or float grey pixels, with LZW or Deflate.");
  };
  if (it.samples_per_pixel != 1) throw refusal("holds colour pixels");
  if (it.is_tiled) throw refusal("is stored in tiles");
  if (TIFFIsCODECConfigured(static_cast<std::uint16_t>(it.compression)) == 0)
    throw refusal("has the compression " + tiff_compression_name(it.compression));
  const bool is_float = it.sample_format == SAMPLEFORMAT_IEEEFP,
             is_signed = it.sample_format == SAMPLEFORMAT_INT;
  if (it.bits == 4 && !is_float && !is_signed) return PixelType::kUint4;
  if (it.bits == 8 && !is_float) return is_signed ? PixelType::kInt8 : PixelType::kUint8;
  if (it.bits == 16 && !is_float) return is_signed ? PixelType::kInt16 : PixelType::kUint16;
  if (it.bits == 16) return PixelType::kFloat16;
  if (it.bits == 32 && is_float) return PixelType::kFloat32;
  throw refusal("holds " + std::to_string(it.bits) + (is_float ? "-bit floats" : "-bit integers"));
}

void TiffFile::read_packed(std::size_t page, std::size_t padding, std::vector<std::byte>& bytes) const {
  const std::vector<TiffPage::Strip>& strips = pages_.at(page).strips;
  std::size_t total = 0;
  for (const TiffPage::Strip& strip : strips) total += strip.bytes;
  check_fits_memory(path(), total);
  bytes.resize(total + padding);
  std::ranges::fill(std::span(bytes).last(padding), std::byte{0});
  // Strips that follow each other are read at once: a frame can have thousands.
  for (std::size_t i = 0, done = 0; i < strips.size();) {
    TiffPage::Strip run = strips[i];
    for (++i; i < strips.size() && strips[i].offset == run.offset + run.bytes; ++i)
      run.bytes += strips[i].bytes;
    file_.read(run.offset, std::span(bytes).subspan(done, run.bytes));
    done += run.bytes;
  }
}

bool TiffFile::visit_lzw_rows(std::size_t page, const RowVisitor& visit) const {
  const TiffPage& it = pages_[page];
  if (it.compression != COMPRESSION_LZW || it.predictor != PREDICTOR_NONE || it.is_reordered) return false;
  const std::size_t stride = row_bytes(pixel_type(page), it.shape.nx);
  thread_local std::vector<std::byte> packed;
  thread_local LzwDecoder decoder;
  read_packed(page, LzwDecoder::kPadding, packed);
  for (std::size_t strip = 0, start = 0; strip < it.strips.size(); start += it.strips[strip++].bytes) {
    const std::span bytes = decoder.decode(std::span(packed).subspan(start, it.strips[strip].bytes),
                                           rows_in_strip(it, strip) * stride);
    if (bytes.empty()) return false;
    visit_strip(it, strip, bytes, visit);
  }
  return true;
}

void TiffFile::visit_rows(std::size_t page, const RowVisitor& visit) const {
  const TiffPage& it = pages_.at(page);
  const std::size_t stride = row_bytes(pixel_type(page), it.shape.nx);
  if (visit_lzw_rows(page, visit)) return;
  const TiffHandle handle(file_, "rmch");  // h: without reading the first directory
  const std::string damaged = "is damaged in image " + std::to_string(page + 1);
  if (TIFFSetSubDirectory(handle.get(), it.offset) == 0) handle.fail(damaged);
  Buffer<std::byte> buffer(it.rows_per_strip * stride);
  for (std::uint32_t strip = 0; strip < it.strips.size(); ++strip) {
    const std::span bytes(buffer.data(), rows_in_strip(it, strip) * stride);
    const auto count = static_cast<tmsize_t>(bytes.size());
    if (TIFFReadEncodedStrip(handle.get(), strip, bytes.data(), count) != count) handle.fail(damaged);
    if (is_deflate(it.compression) && !deflate_checksum_holds(file_, it.strips[strip], bytes, buffer.size()))
      handle.fail(damaged);
    visit_strip(it, strip, bytes, visit);
  }
}

Volume TiffFile::read_image(std::size_t page) const {
  const PixelType type = pixel_type(page);
  const Shape shape = pages_[page].shape;
  check_fits_memory(path(), shape.size() * sizeof(float));
  Volume image(shape, 0);
  std::vector<std::uint8_t> nibbles(shape.nx);
  visit_rows(page, [&](int y, std::span<const std::byte> stored) {
    const std::span row(image.row(y), nibbles.size());
    if (type == PixelType::kUint4) {
      unpack_nibbles(stored, true, nibbles);
      std::ranges::copy(nibbles, row.begin());
    } else {
      decode_pixels(type, stored, row.size(), row);
    }
  });
  return image;
}

std::string tiff_compression_name(int compression) {
  if (compression == COMPRESSION_NONE) return "none";
  if (compression == COMPRESSION_LZW) return "lzw";
  if (is_deflate(compression)) return "deflate";
  return std::to_string(compression);
}

void unpack_nibbles(std::span<const std::byte> stored, bool high_first, std::span<std::uint8_t> pixels) {
  require(stored.size() == (pixels.size() + 1) / 2, "one row");
  const unsigned first = high_first ? 4 : 0, second = 4 - first;
  for (std::size_t i = 0; i < pixels.size() / 2; ++i) {
    const auto pair = std::to_integer<unsigned>(stored[i]);
    pixels[2 * i] = pair >> first & 15U;
    pixels[2 * i + 1] = pair >> second & 15U;
  }
  if (pixels.size() % 2 != 0) pixels.back() = std::to_integer<unsigned>(stored.back()) >> first & 15U;
}

}  // namespace frazil
