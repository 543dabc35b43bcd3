#include "engine/live/ledger.hpp"

#include <algorithm>
#include <ranges>

#include "core/format.hpp"
#include "core/random.hpp"
#include "engine/live/batches.hpp"
#include "jobs/curation/curation.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil::live {
namespace {

void reject_by_limits(const Values& settings, std::span<const Assessment> assessments,
                      std::vector<std::string>& faults) {
  for (const Limit& limit : kLimits) {
    const auto found = std::ranges::find(assessments, std::string_view(limit.label),
                                         [](const Assessment& one) { return one.measure.label; });
    if (!settings.has(limit.name) || found == assessments.end()) continue;
    const double bound = settings.real(limit.name);
    for (std::size_t row = 0; row < faults.size(); ++row) {
      const double value = found->values[row];
      if (!(limit.is_least ? value < bound : value > bound)) continue;
      faults[row] +=
          formatted("{}{} is {}, and the limit {}", faults[row].empty() ? "" : "; ", found->measure.name,
                    measure_text(found->measure, value), measure_text(found->measure, bound));
    }
  }
}

}  // namespace

/// `ctf` leaves out a measure that it could not take.
void Ledger::store_row(std::size_t row, const Table& from, std::size_t source) {
  Table& rows = micrographs_.table.rows;
  const std::size_t count = rows.rows();
  for (const Column& column : from.columns()) {
    if (rows.has(column.name())) continue;
    count == 0 ? rows.set(Column(column.name())) : rows.fill(column.name(), "nan");
  }
  for (const Column& column : rows.columns()) {
    const std::string text = from.has(column.name()) ? from.text(column.name(), source) : "nan";
    Column& target = *rows.find(column.name());
    row < count ? target.set(row, text) : target.push_back(text);
  }
}

void Ledger::add(const MovieBatch& batch, const ExposureTable& fits) {
  require(fits.rows.rows() == batch.movies.size(), "a row for each movie");
  micrographs_.table.optics = fits.optics;
  micrographs_.table.rows.name = fits.rows.name;
  micrographs_.optics = read_exposure_optics(fits.optics, micrographs_.kind);
  for (std::size_t i = 0; i < batch.movies.size(); ++i) {
    const MovieFile& file = batch.movies[i];
    if (auto renamed = has(file.name) ? decltype(rows_)::node_type() : rows_.extract(file.earlier_name))
      rows_[file.name] = renamed.mapped();
    const std::size_t row = rows_.try_emplace(file.name, movies_.size()).first->second;
    movies_.resize(rows_.size());
    movies_[row] = {file, batch.camera, batch.number, batch.time};
    rows_by_key_[file.key] = row;
    newest_ = static_cast<std::int64_t>(row);
    ++frame_counts_[file.frames];
    store_row(row, fits.rows, i);
  }
  micrographs_.groups.resize(movies_.size());
  micrographs_.files.resize(movies_.size());
  micrographs_.faults.resize(movies_.size());
}

void Ledger::add(const PickBatch& batch) {
  if (batch.box.cut > 0) {
    box_ = static_cast<int>(std::ranges::find(boxes_, batch.box) - boxes_.begin());
    if (box_ == std::ssize(boxes_)) boxes_.push_back(batch.box);
  }
  std::size_t first = 0;
  for (std::size_t i = 0; i < batch.rows.size(); first += batch.counts[i++]) {
    // It may have been corrected again meanwhile.
    if (batch.rows[i] >= movies_.size() || movies_[batch.rows[i]].batch != batch.sources[i]) continue;
    Movie& movie = movies_[batch.rows[i]];
    movie.picks = batch.number;
    movie.recipe = batch.recipe.hash();
    movie.box = box_;
    movie.first_particle = first;
    movie.particles = batch.counts[i];
  }
}

