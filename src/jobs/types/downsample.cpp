#include <algorithm>
#include <cmath>

#include "jobs/particle_io.hpp"
#include "jobs/sets/new_images.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/maps/resample.hpp"
#include "methods/sets/images.hpp"

namespace frazil {
namespace {

constexpr int kLeastBox = 8;

/// The smallest even box whose pixels are no coarser than --pixel-size.
int box_for_pixel_size(const Job& job, const OpticsGroup& group) {
  constexpr double kRounding = 1e-3;  // pixels
  const double wanted = job.parameters().real("pixel-size"), exact = group.box * group.pixel_size / wanted;
  if (exact > group.box + kRounding) {
    throw InputError("--pixel-size",
                     format_number(wanted) + " Å is finer than the " + format_number(group.pixel_size) +
                         " Å of optics group " + group.name,
                     "Give a larger one, or extract the particles again.");
  }
  return std::min(group.box, std::max(kLeastBox, 2 * static_cast<int>(std::ceil((exact - kRounding) / 2))));
}

void run(Job& job) {
  const bool by_box = one_of(job, {"box", "pixel-size"}) == "box",
             normalises = !job.parameters().flag("keep-values");
  LoadedParticles particles = load_particles(job, {.halves = false});
  ImageChange change{.same_for_copies = true};
  for (const OpticsGroup& group : particles.set.optics) {
    change.boxes.push_back(by_box ? checked_box(job, group) : box_for_pixel_size(job, group));
    change.pixel_sizes.push_back(group.pixel_size * group.box / change.boxes.back());
  }
  change.apply = [&](std::size_t row, const Volume& image) {
    Volume small = fourier_resize(image, change.boxes[particles.set.particles[row].group]);
    if (normalises) normalise_background(small);
    return small;
  };
  write_new_images(job, particles, change);
  save_particles(job, particles, {});
}

}  // namespace

JobType downsample_job() {
  return {.name = "downsample",
          .summary = "Writes particles with fewer, larger pixels.",
          .description =
              "Give --box or --pixel-size. The images are cropped in Fourier space, so they cover the same "
              "area and "
              "poses stay right. Each one's background then gets mean 0 and deviation 1, as RELION expects.",
          .example = "--particles extracted --box 64 --out small",
          .inputs = {particles_input()},
          .parameters = {{.name = "box",
                          .type = ParameterType::kInteger,
                          .help = "The new side of the images; even.",
                          .unit = "px",
                          .minimum = kLeastBox,
                          .maximum = 4096},
                         {.name = "pixel-size",
                          .help = "Takes the smallest even box whose pixels are no larger than this.",
                          .unit = "Å",
                          .minimum = 0.05,
                          .maximum = 200},
                         {.name = "keep-values",
                          .type = ParameterType::kFlag,
                          .help = "Does not normalise the background."},
                         float16_parameter()},
          .outputs = {particles_output(), stacks_output(), rejected_output()},
          .run = run};
}

}  // namespace frazil
