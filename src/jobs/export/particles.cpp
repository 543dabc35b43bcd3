#include <algorithm>
#include <array>
#include <map>

#include "core/format.hpp"
#include "core/hash.hpp"
#include "formats/cryosparc_writer.hpp"
#include "formats/mrc.hpp"
#include "jobs/export/export.hpp"
#include "jobs/file_copy.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/new_images.hpp"
#include "jobs/sets/table_io.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

bool is_at_hand(const fs::path& file) {
  std::error_code error;
  return is_within_fence(file) && fs::is_regular_file(file, error);
}

/// Absolute, since CryoSPARC would start from its own project. A path that leads nowhere stays as it is.
std::string path_for_cryosparc(const Job& job, const std::string& name) {
  const fs::path file = job.root() / name;
  return is_at_hand(file) ? file.string() : name;
}

ExportedMicrograph describe_micrograph(const Job& job, const std::string& name) {
  ExportedMicrograph micrograph{path_for_cryosparc(job, name)};
  try {
    if (micrograph.path.starts_with('/')) micrograph.shape = MrcReader(micrograph.path).header().stored;
  } catch (const InputError&) {
    micrograph.shape = {};  // The writer warns of it.
  }
  if (micrograph.shape.size() == 0 && job.was_given("micrograph-size")) {
    const std::vector<int> sides = job.parameters().integers("micrograph-size");
    micrograph.shape = {sides.front(), sides.back(), 1};
  }
  return micrograph;
}

void write_for_cryosparc(Job& job, const ParticleTable& table, bool has_own_stacks) {
  job.progress().begin("Writing CryoSPARC's files", 0);
  const CryosparcExport options{
      .stack_path =
          [&](const std::string& name) {
            return has_own_stacks ? ">" + name : path_for_cryosparc(job, name);
          },
      .micrograph = [&](const std::string& name) { return describe_micrograph(job, name); },
      .flip_y = job.parameters().flag("flip-y"),
      .created = utc_now()};
  write_cryosparc(job.output("cs"), job.output("csg"), table, options, job.progress());
  job.report().section("For CryoSPARC");
  job.report().note(std::string("Give particles.csg to its Import Result Group job. ") +
                    (has_own_stacks
                         ? "Keep particles.cs and the stacks beside it."
                         : "Keep particles.cs beside it. The images are named where they now lie."));
}

/// Tables are searched from the working directory first, so no two sets may have stacks of one name.
std::string stem_for(const ParticleTable& table) {
  std::uint64_t hash = 0;
  for (const char* label : {kUidLabel, "rlnImageName"}) {
    const Column& column = table.rows.column(label);
    for (std::size_t row = 0; row < column.size(); ++row) hash = 31 * hash + hash_text(column.text(row));
  }
  return formatted("set_{:08x}", hash >> 32U);
}

/// RELION stops if it cannot read a group's MTF.
void bring_mtf_files(Job& job, Table& optics) {
  constexpr const char* kLabel = "rlnMtfFileName";
  if (!optics.has(kLabel)) return;
  std::vector<std::string> names = optics.texts(kLabel);
  std::map<std::string, std::string> copies;
  for (std::string& name : names) {
    if (!is_at_hand(job.root() / name)) continue;
    const auto [copy, is_new] = copies.try_emplace(name, formatted("stacks/mtf_{}.star", copies.size() + 1));
    if (is_new) copy_whole_file(job.root() / name, job.folder() / copy->second);
    name = copy->second;
  }
  optics.set_texts(kLabel, names);
}

}  // namespace

LoadedParticles load_for_export(Job& job, const Source& particles) {
  job.progress().begin("Reading the particle table", 0);
  return load_particles(job, read_particle_table(particles.file, job.progress()),
                        {.needs = {.halves = false}, .root = particles.root});
}

void export_particle_set(Job& job, LoadedParticles& loaded, bool also_cs) {
  ImageChange copy{.same_for_copies = true, .stem = stem_for(loaded.table)};
  for (const OpticsGroup& group : loaded.set.optics) {
    copy.boxes.push_back(group.box);
    copy.pixel_sizes.push_back(group.pixel_size);
  }
  job.report().section("Particle set");
  job.report().note("The paths in particles.star start at this folder, so run RELION in it.");
  write_new_images(job, loaded, copy);

  Table& rows = loaded.table.rows;
  rows.remove("rlnImageOriginalName");  // It names images that stay behind.
  ImageList images = list_images(rows);
  for (std::string& stack : images.stacks) stack = "stacks" / fs::path(stack).filename();
  store_image_names(rows, images.stacks, images.images);
  bring_mtf_files(job, loaded.table.optics);
  save_particles(job, loaded, {});
  if (also_cs) write_for_cryosparc(job, loaded.table, true);
}

void export_cryosparc(Job& job, const Source& particles) {
  ParticleTable table = load_table(job, particles);
  // Old tables leave these to the stacks' headers.
  constexpr std::array kFromStacks{"rlnImageSize", "rlnImagePixelSize", "rlnAmplitudeContrast"};
  if (!std::ranges::all_of(kFromStacks, [&](const char* label) { return table.optics.has(label); }))
    relocate_table(table, {.needs = {.halves = false}, .root = job.root()}, job.progress());
  job.result("particles", table.rows.rows(), "Particles");
  write_for_cryosparc(job, table, false);
}

}  // namespace frazil
