#include "engine/live/publication.hpp"

#include <algorithm>

#include "engine/auto/solution.hpp"
#include "engine/live/batches.hpp"
#include "engine/live/rounds.hpp"
#include "formats/file.hpp"
#include "jobs/file_copy.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;

/// One of the tables that `extract` writes, as text: a line for each particle follows the last label.
class ParticleLines {
 public:
  explicit ParticleLines(const fs::path& path) : path_(path) {
    const InputFile file(path);
    text_ = file.head(file.size());
    std::size_t end = text_.find('\n', text_.rfind("\n_") + 1);
    for (; end != std::string::npos; end = text_.find('\n', end + 1)) starts_.push_back(end + 1);
  }

  std::string_view head() const { return part(0, start(0)); }
  std::string_view rows(const ParticleRun& run) const {
    return part(start(run.first), start(run.first + run.count));
  }

 private:
  std::size_t start(std::size_t row) const {
    if (row < starts_.size()) return starts_[row];
    throw InputError(path_, "has lost some of its rows", "Restore it, or start afresh with --overwrite.");
  }
  std::string_view part(std::size_t from, std::size_t to) const {
    return std::string_view(text_).substr(from, to - from);
  }

  fs::path path_;
  std::string text_;
  std::vector<std::size_t> starts_;
};

/// All the batches have the same optics and columns, so their rows need not be parsed.
void write_extracted(const Job& job, std::span<const ParticleRun> runs, const fs::path& path) {
  OutputFile file(path);
  std::optional<ParticleLines> lines;
  int batch = 0;
  for (const ParticleRun& run : runs) {
    if (run.batch != batch) lines.emplace(particles_file(job.folder(), run.batch));
    if (std::exchange(batch, run.batch) == 0) file.write(lines->head());
    file.write(lines->rows(run));
  }
  file.commit();
}

/// A table without rows is no input for anything, so there is none.
void write_micrographs(Job& job, const Publication& all, const char* output, bool accepted) {
  std::vector<std::size_t> rows;
  std::vector<std::string> reasons;
  for (std::size_t row = 0; row < all.rejections.size(); ++row) {
    if (all.rejections[row].empty() != accepted) continue;
    rows.push_back(row);
    if (!accepted) reasons.push_back(all.rejections[row]);
  }
  job.result(output, rows.size(), accepted ? "Micrographs" : "Rejected");
  if (rows.empty()) {
    fs::remove(job.folder() / (std::string(output) + ".star"));
    return;
  }
  ExposureTable table = select_particles(all.micrographs, rows);
  if (!accepted) table.rows.set_texts(kRejectionLabel, reasons);
  write_particle_table(job.output(output), table);
}

}  // namespace

std::vector<Output> session_outputs() {
  std::vector<Output> all = solution_outputs();
  std::ranges::find(all, "particles", &Output::name)->help =
      "Those of the latest map, with their poses. Until there is a map, all that are extracted.";
  all.insert(
      all.end(),
      {{"extracted", DataKind::kParticles, kExtractedFile, "All the particles of the accepted micrographs."},
       {"micrographs", DataKind::kMicrographs, kAcceptedFile, "The accepted micrographs."},
       {"rejected", DataKind::kMicrographs, "rejected.star", "The others, each with its reasons."},
       {"session", DataKind::kOther, std::string(kSessionFolder) + "/",
        "The micrographs, picks and stacks, in batches, and what the session resumes from."}});
  return all;
}

void publish(Job& job, const Publication& publication) {
  job.result("movies", publication.rejections.size(), "Movies");
  write_micrographs(job, publication, "micrographs", true);
  write_micrographs(job, publication, "rejected", false);
  std::size_t count = 0;
  for (const ParticleRun& run : publication.particles) count += run.count;
  job.result("extracted", count, "Extracted");
  for (const char* output : {"extracted", "particles"}) {
    if (output == std::string_view("particles") && publication.has_map) continue;
    if (count > 0) write_extracted(job, publication.particles, job.output(output));
    if (count == 0) fs::remove(job.folder() / (std::string(output) + ".star"));
  }
  if (!publication.has_map) job.result("particles", count);
  if (const std::optional<Round>& round = publication.solution)
    adopt_solution(job, finished_step(job, round->refined), round->diameter);
  if (const std::optional<Round>& round = publication.next) {
    const fs::path folder = record_folder(job.folder(), Round::kFolder, round->number);
    fs::create_directories(folder);
    for (const char* name : {kAcceptedFile, kExtractedFile})
      copy_whole_file(job.folder() / name, folder / name);
    commit_record(job.folder(), *round);
  }
}

}  // namespace frazil::live
