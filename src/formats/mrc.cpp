#include "formats/mrc.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/mrc_header.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// The header as MRC2014 lays it out, with IMOD's two words.
struct RawHeader {
  std::array<std::int32_t, 3> size;
  std::int32_t mode;
  std::array<std::int32_t, 3> start, samples;
  std::array<float, 3> cell, cell_angles;
  std::array<std::int32_t, 3> axes;
  float min, max, mean;
  std::int32_t space_group, extended_bytes;
  std::array<char, 12> extra_before;
  std::int32_t version;
  std::array<char, 40> extra_between;
  std::int32_t imod_stamp;
  std::uint32_t imod_flags;
  std::array<char, 36> extra_after;
  std::array<float, 3> origin;
  std::array<char, 4> map_word, machine_stamp;
  float deviation;
  std::int32_t label_count;
  std::array<char, 800> labels;
};
constexpr std::size_t kHeaderBytes = 1024;
static_assert(sizeof(RawHeader) == kHeaderBytes && offsetof(RawHeader, origin) == 196);

constexpr std::int32_t kImodStamp = 1146047817;
constexpr std::uint32_t kImodSignedBytes = 1, kImodStandardOrigin = 4;
constexpr std::size_t kPieceBytes = std::size_t{1} << 18U;
constexpr const char* kCopyAgain = "Copy the file again, or check that it is an MRC file.";

RawHeader swapped(RawHeader raw) {
  swap_bytes(PixelType::kFloat32, std::as_writable_bytes(std::span(&raw, 1)));
  return raw;
}

std::optional<PixelType> pixel_type(const RawHeader& raw) {
  switch (raw.mode) {
    case 0: {
      const bool is_signed =
          raw.imod_stamp == kImodStamp ? (raw.imod_flags & kImodSignedBytes) != 0 : !(raw.max > 127);
      return is_signed ? PixelType::kInt8 : PixelType::kUint8;
    }
    case 1:
      return PixelType::kInt16;
    case 2:
      return PixelType::kFloat32;
    case 6:
      return PixelType::kUint16;
    case 12:
      return PixelType::kFloat16;
    case 101:
      return PixelType::kUint4;
    default:
      return std::nullopt;
  }
}

bool is_complex_or_colour(const RawHeader& raw) {
  return raw.mode == 3 || raw.mode == 4 || raw.mode == 16;
}

bool has_sizes(const RawHeader& raw) {
  return raw.size[0] > 0 && raw.size[1] > 0 && raw.size[2] >= 0 && raw.extended_bytes >= 0;
}

// A double cannot overflow, and is exact for any file that can exist.
double implied_bytes(const RawHeader& raw, PixelType type) {
  const auto row = static_cast<double>(row_bytes(type, static_cast<std::size_t>(raw.size[0])));
  return static_cast<double>(kHeaderBytes) + raw.extended_bytes + row * raw.size[1] * raw.size[2];
}

// Stamps are often zero or wrong, so they only settle what the sizes leave open.
bool is_big_endian(const RawHeader& raw, std::uint64_t file_bytes) {
  const auto merit = [&](const RawHeader& reading) {
    const std::optional<PixelType> type = pixel_type(reading);
    if (!type) return is_complex_or_colour(reading) ? 1 : 0;
    if (!has_sizes(reading)) return 1;
    return implied_bytes(reading, *type) <= static_cast<double>(file_bytes) ? 3 : 2;
  };
  const int little = merit(raw), big = merit(swapped(raw));
  return little == big ? raw.machine_stamp[0] == 0x11 : big > little;
}

std::string size_text(const RawHeader& raw) {
  return std::to_string(raw.size[0]) + " × " + std::to_string(raw.size[1]) + " × " +
         std::to_string(raw.size[2]);
}

