// MRC maps and stacks. Whether a file is one or the other is for the caller to say: headers do not tell.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/array.hpp"
#include "core/geometry.hpp"
#include "formats/file.hpp"
#include "formats/pixels.hpp"
#include "formats/stream.hpp"

namespace frazil {

/// Where a map's grid lies in space, along x, y and z.
struct MrcPlacement {
  Vec3 origin;                   ///< Å, of the first voxel
  Vec3 voxel_size;               ///< Å; 0 if unknown, or when writing, if it is the volume's pixel size
  Vec3 cell_angles{90, 90, 90};  ///< degrees
};

struct MrcHeader {
  Shape stored;                      ///< columns, rows and sections
  std::array<int, 3> axes{0, 1, 2};  ///< which of x, y and z runs along each of those
  int mode = 2;
  PixelType type = PixelType::kFloat32;
  bool big_endian = false;
  Compression compression = Compression::kNone;
  int space_group = 0;
  std::uint64_t extended_bytes = 0;
  MrcPlacement placement;

  /// Along x, y and z.
  Shape shape() const;
  /// Å; 0 if unknown.
  double pixel_size() const { return placement.voxel_size.x; }
};

/// Random access to the sections of a file, from any number of threads.
class MrcReader {
 public:
  /// Throws InputError unless the header is sound and the file is as long as it says. A compressed file is
  /// unpacked at once, into `scratch` if given: many readers can then share one descriptor.
  explicit MrcReader(const std::filesystem::path& path, std::shared_ptr<ScratchFile> scratch = nullptr);

  const std::filesystem::path& path() const { return path_; }
  const MrcHeader& header() const { return header_; }
  /// Fills `pixels` with a section as it is stored, whatever the axes.
  void read_section(int index, std::span<float> pixels) const;
  /// The whole file with its axes in x, y, z order.
  Volume read_volume() const;

 private:
  std::uint64_t unpack();
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;

  std::filesystem::path path_;
  std::optional<InputFile> file_;  // empty if unpacked
  std::shared_ptr<ScratchFile> scratch_;
  std::uint64_t scratch_start_ = 0;
  MrcHeader header_;
};

Volume read_volume(const std::filesystem::path& path);

/// Writes a stack one image at a time. Nothing appears until commit().
class MrcStackWriter {
 public:
  /// `image` has nz = 1; `type` is kFloat32 or kFloat16, which RELION reads from version 4 on.
  MrcStackWriter(const std::filesystem::path& path, Shape image, double pixel_size,
                 PixelType type = PixelType::kFloat32);

  /// Takes one image or several.
  void append(std::span<const float> pixels);
  int count() const { return shape_.nz; }
  void commit();

 private:
  OutputFile file_;
  Shape shape_;
  double pixel_size_;
  PixelType type_;
  PixelStatistics statistics_;
  std::vector<std::uint16_t> halves_;
};

void write_volume(const std::filesystem::path& path, const Volume& volume,
                  const MrcPlacement& placement = {});
void write_stack(const std::filesystem::path& path, const ImageStack& stack,
                 PixelType type = PixelType::kFloat32);

}  // namespace frazil
