#include <array>

#include "core/random.hpp"
#include "core/symmetry.hpp"
#include "formats/particle_columns.hpp"
#include "formats/particle_identity.hpp"
#include "jobs/alignment_inputs.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

constexpr const char* kSourceUid = "frazilSourceUid";

/// `rows` holds each particle once for each operator, in turn. The first of each stays as it was.
void turn_copies(Table& rows, std::span<const Pose> poses, const Symmetry& symmetry) {
  const std::size_t order = symmetry.order();
  std::vector<std::uint64_t> ids = rows.ids(kUidLabel);
  const std::array angles = {rows.find("rlnAngleRot"), rows.find("rlnAngleTilt"), rows.find("rlnAnglePsi")};
  Column copies("frazilSymmetryCopy");
  for (std::size_t row = 0; row < ids.size(); ++row) {
    const std::size_t copy = row % order;
    copies.push_back(std::to_string(copy + 1));
    if (copy == 0) continue;
    ids[row] = Random{ids[row], order, copy}.bits();
    const Euler turned = to_euler(poses[row / order].rotation * symmetry.operators()[copy]);
    const std::array values = {turned.rot, turned.tilt, turned.psi};
    for (std::size_t i = 0; i < angles.size(); ++i)
      angles[i]->set(row, format_number(std::round(values[i] * 1e6) / 1e6));
    count_work();
  }
  rows.set_ids(kUidLabel, ids);
  rows.set(std::move(copies));
}

void run(Job& job) {
  const Symmetry symmetry(job.parameters().text("symmetry"));
  ParticleTable table = load_table(job);
  Table& rows = table.rows;
  if (!has_poses(table))
    throw InputError(rows.source, "has no poses to expand",
                     "Run `frazil refine` first, and give the particles that it writes.");
  const std::size_t given = rows.rows(), total = given * symmetry.order();
  job.require_memory(total * (rows.columns().size() + 12) * sizeof(std::uint64_t),
                     "Split the particles first.");
  const bool expanded = rows.has(kSourceUid);
  if (expanded) {
    job.progress().warn(rows.source +
                        " was expanded before. Operators that both groups have give the same pose twice.");
  } else {
    rows.set_ids(kSourceUid, rows.ids(kUidLabel));
  }
  if (!rows.has("rlnRandomSubset")) assign_halves(rows, list_images(rows), job.seed(), job.progress());

  job.progress().begin("Expanding", 0);
  const std::vector<Pose> poses = read_poses(rows);
  std::vector<std::size_t> sources(total);
  for (std::size_t row = 0; row < total; ++row) sources[row] = row / symmetry.order();
  rows = rows.select(sources);
  turn_copies(rows, poses, symmetry);
  if (Progress quiet; expanded) assign_uids(rows, list_images(rows), quiet);
  save_table(job, table);
  job.result("copies", symmetry.order(), "Copies of each");
}

}  // namespace

JobType expand_symmetry_job() {
  Parameter symmetry = symmetry_parameter();
  symmetry.default_value = "";
  symmetry.required = true;
  return {.name = "expand-symmetry",
          .summary = "Lists each particle once for each of its symmetry-related poses.",
          .description =
              "The copies of a particle follow it and share its image and half set. They get ids of their "
              "own, and "
              "its id in frazilSourceUid. Use them in C1 and with local searches only, or they will coincide "
              "again. No "
              "image is read.",
          .example = "--particles refined --symmetry D2 --out expanded",
          .inputs = {particles_input()},
          .parameters = {symmetry},
          .outputs = {particles_output()},
          .run = run};
}

}  // namespace frazil