PixelType checked_type(const fs::path& path, const RawHeader& raw, std::uint64_t file_bytes) {
  const std::string mode = "mode " + std::to_string(raw.mode);
  if (is_complex_or_colour(raw)) {
    throw InputError(path,
                     "holds " + std::string(raw.mode == 16 ? "colour" : "complex") + " pixels (" + mode + ")",
                     "Give a real-space image in grey levels.");
  }
  const std::optional<PixelType> type = pixel_type(raw);
  if (!type) throw InputError(path, "has no MRC header: it would mean the unknown " + mode, kCopyAgain);
  if (!has_sizes(raw) || raw.size[2] == 0) {
    throw InputError(path,
                     "its header gives " + size_text(raw) + " pixels after " +
                         std::to_string(raw.extended_bytes) + " bytes of extended header",
                     kCopyAgain);
  }
  const double implied = implied_bytes(raw, *type);
  if (implied > static_cast<double>(file_bytes)) {
    const std::string bytes =
        implied < 0x1p53 ? std::to_string(std::llround(implied)) : format_number(implied);
    const std::string extended =
        raw.extended_bytes > 0 ? ", " + std::to_string(raw.extended_bytes) + " of extended header" : "";
    throw InputError(path,
                     "is truncated or its header is damaged: the header implies " + bytes + " bytes (" +
                         size_text(raw) + " " + std::string(pixel_type_name(*type)) + extended +
                         ") but the file has " + std::to_string(file_bytes),
                     "Copy the file again, or rerun the program that wrote it.");
  }
  return *type;
}

// Drops the digits that come only from the header's single precision: 3.54, not 3.53999996.
double tidy(double value) {
  if (value == 0 || !std::isfinite(value)) return 0;
  const double scale = std::pow(10.0, 6 - std::floor(std::log10(std::abs(value))));
  return std::round(value * scale) / scale;
}

MrcPlacement placement_of(const RawHeader& raw, const std::array<int, 3>& axes) {
  std::array<double, 3> voxel{}, origin{}, angles{};
  const bool negated = raw.imod_stamp == kImodStamp && (raw.imod_flags & kImodStandardOrigin) == 0;
  for (std::size_t i = 0; i < 3; ++i) {
    if (raw.samples[i] > 0 && raw.cell[i] > 0) voxel[i] = tidy(double{raw.cell[i]} / raw.samples[i]);
    origin[i] = tidy(negated ? -raw.origin[i] : raw.origin[i]);
    angles[i] = raw.cell_angles[i] > 0 && raw.cell_angles[i] < 180 ? tidy(raw.cell_angles[i]) : 90;
  }
  if (origin == std::array<double, 3>{}) {
    for (std::size_t i = 0; i < 3; ++i) origin[axes[i]] = raw.start[i] * voxel[axes[i]];
  }
  return {.origin = {origin[0], origin[1], origin[2]},
          .voxel_size = {voxel[0], voxel[1], voxel[2]},
          .cell_angles = {angles[0], angles[1], angles[2]}};
}

MrcHeader interpret(const fs::path& path, RawHeader raw, std::uint64_t file_bytes) {
  MrcHeader header;
  header.big_endian = is_big_endian(raw, file_bytes);
  if (header.big_endian) raw = swapped(raw);
  header.type = checked_type(path, raw, file_bytes);
  header.stored = {raw.size[0], raw.size[1], raw.size[2]};
  header.mode = raw.mode;
  header.space_group = raw.space_group;
  header.extended_bytes = static_cast<std::uint64_t>(raw.extended_bytes);
  if (std::ranges::is_permutation(raw.axes, std::array{1, 2, 3})) {
    header.axes = {raw.axes[0] - 1, raw.axes[1] - 1, raw.axes[2] - 1};
  }
  header.placement = placement_of(raw, header.axes);
  return header;
}

/// The length of a compressed file's content is unknown.
MrcHeader interpret_packed(const fs::path& path, std::string_view head) {
  RawHeader raw{};
  std::memcpy(&raw, head.data(), kHeaderBytes);
  return interpret(path, raw, std::numeric_limits<std::uint64_t>::max());
}