std::string Ledger::curate(const Values& settings) {
  std::vector<std::string>& faults = micrographs_.faults;
  faults.assign(movies_.size(), "");
  if (movies_.empty()) return "";
  std::vector<Assessment> assessments = read_measures(micrographs_.table.rows);
  reject_by_limits(settings, assessments, faults);
  std::string problem;
  try {
    if (settings.has("where")) reject_by_condition(settings.text("where"), micrographs_);
  } catch (const InputError& error) {
    problem = formatted("{} is not applied: {}. {}", error.subject(), error.cause(), error.remedy());
  }
  Progress quiet;
  if (!settings.flag("keep-outliers") && !micrographs_.good_rows().empty())
    reject_outliers(quiet, 1, micrographs_, assessments);
  for (std::size_t row = 0; row < faults.size(); ++row) movies_[row].is_accepted = faults[row].empty();
  return problem;
}

std::string Ledger::twin_of(const MovieFile& file) const {
  const auto found = rows_by_key_.find(file.key);
  if (found == rows_by_key_.end() || has(file.name)) return "";
  const MovieFile& twin = movies_[found->second].file;
  return twin.key == file.key ? twin.name : "";
}

int Ledger::usual_frames() const {
  const auto rank = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return frame_counts_.empty() ? 0 : std::ranges::max_element(frame_counts_, {}, rank)->first;
}

BoxChoice Ledger::box_for(double diameter) const {
  const auto found = std::ranges::find(boxes_, diameter, &BoxChoice::diameter);
  return found == boxes_.end() ? BoxChoice() : *found;
}

Tally Ledger::tally(std::uint64_t recipe) const {
  Tally tally;
  for (const Movie& movie : movies_) {
    if (!movie.is_accepted) continue;
    ++tally.accepted;
    if (movie.recipe != recipe) ++(movie.picks == 0 ? tally.unpicked : tally.outdated);
    if (!gives_particles(movie)) continue;
    tally.particles += movie.particles;
    tally.basis = Random{tally.basis, std::uint64_t(movie.picks), movie.first_particle}.bits();
  }
  return tally;
}

std::vector<std::size_t> Ledger::rows_to_pick(std::uint64_t recipe, std::size_t most) const {
  std::vector<std::size_t> rows;
  for (const bool was_picked : {false, true}) {
    for (std::size_t row = movies_.size(); row-- > 0 && rows.size() < most;) {
      const Movie& movie = movies_[row];
      if (movie.is_accepted && movie.recipe != recipe && (movie.picks != 0) == was_picked)
        rows.push_back(row);
    }
  }
  std::ranges::sort(rows);
  return rows;
}

std::vector<ParticleRun> Ledger::particle_runs() const {
  std::vector<ParticleRun> runs;
  for (const Movie& movie : movies_) {
    if (gives_particles(movie)) runs.push_back({movie.picks, movie.first_particle, movie.particles});
  }
  return runs;
}

void Ledger::write_list(const Job& job) const {
  if (movies_.empty()) return;
  ExposureTable table = micrographs_.table;
  const std::filesystem::path from_root = job.table_path(job.folder() / kSessionFolder);
  const auto add_column = [&](const char* label, const auto& text) {
    Column column(label);
    for (const Movie& movie : movies_) column.push_back(text(movie));
    table.rows.set(std::move(column));
  };
  add_column(kNameLabel, [](const Movie& movie) { return movie.file.name; });
  add_column(kTimeLabel, [](const Movie& movie) { return formatted("{:.3f}", movie.time); });
  add_column(kCountLabel,
             [](const Movie& movie) { return movie.picks > 0 ? std::to_string(movie.particles) : "nan"; });
  add_column(kPicksLabel, [&](const Movie& movie) {
    return movie.particles > 0 ? picks_file(from_root.parent_path(), movie.picks).string() : "";
  });
  table.rows.set_texts(kRejectionLabel, micrographs_.faults);
  write_particle_table(job.folder() / kSessionFolder / kListFile, table);
}

}  // namespace frazil::live
