#include "formats/pick_files.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "formats/cryosparc.hpp"
#include "formats/foreign/relion_picks.hpp"
#include "formats/micrograph_match.hpp"
#include "formats/path_search.hpp"
#include "formats/pick_columns.hpp"
#include "formats/star.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kHeadBytes = 1024;
constexpr const char* kMicrograph = "rlnMicrographName";
constexpr const char* kListedFile = "rlnMicrographCoordinates";

Table no_picks(const fs::path& path) {
  Table rows("particles");
  rows.source = path;
  rows.set(Column("rlnCoordinateX"));
  rows.set(Column("rlnCoordinateY"));
  return rows;
}

PickFile without_optics(std::string format, Table rows) {
  return {std::move(format), make_particle_table(std::move(rows), {})};
}

/// crYOLO gives each box's corner.
Table centres_of_cbox(const Table& boxes) {
  Table rows = no_picks(boxes.source);
  rows.remove("rlnCoordinateY");
  for (const auto& [axis, size] : {std::pair{"CoordinateX", "Width"}, std::pair{"CoordinateY", "Height"}}) {
    std::vector<double> centres = boxes.numbers(axis);
    for (std::size_t row = 0; row < centres.size(); ++row) centres[row] += boxes.number(size, row) / 2;
    rows.set_numbers(std::string("rln") + axis, centres);
  }
  // Boxes that were drawn by hand have <NA>.
  const Column* scores = boxes.find("Confidence");
  std::vector<double> values(boxes.rows());
  for (std::size_t row = 0; scores != nullptr && row < values.size(); ++row)
    values[row] = scores->number(row).value_or(1);
  if (scores != nullptr) rows.set_numbers(kPickScoreLabel, values);
  return rows;
}

PickFile from_blocks(const fs::path& path, std::vector<Table> blocks) {
  const auto with = [&](const char* label) {
    return std::ranges::find_if(blocks, [&](const Table& block) { return block.has(label); });
  };
  if (const auto rows = with("rlnCoordinateX"); rows != blocks.end()) {
    const Table* found = find_block(blocks, "optics");
    Table optics = found != nullptr ? *found : Table();
    return {"star", make_particle_table(std::move(*rows), std::move(optics))};
  }
  if (const auto boxes = with("CoordinateX"); boxes != blocks.end())
    return without_optics("cbox", centres_of_cbox(*boxes));
  // Pickers write an empty block for a micrograph without particles.
  if (std::ranges::all_of(blocks,
                          [](const Table& block) { return block.rows() == 0 || block.name == "global"; }))
    return without_optics("star", no_picks(path));
  throw InputError(path, "lists no picks: no block has the column rlnCoordinateX",
                   "Give a table of picks, or of particles that kept their coordinates.");
}

PickFile from_cryosparc(const fs::path& path, Progress& progress) {
  ParticleTable table = read_cryosparc(path, {.skip_unknown_shifts = true}, progress);
  if (!table.rows.has("rlnCoordinateX")) {
    throw InputError(path, "has no location/center_x_frac and location/micrograph_shape",
                     "Keep its passthrough file beside it, or give the job's .csg file.");
  }
  if (Column* score = table.rows.find("cryosparc_pick_stats_ncc_score")) score->rename(kPickScoreLabel);
  if (Column* power = table.rows.find("cryosparc_pick_stats_power")) power->rename("frazilPickPower");
  return {"cs", std::move(table)};
}

PickFile from_lines(const fs::path& path, FileKind kind) {
  const std::string head = InputFile(path).head(kHeadBytes);
  const bool is_utf16 = head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff");
  if (kind != FileKind::kUnknown && !is_utf16 && head.find('\0') != std::string::npos) {
    throw InputError(path, "is " + std::string(file_kind_phrase(kind)) + ", not picks",
                     "Give STAR, .box, .cbox, .cs or a text file of x and y.");
  }
  PickColumns columns = read_pick_columns(path);
  return without_optics(std::move(columns.format), std::move(columns.rows));
}

