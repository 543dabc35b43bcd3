#include "jobs/import_report.hpp"

#include <algorithm>
#include <array>
#include <format>

#include "compute/fft.hpp"
#include "formats/particle_columns.hpp"
#include "jobs/map_report.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/sections.hpp"

namespace frazil {
namespace {

/// Averages blocks of pixels, as few as bring both sides within `longest`.
Picture binned_picture(const Volume& image, int longest, std::string label) {
  const Shape shape = image.shape();
  const int step = (std::max(shape.nx, shape.ny) - 1) / longest + 1;
  const int step_x = std::min(step, shape.nx), step_y = std::min(step, shape.ny);
  Picture picture{.width = shape.nx / step_x, .height = shape.ny / step_y, .label = std::move(label)};
  picture.values.resize(Shape{picture.width, picture.height, 1}.size());
  for (int y = 0; y < picture.height * step_y; ++y) {
    for (int x = 0; x < picture.width * step_x; ++x) {
      picture.values[y / step_y * picture.width + x / step_x] +=
          image(x, y) / static_cast<float>(step_x * step_y);
    }
  }
  return picture;
}

Gallery particle_gallery(const LoadedParticles& loaded) {
  constexpr std::size_t kShown = 24;
  // Unfiltered, particles are lost in the noise, and a sharp cut-off makes the noise look like structure.
  constexpr double kBfactor = 2500;  // Å²
  const std::size_t total = loaded.set.particles.size(), count = std::min(kShown, total);
  Gallery gallery{
      .title = "Images", .columns = 8, .caption = "Evenly spaced rows, blurred. Protein should be white."};
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i * total / count;
    const OpticsGroup& optics = loaded.set.optics[loaded.set.particles[row].group];
    Volume image(Shape::square(optics.box), optics.pixel_size);
    loaded.images.read(row, image.section(0));
    Spectrum spectrum = fft(image);
    apply_bfactor(spectrum, kBfactor);
    gallery.pictures.push_back(
        binned_picture(inverse_fft(std::move(spectrum)), 128, std::to_string(row + 1)));
  }
  return gallery;
}

ReportTable optics_table(const ParticleSet& set) {
  constexpr std::size_t kShown = 50;
  std::vector<std::size_t> counts(set.optics.size());
  for (const Particle& particle : set.particles) ++counts[particle.group];
  ReportTable table{
      .title = "Optics groups",
      .header = {"Name", "Particles", "Box", "Pixel (Å)", "kV", "Cs (mm)", "Amplitude contrast"}};
  const auto text = [](double value) { return std::format("{:.6g}", value); };
  for (std::size_t i = 0; i < std::min(kShown, counts.size()); ++i) {
    const OpticsGroup& group = set.optics[i];
    table.rows.push_back({group.name, std::to_string(counts[i]), std::to_string(group.box),
                          text(group.pixel_size), text(group.voltage_kv), text(group.spherical_aberration_mm),
                          text(group.amplitude_contrast)});
  }
  if (counts.size() > kShown) table.caption = std::format("The first {} of {}.", kShown, counts.size());
  return table;
}

template <class Get>
Histogram ctf_histogram(const ParticleSet& set, const std::string& title, std::string_view unit, Get get) {
  Histogram histogram{.title = title, .x = {std::format("{} ({})", title, unit)}, .count_label = "Particles"};
  histogram.values.reserve(set.particles.size());
  for (const Particle& particle : set.particles) histogram.values.push_back(get(particle.ctf));
  return histogram;
}

Gallery axial_views(std::string title, const Volume& map, Volume (*view)(const Volume&, MapAxis)) {
  constexpr std::array kAxes = {std::pair{MapAxis::kX, "Along x"}, std::pair{MapAxis::kY, "Along y"},
                                std::pair{MapAxis::kZ, "Along z"}};
  Gallery gallery{.title = std::move(title)};
  for (const auto& [axis, label] : kAxes)
    gallery.pictures.push_back(binned_picture(view(map, axis), 256, label));
  return gallery;
}

std::string triple_text(Vec3 v) {
  return std::format("{:.6g}, {:.6g}, {:.6g}", v.x, v.y, v.z);
}

}  // namespace

void report_imported_particles(Report& report, const LoadedParticles& particles) {
  const ParticleSet& set = particles.set;
  report.gallery(particle_gallery(particles));
  report.section("Microscope");
  report.table(optics_table(set));
  report.histogram(ctf_histogram(set, "Defocus", "µm",
                                 [](const Ctf& ctf) { return (ctf.defocus_u + ctf.defocus_v) / 2e4; }));
  report.histogram(ctf_histogram(set, "Astigmatism", "Å",
                                 [](const Ctf& ctf) { return std::abs(ctf.defocus_u - ctf.defocus_v); }));
  if (has_poses(particles.table)) report_particles(report, set, Symmetry());
}

void report_imported_map(Report& report, const Volume& map, const MrcHeader& header) {
  report.gallery(axial_views("Central slices", map, central_slice));
  report.gallery(axial_views("Projections", map, axial_projection));
  const auto axis = [&](std::size_t i) { return static_cast<char>('x' + header.axes[i]); };
  report.table({.title = "The file as it was",
                .header = {"Property", "Value"},
                .rows = {{"Voxel size (Å)", triple_text(header.placement.voxel_size)},
                         {"Origin (Å)", triple_text(header.placement.origin)},
                         {"Cell angles (°)", triple_text(header.placement.cell_angles)},
                         {"Columns, rows and sections", std::format("{}, {}, {}", axis(0), axis(1), axis(2))},
                         {"Voxel type", std::string(pixel_type_name(header.type))}}});
}

}  // namespace frazil
