#include "formats/movie.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "core/error.hpp"
#include "formats/eer.hpp"
#include "formats/file_kind.hpp"
#include "formats/mrc_header.hpp"
#include "formats/tiff.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// A movie whose frames are stored as rows of pixels.
class RasterMovie : public FrameSource {
 public:
  Shape shape() const override { return shape_; }

  int pixel_bytes() const override {
    if (type_ == PixelType::kUint4 || type_ == PixelType::kUint8) return 1;
    return type_ == PixelType::kUint16 ? 2 : 4;
  }

  Frame read(int index) const override {
    require(index >= 0 && index < shape_.nz, "a frame of the movie");
    if (pixel_bytes() == 1) return read_as<std::uint8_t>(index);
    if (pixel_bytes() == 2) return read_as<std::uint16_t>(index);
    return read_as<float>(index);
  }

  /// Counting cameras' bytes are often marked as signed. Unless they use the sign, they can stay bytes.
  void settle_sign() {
    if (type_ != PixelType::kInt8) return;
    type_ = PixelType::kUint8;
    constexpr std::size_t kStrayShare = 1000;  // a hot pixel may count past 127
    const Array<std::uint8_t> first = read_as<std::uint8_t>(0);
    const auto negative = std::ranges::count_if(first, [](std::uint8_t value) { return value > 127; });
    if (static_cast<std::size_t>(negative) > first.size() / kStrayShare) type_ = PixelType::kInt8;
  }

 protected:
  /// Passes each row of a frame, with its index in MRC order.
  virtual void visit_rows(int index, const TiffFile::RowVisitor& visit) const = 0;

  void set_layout(Shape shape, PixelType type, bool high_nibble_first) {
    shape_ = shape;
    type_ = type;
    high_nibble_first_ = high_nibble_first;
  }

 private:
  template <class T>
  Array<T> read_as(int index) const {
    Array<T> frame({shape_.nx, shape_.ny, 1});
    visit_rows(index, [&](int y, std::span<const std::byte> stored) {
      convert(stored, std::span(frame.row(y), static_cast<std::size_t>(shape_.nx)));
    });
    return frame;
  }

  void convert(std::span<const std::byte> stored, std::span<std::uint8_t> row) const {
    if (type_ == PixelType::kUint4) {
      unpack_nibbles(stored, high_nibble_first_, row);
    } else {
      std::memcpy(row.data(), stored.data(), row.size());
    }
  }

  static void convert(std::span<const std::byte> stored, std::span<std::uint16_t> row) {
    std::memcpy(row.data(), stored.data(), row.size_bytes());
  }

  void convert(std::span<const std::byte> stored, std::span<float> row) const {
    decode_pixels(type_, stored, row.size(), row);
  }

  Shape shape_;
  PixelType type_ = PixelType::kFloat32;
  bool high_nibble_first_ = false;
};

class MrcMovie final : public RasterMovie {
 public:
  explicit MrcMovie(const fs::path& path) : file_(path), header_(MrcReader(path, unpacked_).header()) {
    set_layout(header_.stored, header_.type, false);
  }

 private:
  void visit_rows(int index, const TiffFile::RowVisitor& visit) const override {
    constexpr std::size_t kHeaderBytes = 1024, kFramePiece = std::size_t{1} << 18U;
    const std::size_t height = shape().ny, stride = row_bytes(header_.type, shape().nx),
                      step = std::max<std::size_t>(kFramePiece / stride, 1);
    const std::uint64_t start = kHeaderBytes + header_.extended_bytes + index * height * stride;
    std::vector<std::byte> buffer(step * stride);
    for (std::size_t y = 0; y < height; y += step) {
      const std::span piece(buffer.data(), std::min(step, height - y) * stride);
      if (header_.compression == Compression::kNone) {
        file_.read(start + y * stride, piece);
      } else {
        unpacked_->read(start + y * stride, piece);
      }
      if (header_.big_endian) swap_bytes(header_.type, piece);
      for (std::size_t row = 0; row < piece.size() / stride; ++row)
        visit(static_cast<int>(y + row), piece.subspan(row * stride, stride));
    }
  }

  InputFile file_;
  std::shared_ptr<ScratchFile> unpacked_ = std::make_shared<ScratchFile>();
  MrcHeader header_;
};

/// SerialEM packs two pixels into each byte of an image of half the width. Where it does not say so, the size
/// of a K2's or K3's super-resolution frame gives it away.
bool packs_nibbles(const TiffPage& page) {
  constexpr std::array<std::pair<int, int>, 4> kPackedSizes = {
      {{5760, 8184}, {4092, 11520}, {3710, 7676}, {3838, 7420}}};
  const std::pair<int, int> size = std::minmax(page.shape.nx, page.shape.ny);
  return page.bits == 8 && (std::ranges::count(kPackedSizes, size) != 0 ||
                            page.description.find("4 bits packed") != std::string::npos);
}

class TiffMovie final : public RasterMovie {
 public:
  explicit TiffMovie(TiffFile file) : file_(std::move(file)) {
    const std::vector<TiffPage>& pages = file_.pages();
    const PixelType type = file_.pixel_type(0);
    for (std::size_t page = 0; page < pages.size(); ++page) {
      if (page > 0 && pages[page].is_reduced) continue;
      frames_.push_back(page);
      if (pages[page].shape == pages[0].shape && file_.pixel_type(page) == type) continue;
      throw InputError(
          file_.path(),
          "its frame " + std::to_string(frames_.size()) + " differs from the first in size or type",
          "Check that this is a movie; if so, copy it again.");
    }
    const bool is_packed = packs_nibbles(pages[0]);
    set_layout({pages[0].shape.nx * (is_packed ? 2 : 1), pages[0].shape.ny, static_cast<int>(frames_.size())},
               is_packed ? PixelType::kUint4 : type, !is_packed);
  }

