// TIFF as a movie, a gain and a map of defects, and LZW by itself.
#include "formats/defects.hpp"
#include "formats/lzw.hpp"
#include "fuzz/images.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_tiff(Sample& sample) {
  if (!sample.has("II") && !sample.has("MM")) {
    constexpr std::size_t kRatio = 8;
    const std::string padded = sample.bytes() + std::string(LzwDecoder::kPadding, '\0');
    const std::span packed = std::as_bytes(std::span(padded)).first(sample.bytes().size());
    sample.attempt([&] { LzwDecoder().decode(packed, kRatio * packed.size()); });
    return;
  }
  const std::filesystem::path file = sample.file("movie.tif");
  if (read_frames(sample, file)) sample.attempt([&] { read_defects(file); });
}

}  // namespace

Target tiff_target() {
  return {"tiff", run_tiff};
}

}  // namespace frazil::fuzz
