// MRC as a map, a stack, a movie and a gain, and the compressed streams beneath.
#include "formats/mrc.hpp"
#include "formats/camera_image.hpp"
#include "formats/mrc_header.hpp"
#include "formats/stream.hpp"
#include "fuzz/images.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_mrc(Sample& sample) {
  constexpr std::size_t kMostText = 1U << 20U, kMostPixels = 1U << 20U;
  const std::filesystem::path file = sample.file("image.mrc");
  sample.attempt([&] { read_text(file, kMostText); });
  MrcHeader header;
  if (!sample.attempt([&] { header = read_mrc_header(file); })) return;
  // A few compressed bytes can rightly hold a huge blank map.
  const auto [nx, ny, nz] = header.stored;
  const double size = static_cast<double>(header.extended_bytes) + static_cast<double>(nx) * ny * nz;
  if (header.compression != Compression::kNone && size > kMostPixels) return;
  sample.attempt([&] { read_volume(file); });
  sample.attempt([&] { read_camera_image(file); });
  read_frames(sample, file);
}

}  // namespace

Target mrc_target() {
  return {"mrc", run_mrc};
}

}  // namespace frazil::fuzz