void check_coordinates(const Table& rows) {
  for (const char* label : {"rlnCoordinateX", "rlnCoordinateY"}) {
    const Column& column = rows.column(label);
    for (std::size_t row = 0; row < column.size(); ++row) {
      if (!std::isfinite(column.number(row).value_or(NAN))) rows.reject(column, row, "a finite number");
    }
    count_work();
  }
}

/// RELION 4 and 5 pair each micrograph with a file.
Table read_listed_files(const Table& list, const fs::path& root, Progress& progress);

/// A file that is itself listed may list no others, so that none can lead back to itself.
PickFile read_any(const fs::path& path, const fs::path& root, bool may_list, Progress& progress) {
  const bool is_empty = InputFile(path).size() == 0;
  if (may_list && is_relion_pick_suffix(path))
    return without_optics("star", read_listed_files(list_relion_pick_files(path), root, progress));
  if (is_empty) return without_optics("columns", no_picks(path));
  const FileKind kind = identify_file(path);
  if (is_cryosparc(kind)) return from_cryosparc(path, progress);
  if (kind != FileKind::kStar) return from_lines(path, kind);
  std::vector<Table> blocks = read_star(path);
  const auto list = std::ranges::find_if(blocks, [](const Table& block) { return block.has(kListedFile); });
  if (may_list && list != blocks.end())
    return without_optics("star", read_listed_files(*list, root, progress));
  return from_blocks(path, std::move(blocks));
}

Table read_listed_files(const Table& list, const fs::path& root, Progress& progress) {
  const PathSearch search(list.source, root);
  Table all = no_picks(list.source);
  for (std::size_t row = 0; row < list.rows(); ++row) {
    const std::string name = list.text(kListedFile, row);
    const std::optional<fs::path> file = search.find(name);
    if (!file) {
      throw InputError(list.source, "its file " + name + " is missing; tried " + search.list_places(name),
                       "Run from the project's folder, or give the files of picks themselves.");
    }
    Table rows = read_any(*file, root, false, progress).table.rows;
    check_coordinates(rows);
    rows.fill(kMicrograph, list.text(kMicrograph, row));
    append_picks(all, rows);
  }
  return all;
}

}  // namespace

PickFile read_pick_file(const fs::path& path, const fs::path& root, Progress& progress) {
  PickFile file = read_any(path, root, true, progress);
  Table& rows = file.table.rows;
  check_coordinates(rows);
  if (!rows.has(kMicrograph))
    rows.fill(kMicrograph, without_known_extension(fs::absolute(path)).string() + ".mrc");
  return file;
}

bool holds_picks(const fs::path& path, FileKind kind) {
  if (kind != FileKind::kStar && kind != FileKind::kUnknown) return false;
  if (kind == FileKind::kUnknown &&
      InputStream(path).read(kHeadBytes).find(std::string(2, '\0')) != std::string::npos)
    return false;
  std::string head;
  TextStream(path).read_more(head);
  if (kind == FileKind::kUnknown) return starts_as_pick_columns(head);
  const auto has = [&](std::string_view label) { return head.find(label) != std::string::npos; };
  // A movie's motion file lists its hot pixels by these columns too.
  return (has("_rlnCoordinateX") || has("_CoordinateX")) && !has("_rlnImageName") &&
         !has("data_hot_pixels") && !has("data_global_shift");
}

void append_picks(Table& rows, const Table& more) {
  if (more.rows() == 0) return;
  if (rows.rows() == 0) {
    const std::string source = rows.source;
    rows = more;
    rows.source = source;
    rows.remove("rlnOpticsGroup");
    return;
  }
  std::vector<std::string> labels;
  for (const Column& column : rows.columns()) labels.push_back(column.name());
  for (const std::string& label : labels) {
    const Column* from = more.find(label);
    if (from == nullptr) rows.remove(label);
    Column* to = rows.find(label);
    for (std::size_t row = 0; to != nullptr && row < more.rows(); ++row) to->push_back(from->text(row));
  }
  count_work();
}

}  // namespace frazil