 private:
  // RELION, IMOD and MotionCor2 all reverse the rows, whatever the orientation tag says.
  void visit_rows(int index, const TiffFile::RowVisitor& visit) const override {
    const int last = shape().ny - 1;
    file_.visit_rows(frames_[index], [&](int y, std::span<const std::byte> row) { visit(last - y, row); });
  }

  TiffFile file_;
  std::vector<std::size_t> frames_;  // their pages
};

/// One frame's electrons touch most of an image's cache lines, so several frames' are counted band by band.
/// They come in the order of their physical pixels, which a band's edge need only roughly respect.
template <class T>
void count_electrons(std::span<std::span<const Electron>> lists, Array<T>& image) {
  constexpr std::size_t kBand = std::size_t{1} << 17U;  // pixels
  T* const pixels = image.data();
  for (std::size_t end = kBand; end < image.size() + kBand; end += kBand) {
    for (std::span<const Electron>& list : lists) {
      auto next = list.begin();
      for (const auto last = list.end(); next != last && next->pixel < end; ++next) ++pixels[next->pixel];
      list = {next, list.end()};
    }
  }
}

class EerMovie final : public FrameSource {
 public:
  EerMovie(EerFile file, EerRendering rendering) : file_(std::move(file)), rendering_(rendering) {
    const auto [grouping, upsampling] = rendering;
    require(grouping >= 1 && (upsampling == 1 || upsampling == 2 || upsampling == 4), "a possible rendering");
    const int most = std::min<int>(file_.shape().nz, std::numeric_limits<std::uint16_t>::max());
    if (grouping > most) {
      throw InputError(file_.path(),
                       "has " + std::to_string(file_.shape().nz) + " frames, which make no groups of " +
                           std::to_string(grouping),
                       "Group fewer frames.");
    }
    if (upsampling > file_.max_upsampling()) {
      throw InputError(
          file_.path(),
          "places electrons too coarsely to be upsampled " + std::to_string(upsampling) + " times",
          "Upsample by " + std::to_string(file_.max_upsampling()) + " at most.");
    }
  }

  Shape shape() const override {
    const auto [nx, ny, frames] = file_.shape();
    return {nx * rendering_.upsampling, ny * rendering_.upsampling, frames / rendering_.grouping};
  }

  // A pixel counts one electron at most in each stored frame.
  int pixel_bytes() const override {
    return rendering_.grouping <= std::numeric_limits<std::uint8_t>::max() ? 1 : 2;
  }

  Frame read(int index) const override {
    require(index >= 0 && index < shape().nz, "a frame of the movie");
    if (pixel_bytes() == 1) return render<std::uint8_t>(index);
    return render<std::uint16_t>(index);
  }

 private:
  template <class T>
  Array<T> render(int index) const {
    Array<T> frame({shape().nx, shape().ny, 1});
    constexpr int kTogether = 8;
    thread_local std::array<std::vector<Electron>, kTogether> buffers;
    std::vector<std::span<const Electron>> lists;
    for (int i = 0; i < rendering_.grouping; ++i) {
      lists.push_back(file_.read_electrons(index * rendering_.grouping + i, rendering_.upsampling,
                                           buffers[lists.size()]));
      if (lists.size() < kTogether && i + 1 < rendering_.grouping) continue;
      count_electrons(lists, frame);
      lists.clear();
    }
    return frame;
  }

  EerFile file_;
  EerRendering rendering_;
};

/// Otherwise it is taken for MRC, whose reader can tell what is wrong with it.
bool is_tiff_movie(const fs::path& path) {
  const InputFile file(path);
  if (file.size() == 0) throw InputError(path, "is empty", "Copy the file again from where it was recorded.");
  const FileKind kind = identify_file(path);
  if (kind == FileKind::kMrc || kind == FileKind::kUnknown) return false;
  if (kind != FileKind::kTiff && kind != FileKind::kEer) {
    throw InputError(path, "is " + std::string(file_kind_phrase(kind)) + ", not a movie",
                     "Give TIFF, EER or MRC files.");
  }
  if (const Compression outer = compression_of(file); outer != Compression::kNone)
    throw InputError(path, "is a TIFF file packed with " + std::string(compression_name(outer)),
                     "Unpack it.");
  return true;
}

}  // namespace

MovieInfo describe_movie(const fs::path& path) {
  if (!is_tiff_movie(path)) {
    const MrcHeader header = read_mrc_header(path);
    check_image_sides(path, header.stored.nx, header.stored.ny);
    return {.shape = header.stored, .pixel_size = header.pixel_size()};
  }
  TiffFile file(path);
  if (!holds_eer_frames(file)) {
    const double pixel_size = file.pages().front().pixel_size;
    return {.shape = TiffMovie(std::move(file)).shape(), .pixel_size = pixel_size};
  }
  const EerFile eer(std::move(file));
  return {.shape = eer.shape(),
          .is_eer = true,
          .pixel_size = eer.pixel_size(),
          .dose = eer.total_dose(),
          .max_upsampling = eer.max_upsampling()};
}

std::unique_ptr<FrameSource> open_movie(const fs::path& path, EerRendering rendering) {
  std::unique_ptr<RasterMovie> movie;
  if (is_tiff_movie(path)) {
    TiffFile file(path);
    if (holds_eer_frames(file)) return std::make_unique<EerMovie>(EerFile(std::move(file)), rendering);
    movie = std::make_unique<TiffMovie>(std::move(file));
  } else {
    movie = std::make_unique<MrcMovie>(path);
  }
  check_image_sides(path, movie->shape().nx, movie->shape().ny);
  movie->settle_sign();
  return movie;
}

}  // namespace frazil
