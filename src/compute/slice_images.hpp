// Work on the host with the slices that a backend hands back. Arrays have the layout's size.
#pragma once

#include "compute/slice_layout.hpp"

namespace frazil {

/// The complex factor that takes the map's slice to the image.
void slice_transfer(const SliceLayout& layout, const Ctf& ctf, float* re, float* im);

/// The transform, times `scale`, of an image of the layout's box, on the calling thread.
void analyse(const SliceLayout& layout, const float* pixels, float scale, float* re, float* im);

/// Σ value·exp(2πi k·x), over the layout's pixels and their Friedel mates, in its box, on the calling thread.
void synthesise(const SliceLayout& layout, const float* re, const float* im, float* pixels);

}  // namespace frazil
