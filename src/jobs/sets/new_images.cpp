#include "jobs/sets/new_images.hpp"

#include <algorithm>
#include <map>
#include <string>

#include "compute/fft.hpp"
#include "compute/parallel.hpp"
#include "core/format.hpp"
#include "jobs/map_report.hpp"
#include "methods/maps/filter.hpp"

namespace frazil {
namespace {

constexpr std::size_t kImagesPerThread = 8;

/// For each optics group, the rows whose images go in its stack; and for each row, its place there.
struct Layout {
  std::vector<std::vector<std::size_t>> rows;
  std::vector<ImageRef> images;
};

Layout lay_out(const LoadedParticles& particles, bool share_copies) {
  Layout layout{.rows = std::vector<std::vector<std::size_t>>(particles.set.optics.size()), .images = {}};
  std::vector<std::map<ImageRef, std::uint32_t>> written(layout.rows.size());
  for (std::size_t row = 0; row < particles.set.particles.size(); ++row) {
    const auto group = static_cast<std::uint32_t>(particles.set.particles[row].group);
    const auto next = static_cast<std::uint32_t>(layout.rows[group].size());
    const std::uint32_t index =
        share_copies ? written[group].try_emplace(particles.images.images()[row], next).first->second : next;
    if (index == next) layout.rows[group].push_back(row);
    layout.images.push_back({group, index});
  }
  return layout;
}

void fill_stack(Job& job, MrcStackWriter& stack, const LoadedParticles& particles,
                std::span<const std::size_t> rows, const ImageChange& change) {
  const std::size_t batch = kImagesPerThread * job.threads();
  for (std::size_t first = 0; first < rows.size(); first += batch) {
    std::vector<Volume> images(std::min(batch, rows.size() - first));
    parallel_for(images.size(), [&](std::size_t i) {
      images[i] = read_image(particles, rows[first + i]);
      if (change.apply) images[i] = change.apply(rows[first + i], images[i]);
    });
    for (const Volume& image : images) stack.append(image.section(0));
    job.progress().advance(images.size());
  }
  stack.commit();
}

void report_images(Report& report, const LoadedParticles& particles, const ImageChange& change) {
  constexpr std::size_t kShown = 8;
  const std::size_t total = particles.set.particles.size(), count = std::min(kShown, total);
  const std::string caption = "Evenly spaced rows, blurred.";
  Gallery before{.title = change.apply ? "Before" : "Images", .columns = kShown, .caption = caption},
      after = before;
  after.title = "After";
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i * total / count;
    const Volume image = read_image(particles, row);
    before.pictures.push_back(blurred_picture(image, std::to_string(row + 1)));
    if (change.apply)
      after.pictures.push_back(blurred_picture(change.apply(row, image), std::to_string(row + 1)));
  }
  report.gallery(before);
  if (change.apply) report.gallery(after);
}

}  // namespace

Volume read_image(const LoadedParticles& particles, std::size_t row) {
  const OpticsGroup& optics = particles.set.optics[particles.set.particles[row].group];
  Volume image(Shape::square(optics.box), optics.pixel_size);
  particles.images.read(row, image.section(0));
  return image;
}

Picture blurred_picture(const Volume& image, std::string label) {
  constexpr double kBfactor = 2500;  // Å²
  Spectrum spectrum = fft(image);
  apply_bfactor(spectrum, kBfactor);
  return to_picture(inverse_fft(std::move(spectrum)), std::move(label));
}

Parameter float16_parameter() {
  return {.name = "float16",
          .type = ParameterType::kFlag,
          .help = "Writes stacks of half the size, which RELION reads from version 4 on."};
}

Output stacks_output() {
  return {"stacks", DataKind::kImages, "stacks/", "The new images, in one stack for each optics group."};
}

PixelType stack_pixel_type(const Job& job) {
  return job.parameters().flag("float16") ? PixelType::kFloat16 : PixelType::kFloat32;
}

void point_at_new_images(Table& rows, std::span<const std::string> stacks, std::span<const ImageRef> images) {
  if (!rows.has("rlnImageOriginalName")) {
    Column original = rows.column("rlnImageName");
    original.rename("rlnImageOriginalName");
    rows.set(std::move(original));
  }
  store_image_names(rows, stacks, images);
  if (rows.has(kInvertedLabel)) rows.fill(kInvertedLabel, "0");  // they were inverted as they were read
}

void write_new_images(Job& job, LoadedParticles& particles, const ImageChange& change) {
  const Shape largest = Shape::square(std::ranges::max(particles.set.optics, {}, &OpticsGroup::box).box);
  job.require_memory(largest.size() * sizeof(float) * (kImagesPerThread + 4) * job.threads(),
                     "Use fewer --threads.");
  const Layout layout = lay_out(particles, change.same_for_copies);
  std::size_t total = 0;
  for (const auto& rows : layout.rows) total += rows.size();
  job.progress().begin("Writing the images", total);
  std::vector<std::string> stacks;
  for (std::size_t group = 0; group < layout.rows.size(); ++group) {
    const std::filesystem::path file =
        job.output("stacks") / formatted("{}_{:02}.mrcs", change.stem, group + 1);
    MrcStackWriter stack(file, Shape::square(change.boxes[group]), change.pixel_sizes[group],
                         stack_pixel_type(job));
    fill_stack(job, stack, particles, layout.rows[group], change);
    stacks.push_back(job.table_path(file));
  }
  report_images(job.report(), particles, change);

  point_at_new_images(particles.table.rows, stacks, layout.images);
  particles.table.optics.set_numbers("rlnImageSize",
                                     std::vector<double>(change.boxes.begin(), change.boxes.end()));
  particles.table.optics.set_numbers("rlnImagePixelSize", change.pixel_sizes);
  if (std::ranges::min(change.boxes) == std::ranges::max(change.boxes))
    job.result("box", change.boxes[0], "Box", "pixels");
  if (std::ranges::min(change.pixel_sizes) == std::ranges::max(change.pixel_sizes))
    job.result("pixel_size", change.pixel_sizes[0], "Pixel size", "Å");
}

int checked_box(const Job& job, const OpticsGroup& group) {
  const int box = job.parameters().integer("box");
  if (box % 2 != 0) throw InputError("--box", std::to_string(box) + " is odd", "Give an even number.");
  if (box <= group.box) return box;
  throw InputError("--box",
                   std::to_string(box) + " is larger than the box of " + std::to_string(group.box) +
                       " in optics group " + group.name,
                   "Give a smaller one, or extract the particles again.");
}

}  // namespace frazil
