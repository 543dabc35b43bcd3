// STAR, and the tables on top of it: particles, movies, micrographs, picks, .cbox, motion and MTFs.
#include "formats/star.hpp"
#include "formats/exposure_table.hpp"
#include "formats/image_names.hpp"
#include "formats/motion_file.hpp"
#include "formats/mtf_file.hpp"
#include "formats/particle_columns.hpp"
#include "formats/pick_files.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void read_particles(std::vector<Table> blocks) {
  const ParticleTable table = make_particle_table(std::move(blocks));
  list_images(table.rows);
  to_particle_set(table);
}

void read_exposures(const std::filesystem::path& file, ExposureKind kind) {
  const ExposureTable table = read_exposure_table(file, kind);
  read_exposure_optics(table.optics, kind);
  read_defocus_surface(table.rows, 0);
  read_ctf_fit(table.rows, 0);
}

void run_star(Sample& sample) {
  const std::filesystem::path file = sample.file("table.star");
  std::vector<Table> blocks;
  if (!sample.attempt([&] { blocks = read_star(file); })) return;
  sample.attempt([&] { read_particles(std::move(blocks)); });
  for (const ExposureKind kind : {ExposureKind::kMovies, ExposureKind::kMicrographs}) {
    if (sample.has(exposure_label(kind))) sample.attempt([&] { read_exposures(file, kind); });
  }
  Progress progress;
  if (sample.has("Coordinate")) sample.attempt([&] { read_pick_file(file, {}, progress); });
  if (sample.has("data_general")) sample.attempt([&] { read_motion_file(file); });
  if (sample.has("Mtf")) sample.attempt([&] { read_mtf(file, 1.5).at(0.1); });
}

}  // namespace

Target star_target() {
  return {"star", run_star};
}

}  // namespace frazil::fuzz
