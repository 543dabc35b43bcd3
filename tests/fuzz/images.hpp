// What the targets for movies and images share.
#pragma once

#include <algorithm>

#include "core/error.hpp"
#include "formats/movie.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {

/// Whether an image is small enough to decode many times a second. A reader that believes in more pixels than
/// any codec could pack into these bytes fails here.
inline bool is_quick(const Sample& sample, Shape frame) {
  constexpr std::size_t kMostForEachByte = 1U << 18U, kQuick = 1U << 18U;
  const std::size_t pixels = Shape{frame.nx, frame.ny, 1}.size();
  require(pixels / kMostForEachByte <= sample.bytes().size(), "a size that the file could fill");
  return pixels <= kQuick;
}

/// Reads the first and the last frame. False if the movie is refused or too large.
inline bool read_frames(Sample& sample, const std::filesystem::path& file) {
  MovieInfo info;
  if (!sample.attempt([&] { info = describe_movie(file); }) || !is_quick(sample, info.shape)) return false;
  return sample.attempt([&] {
    const auto movie = open_movie(file, {std::min(info.shape.nz, 3), info.max_upsampling});
    movie->read(0);
    movie->read(movie->shape().nz - 1);
  });
}

}  // namespace frazil::fuzz