RawHeader make_header(Shape shape, bool is_stack, double pixel_size, const MrcPlacement& placement,
                      const PixelStatistics& statistics) {
  const auto floats = [](Vec3 v) {
    return std::array{static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
  };
  const auto step = [&](double given) { return given > 0 ? given : pixel_size; };
  RawHeader raw{};
  raw.size = {shape.nx, shape.ny, shape.nz};
  raw.mode = 2;
  raw.samples = {shape.nx, shape.ny, is_stack ? 1 : shape.nz};
  const Vec3 voxel = placement.voxel_size;
  raw.cell = floats(
      {step(voxel.x) * raw.samples[0], step(voxel.y) * raw.samples[1], step(voxel.z) * raw.samples[2]});
  raw.cell_angles = floats(placement.cell_angles);
  raw.axes = {1, 2, 3};
  raw.min = statistics.min();
  raw.max = statistics.max();
  raw.mean = static_cast<float>(statistics.mean());
  raw.deviation = static_cast<float>(statistics.deviation());
  raw.space_group = is_stack ? 0 : 1;
  raw.version = 20140;
  raw.origin = floats(placement.origin);
  raw.map_word = {'M', 'A', 'P', ' '};
  raw.machine_stamp = {0x44, 0x44, 0, 0};
  raw.label_count = 1;
  std::fill_n(raw.labels.begin(), 80, ' ');
  std::ranges::copy(std::string_view("Frazil"), raw.labels.begin());
  return raw;
}

}  // namespace

Shape MrcHeader::shape() const {
  std::array<int, 3> size{};
  size[axes[0]] = stored.nx;
  size[axes[1]] = stored.ny;
  size[axes[2]] = stored.nz;
  return {size[0], size[1], size[2]};
}

MrcHeader read_mrc_header(const fs::path& path) {
  const Compression compression = compression_of(InputFile(path));
  const std::string head = compression == Compression::kNone ? "" : InputStream(path).read(kHeaderBytes);
  if (head.size() < kHeaderBytes) return MrcReader(path).header();
  MrcHeader header = interpret_packed(path, head);
  header.compression = compression;
  return header;
}

MrcReader::MrcReader(const fs::path& path, std::shared_ptr<ScratchFile> scratch)
    : path_(path), file_(path), scratch_(std::move(scratch)) {
  const Compression compression = compression_of(*file_);
  const std::uint64_t size = compression == Compression::kNone ? file_->size() : unpack();
  if (size < kHeaderBytes) {
    throw InputError(
        path, "is truncated: it has " + std::to_string(size) + " bytes, and an MRC header alone takes 1024",
        kCopyAgain);
  }
  RawHeader raw{};
  read(0, std::as_writable_bytes(std::span(&raw, 1)));
  header_ = interpret(path, raw, size);
  header_.compression = compression;
}

std::uint64_t MrcReader::unpack() {
  file_.reset();
  if (!scratch_) scratch_ = std::make_shared<ScratchFile>();
  scratch_start_ = scratch_->size();
  InputStream stream(path_);
  std::string piece = stream.read(kHeaderBytes);
  if (piece.size() < kHeaderBytes) return piece.size();
  // Refuses what is no MRC file before filling the disk with it.
  const MrcHeader header = interpret_packed(path_, piece);
  const auto [nx, ny, nz] = header.stored;
  // Some bytes may follow the pixels, and the stream's checksum comes only after those.
  constexpr double kMostTrailing = 16 << 20;
  const double most = static_cast<double>(kHeaderBytes + header.extended_bytes) +
                      static_cast<double>(row_bytes(header.type, nx)) * ny * nz + kMostTrailing;
  std::uint64_t size = 0;
  for (; !piece.empty() && static_cast<double>(size) < most; piece = stream.read(kPieceBytes)) {
    scratch_->append(std::as_bytes(std::span(piece)));
    size += piece.size();
  }
  return size;
}

void MrcReader::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  if (file_) {
    file_->read(offset, bytes);
  } else {
    scratch_->read(scratch_start_ + offset, bytes);
  }
}

