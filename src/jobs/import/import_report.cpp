#include "jobs/import/import_report.hpp"

#include <algorithm>
#include <array>

#include "compute/fft.hpp"
#include "core/format.hpp"
#include "formats/particle_columns.hpp"
#include "jobs/import/survey.hpp"
#include "jobs/map_report.hpp"
#include "jobs/particle_report.hpp"
#include "methods/detector/gain.hpp"
#include "methods/maps/filter.hpp"
#include "methods/maps/sections.hpp"

namespace frazil {
namespace {

/// Averages blocks of pixels, as few as bring both sides within `longest`.
Picture binned_picture(const Volume& image, int longest, std::string label) {
  const int step = (std::max(image.shape().nx, image.shape().ny) - 1) / longest + 1;
  const Volume binned = block_means(image, step, longest);
  return {binned.shape().nx, binned.shape().ny, {binned.begin(), binned.end()}, std::move(label)};
}

ReportTable optics_table(const ParticleSet& set) {
  constexpr std::size_t kShown = 50;
  std::vector<std::size_t> counts(set.optics.size());
  for (const Particle& particle : set.particles) ++counts[particle.group];
  ReportTable table{
      .title = "Optics groups",
      .header = {"Name", "Particles", "Box", "Pixel (Å)", "kV", "Cs (mm)", "Amplitude contrast"}};
  const auto text = [](double value) { return formatted("{:.6g}", value); };
  for (std::size_t i = 0; i < std::min(kShown, counts.size()); ++i) {
    const OpticsGroup& group = set.optics[i];
    table.rows.push_back({group.name, std::to_string(counts[i]), std::to_string(group.box),
                          text(group.pixel_size), text(group.voltage_kv), text(group.spherical_aberration_mm),
                          text(group.amplitude_contrast)});
  }
  if (counts.size() > kShown) table.caption = formatted("The first {} of {}.", kShown, counts.size());
  return table;
}

template <class Get>
Histogram ctf_histogram(const ParticleSet& set, const std::string& title, std::string_view unit, Get get) {
  Histogram histogram{.title = title, .x = {formatted("{} ({})", title, unit)}, .count_label = "Particles"};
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
  return formatted("{:.6g}, {:.6g}, {:.6g}", v.x, v.y, v.z);
}

}  // namespace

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

void report_imported_particles(Report& report, const LoadedParticles& particles) {
  const ParticleSet& set = particles.set;
  report.gallery(particle_gallery(particles));
  report.section("Microscope");
  report.table(optics_table(set));
  report.histogram(ctf_histogram(set, "Defocus", "µm",
                                 [](const Ctf& ctf) { return (ctf.defocus_u + ctf.defocus_v) / 2e4; }));
  report.histogram(ctf_histogram(set, "Astigmatism", "Å",
                                 [](const Ctf& ctf) { return std::abs(ctf.defocus_u - ctf.defocus_v); }));
  if (has_poses(particles.table)) report_views(report, set, Symmetry());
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
                         {"Columns, rows and sections", formatted("{}, {}, {}", axis(0), axis(1), axis(2))},
                         {"Voxel type", std::string(pixel_type_name(header.type))}}});
}

void report_imported_micrographs(Report& report, const Exposures& micrographs) {
  constexpr std::size_t kShown = 4;
  constexpr int kSide = 320;
  const std::vector<std::size_t> rows = micrographs.good_rows();
  const std::size_t count = std::min(kShown, rows.size());
  Gallery gallery{
      .title = "Micrographs", .columns = kShown, .caption = "Evenly spaced rows. Protein should be dark."};
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = rows[i * rows.size() / count];
    try {
      gallery.pictures.push_back(
          binned_picture(read_micrograph(micrographs, row), kSide, micrographs.files[row].filename()));
    } catch (const InputError&) {
      continue;  // What an image shows is for later jobs to judge.
    }
  }
  if (!gallery.pictures.empty()) report.gallery(gallery);
  if (!has_ctf_fits(micrographs.table.rows)) return;
  Histogram defocus{.title = "Defocus", .x = {"Defocus (µm)"}, .count_label = "Micrographs"};
  for (const std::size_t row : rows) {
    const Ctf ctf = read_ctf_fit(micrographs.table.rows, row);
    defocus.values.push_back((ctf.defocus_u + ctf.defocus_v) / 2e4);
  }
  report.histogram(defocus);
}

void report_summed_frames(Report& report, const Volume& sum, const Volume& gain) {
  constexpr int kSide = 512;
  if (gain.empty()) {
    report.picture("Summed frames", binned_picture(sum, kSide, ""),
                   "No gain was given. Stripes or blocks mean that the frames need one.");
    return;
  }
  report.picture("Summed frames", binned_picture(sum, kSide, ""),
                 "The specimen fades in the sum of several movies, and the camera remains.");
  report.picture("Summed frames, times the gain", binned_picture(apply_gain(sum, gain), kSide, ""),
                 "Stripes or blocks here mean that the gain is turned wrongly, or is not this camera's.");
}

void report_exposure_optics(Report& report, const Exposures& exposures) {
  constexpr std::size_t kShown = 50;
  const Table& optics = exposures.table.optics;
  ReportTable table{
      .title = "Optics groups",
      .header = {"Name", "Files", "Pixel (Å)", "kV", "Cs (mm)", "Amplitude contrast", "Dose (e/Å²)"}};
  const auto text = [](double value) { return formatted("{:.6g}", value); };
  const std::vector<std::vector<std::size_t>> members = good_rows_by_group(exposures);
  for (std::size_t i = 0; i < members.size(); ++i) {
    const OpticsGroup& group = exposures.optics[i];
    if (members[i].empty()) continue;
    table.rows.push_back({group.name, std::to_string(members[i].size()), text(group.pixel_size),
                          text(group.voltage_kv), text(group.spherical_aberration_mm),
                          text(group.amplitude_contrast),
                          optics.has(kTotalDoseLabel) ? optics.text(kTotalDoseLabel, i) : "unknown"});
  }
  if (table.rows.size() > kShown) {
    table.caption = formatted("The first {} of {}.", kShown, table.rows.size());
    table.rows.resize(kShown);
  }
  report.table(table);
}

}  // namespace frazil
