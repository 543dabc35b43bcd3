// What the jobs that write new images of old particles share.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "formats/particle_loader.hpp"
#include "jobs/job.hpp"

namespace frazil {

Volume read_image(const LoadedParticles& particles, std::size_t row);

/// A particle for a gallery. A sharp cut-off would make the noise look like structure.
Picture blurred_picture(const Volume& image, std::string label);

Parameter float16_parameter();
PixelType stack_pixel_type(const Job& job);
Output stacks_output();

/// The old names stay in rlnImageOriginalName. The new images show protein white.
void point_at_new_images(Table& rows, std::span<const std::string> stacks, std::span<const ImageRef> images);

struct ImageChange {
  std::vector<int> boxes = {};           ///< the new one of each optics group
  std::vector<double> pixel_sizes = {};  ///< likewise
  /// Takes a row and its image, on any thread. Without it, the images are copied.
  std::function<Volume(std::size_t, const Volume&)> apply = {};
  /// Whether `apply` ignores the row. Rows that shared an image then still do.
  bool same_for_copies = false;
  std::string stem = "group";  ///< of the stacks' names, as in group_01.mrcs
};

/// Writes one stack for each optics group, points the table at them, and shows some images in the report.
void write_new_images(Job& job, LoadedParticles& particles, const ImageChange& change);

/// Throws InputError unless --box is even and no larger than the group's.
int checked_box(const Job& job, const OpticsGroup& group);

}  // namespace frazil