void MrcReader::read_section(int index, std::span<float> pixels) const {
  const auto width = static_cast<std::size_t>(header_.stored.nx),
             height = static_cast<std::size_t>(header_.stored.ny);
  require(index >= 0 && index < header_.stored.nz && pixels.size() == width * height,
          "a section of the file");
  const std::size_t stride = row_bytes(header_.type, width);
  const std::uint64_t start =
      kHeaderBytes + header_.extended_bytes + static_cast<std::uint64_t>(index) * height * stride;
  if (header_.type == PixelType::kFloat32 && !header_.big_endian) {
    read(start, std::as_writable_bytes(pixels));
    return;
  }
  // A few rows at a time stay in the cache between reading and converting.
  const std::size_t step = std::clamp<std::size_t>(kPieceBytes / stride, 1, height);
  thread_local std::vector<std::byte> buffer;
  buffer.resize(std::max(buffer.size(), step * stride));
  for (std::size_t y = 0; y < height; y += step) {
    const std::size_t rows = std::min(step, height - y);
    const std::span stored(buffer.data(), rows * stride);
    read(start + y * stride, stored);
    if (header_.big_endian) swap_bytes(header_.type, stored);
    decode_pixels(header_.type, stored, width, pixels.subspan(y * width, rows * width));
  }
}

Volume MrcReader::read_volume() const {
  const Shape stored = header_.stored, shape = header_.shape();
  check_fits_memory(path_, shape.size() * sizeof(float));
  Volume volume(shape, header_.pixel_size());
  if (header_.axes == std::array{0, 1, 2}) {
    for (int z = 0; z < shape.nz; ++z) read_section(z, volume.section(z));
    return volume;
  }
  const std::array<std::size_t, 3> strides = {1, static_cast<std::size_t>(shape.nx),
                                              volume.section(0).size()};
  const auto step = [&](int index, std::size_t axis) {
    return static_cast<std::size_t>(index) * strides[header_.axes[axis]];
  };
  Array<float> section({stored.nx, stored.ny, 1});
  for (int s = 0; s < stored.nz; ++s) {
    read_section(s, section.section(0));
    for (int r = 0; r < stored.ny; ++r) {
      for (int c = 0; c < stored.nx; ++c) volume[step(c, 0) + step(r, 1) + step(s, 2)] = section(c, r);
    }
  }
  return volume;
}

Volume read_volume(const fs::path& path) {
  return MrcReader(path).read_volume();
}

MrcStackWriter::MrcStackWriter(const fs::path& path, Shape image, double pixel_size, PixelType type)
    : file_(path), shape_{image.nx, image.ny, 0}, pixel_size_(pixel_size), type_(type) {
  require(image.nz == 1 && image.size() > 0, "the shape of one image");
  require(type == PixelType::kFloat32 || type == PixelType::kFloat16, "float pixels");
  file_.write(std::string(kHeaderBytes, '\0'));
}

void MrcStackWriter::append(std::span<const float> pixels) {
  const std::size_t area = Shape{shape_.nx, shape_.ny, 1}.size();
  require(pixels.size() % area == 0, "whole images");
  for (; !pixels.empty(); pixels = pixels.subspan(area), ++shape_.nz) {
    const std::span image = pixels.first(area);
    statistics_.add(image);
    if (type_ == PixelType::kFloat32) {
      file_.write(std::as_bytes(image));
      continue;
    }
    if (std::max(-statistics_.min(), statistics_.max()) > kMaxFloat16) {
      throw Error(file_.path(),
                  "image " + std::to_string(shape_.nz + 1) + " has values beyond float16's ±65504",
                  "Write float32 instead.");
    }
    halves_.resize(area);
    encode_float16(image, halves_);
    file_.write(std::as_bytes(std::span(halves_)));
  }
}

void MrcStackWriter::commit() {
  RawHeader raw = make_header(shape_, true, pixel_size_, {}, statistics_);
  if (type_ == PixelType::kFloat16) raw.mode = 12;
  file_.overwrite(0, std::as_bytes(std::span(&raw, 1)));
  file_.commit();
}

void write_volume(const fs::path& path, const Volume& volume, const MrcPlacement& placement) {
  const std::span values(volume.data(), volume.size());
  PixelStatistics statistics;
  statistics.add(values);
  const RawHeader raw =
      make_header(volume.shape(), volume.shape().nz == 1, volume.pixel_size, placement, statistics);
  OutputFile file(path);
  file.write(std::as_bytes(std::span(&raw, 1)));
  file.write(std::as_bytes(values));
  file.commit();
}

void write_stack(const fs::path& path, const ImageStack& stack, PixelType type) {
  MrcStackWriter writer(path, Shape::square(stack.box()), stack.pixel_size, type);
  writer.append({stack.data(), stack.size()});
  writer.commit();
}

}  // namespace frazil
