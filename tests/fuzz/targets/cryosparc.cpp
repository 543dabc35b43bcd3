// CryoSPARC's .cs, as NumPy and as CSDAT, and its .csg.
#include "formats/cryosparc_exposures.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/particle_columns.hpp"
#include "fuzz/target.hpp"

namespace frazil::fuzz {
namespace {

void run_cryosparc(Sample& sample) {
  const std::filesystem::path file = sample.file("table.cs");
  Progress progress;
  if (!sample.has("NUMPY") && !sample.has("CSDAT")) {
    sample.attempt([&] { read_cs_group(file); });
  } else if (sample.has("_blob/path")) {
    const ExposureKind kind = sample.has("movie_blob") ? ExposureKind::kMovies : ExposureKind::kMicrographs;
    sample.attempt([&] { read_cryosparc_exposures(file, kind, {}, progress); });
  } else {
    // As its own passthrough file, under another name, it goes through the join too.
    CryosparcOptions options;
    if (sample.has("location/")) options.passthroughs = {sample.file("other.cs")};
    ParticleTable table;
    if (sample.attempt([&] { table = read_cryosparc(file, options, progress); }))
      sample.attempt([&] { to_particle_set(table); });
  }
}

}  // namespace

Target cryosparc_target() {
  return {"cryosparc", run_cryosparc};
}

}  // namespace frazil::fuzz
