#include "formats/dm4.hpp"

#include <string>
#include <vector>

#include "core/error.hpp"
#include "formats/file.hpp"
#include "formats/pixels.hpp"
#include "formats/tiff.hpp"

namespace frazil {
namespace {

constexpr std::uint64_t kGroup = 20, kValue = 21;  // kinds of entry
constexpr std::uint64_t kArray = 20;               // a value's type

struct TagEntry {
  std::string name;
  bool is_group = false;
  std::uint64_t body = 0;  ///< its offset
};

struct Payload {
  std::vector<std::uint64_t> descriptors;
  std::uint64_t offset = 0;
};

/// The structure is big-endian; values have the order that the header gives. Every entry states its size, so
/// only those on the way to the image are parsed.
class Dm4Reader {
 public:
  explicit Dm4Reader(const std::filesystem::path& path) : file_(path) {
    if (const std::uint64_t version = take(4); version != 4) {
      throw InputError(path, version == 3 ? "is a DM3 file" : "is no DM4 file",
                       "Save it as DM4, or convert it with IMOD's dm2mrc.");
    }
    take(8);
    big_endian_ = take(4) != 1;
  }

  Volume read_image() {
    const std::vector<TagEntry> images = entries(child({"root", true, position_}, "ImageList"));
    if (images.empty()) fail("holds no image");
    const TagEntry data = child(images.back(), "ImageData");  // thumbnails come first
    std::vector<std::uint64_t> sides;
    for (const TagEntry& side : entries(child(data, "Dimensions"))) sides.push_back(whole_number(side));
    while (sides.size() > 2 && sides.back() == 1) sides.pop_back();
    if (sides.size() != 2)
      fail("holds data of " + std::to_string(sides.size()) + " dimensions, not an image");
    check_image_sides(file_.path(), sides[0], sides[1]);
    return read_pixels(payload(child(data, "Data")),
                       {static_cast<int>(sides[0]), static_cast<int>(sides[1]), 1});
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw InputError(file_.path(), cause, "Copy the file again, or convert it with IMOD's dm2mrc.");
  }

  void check_room(std::uint64_t bytes) const {
    if (position_ > file_.size() || bytes > file_.size() - position_)
      fail("is truncated or damaged: its tags run past the end, at byte " + std::to_string(file_.size()));
  }

  std::string take_bytes(std::size_t count) {
    check_room(count);
    std::string bytes(count, '\0');
    file_.read(position_, std::as_writable_bytes(std::span(bytes)));
    position_ += count;
    return bytes;
  }

  std::uint64_t take(std::size_t count, bool big_endian = true) {
    const std::string bytes = take_bytes(count);
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < count; ++i)
      value = value << 8U | static_cast<unsigned char>(bytes[big_endian ? i : count - 1 - i]);
    return value;
  }

  std::vector<TagEntry> entries(const TagEntry& group) {
    constexpr std::uint64_t kMaxEntries = 100'000;
    position_ = group.body + 2;  // two flags
    const std::uint64_t count = take(8);
    if (!group.is_group || count > kMaxEntries) fail("is damaged near byte " + std::to_string(group.body));
    std::vector<TagEntry> found;
    while (found.size() < count) {
      const std::uint64_t kind = take(1);
      if (kind != kGroup && kind != kValue) fail("is damaged near byte " + std::to_string(position_));
      std::string name = take_bytes(take(2));
      const std::uint64_t size = take(8);
      check_room(size);
      found.push_back({std::move(name), kind == kGroup, position_});
      position_ += size;
    }
    return found;
  }

  TagEntry child(const TagEntry& group, const std::string& name) {
    for (const TagEntry& entry : entries(group)) {
      if (entry.name == name) return entry;
    }
    fail("holds no image: it lacks the tag " + name);
  }

  Payload payload(const TagEntry& value) {
    constexpr std::uint64_t kMaxDescriptors = 1000;
    position_ = value.body;
    const bool is_marked = take_bytes(4) == "%%%%";
    const std::uint64_t count = take(8);
    if (!is_marked || count == 0 || count > kMaxDescriptors)
      fail("is damaged near byte " + std::to_string(value.body));
    Payload result;
    while (result.descriptors.size() < count) result.descriptors.push_back(take(8));
    result.offset = position_;
    return result;
  }

  std::uint64_t whole_number(const TagEntry& value) {
    const std::uint64_t type = payload(value).descriptors[0];
    if (type == 2 || type == 4) return take(2, big_endian_);
    if (type == 3 || type == 5) return take(4, big_endian_);
    if (type == 11 || type == 12) return take(8, big_endian_);
    fail("gives a size that is no whole number");
  }

  PixelType pixel_type(std::uint64_t type) const {
    if (type == 2) return PixelType::kInt16;
    if (type == 4) return PixelType::kUint16;
    if (type == 6) return PixelType::kFloat32;
    if (type == 10) return PixelType::kUint8;
    fail("holds pixels of DigitalMicrograph's type " + std::to_string(type));
  }

  Volume read_pixels(const Payload& data, Shape shape) {
    const std::vector<std::uint64_t>& about = data.descriptors;
    if (about.size() != 3 || about[0] != kArray || about[2] != shape.size())
      fail("its image does not hold one number for each pixel");
    const PixelType type = pixel_type(about[1]);
    std::vector<std::byte> stored(row_bytes(type, shape.nx));
    position_ = data.offset;
    check_room(stored.size() * shape.ny);
    check_fits_memory(file_.path(), shape.size() * sizeof(float));
    Volume image(shape, 0);
    for (int y = 0; y < shape.ny; ++y) {
      file_.read(data.offset + y * stored.size(), stored);
      if (big_endian_) swap_bytes(type, stored);
      decode_pixels(type, stored, shape.nx, {image.row(y), static_cast<std::size_t>(shape.nx)});
    }
    return image;
  }

  InputFile file_;
  std::uint64_t position_ = 0;
  bool big_endian_ = false;
};

}  // namespace

Volume read_dm4_image(const std::filesystem::path& path) {
  return Dm4Reader(path).read_image();
}

}  // namespace frazil
