#include "jobs/exposures.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "core/hash.hpp"
#include "core/random.hpp"
#include "formats/mrc.hpp"
#include "formats/path_search.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr int kLargestSide = 1 << 15;
constexpr std::array kPathLabels{"rlnMicrographMovieName", "rlnMicrographName",      "rlnMicrographNameNoDW",
                                 "rlnMicrographMetadata",  "rlnCtfPowerSpectrum",    "rlnMicrographGainName",
                                 "rlnMtfFileName",         "rlnMicrographDefectFile"};

DataKind data_kind(ExposureKind kind) {
  return kind == ExposureKind::kMovies ? DataKind::kMovies : DataKind::kMicrographs;
}

/// Makes the paths start at the job's root. One that leads nowhere stays as it is.
void reroot(const Job& job, const PathSearch& search, Table& block) {
  for (const char* label : kPathLabels) {
    if (!block.has(label)) continue;
    std::vector<std::string> paths = block.texts(label);
    for (std::string& path : paths) {
      if (const auto found = search.find(path)) path = job.table_path(*found);
      count_work();
    }
    block.set_texts(label, paths);
  }
}

fs::path without_extensions(fs::path file) {
  constexpr std::array kPacked{".gz", ".bz2", ".xz", ".zst"};
  if (std::ranges::count(kPacked, file.extension().native()) > 0) file.replace_extension();
  return file.replace_extension();
}

/// Its last `count` parts.
fs::path path_tail(const fs::path& path, std::size_t count) {
  const fs::path whole = fs::absolute(path).lexically_normal().relative_path();
  const std::vector<fs::path> parts(whole.begin(), whole.end());
  fs::path tail;
  for (const fs::path& part : std::span(parts).last(std::min(count, parts.size()))) tail /= part;
  return tail;
}

}  // namespace

std::vector<std::size_t> Exposures::good_rows() const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < size(); ++row) {
    if (faults[row].empty()) rows.push_back(row);
  }
  return rows;
}

Input exposures_input(ExposureKind kind) {
  const std::string word = exposure_word(kind);
  return {.name = word, .kind = data_kind(kind), .help = "A STAR table of " + word + "."};
}

Output exposures_output(ExposureKind kind) {
  const std::string word = exposure_word(kind);
  return {word, data_kind(kind), word + ".star",
          "The " + word + " in their given order, with all their columns."};
}

Output rejected_exposures_output(ExposureKind kind) {
  return {"rejected", data_kind(kind), "rejected.star",
          "Those that were set aside, if any, each with its reason."};
}

Exposures load_exposures(Job& job, ExposureKind kind) {
  const Source& source = job.input(exposure_word(kind));
  return load_exposures(job, read_exposure_table(source.file, kind), kind, source);
}

Exposures load_exposures(Job& job, ExposureTable table, ExposureKind kind, const Source& source) {
  std::vector<OpticsGroup> optics = read_exposure_optics(table.optics, kind);
  Exposures loaded = find_exposures(job, std::move(table), kind, source);
  loaded.optics = std::move(optics);
  return loaded;
}

Exposures find_exposures(Job& job, ExposureTable table, ExposureKind kind, const Source& source) {
  job.progress().begin(std::string("Finding the ") + exposure_word(kind), 0);
  const PathSearch search(source.file, source.root);
  Exposures loaded{kind, {}, {}, group_indices(table), {}, {}};
  std::set<fs::path> seen;
  std::vector<std::uint64_t> ids;
  for (const std::string& name : table.rows.texts(exposure_label(kind))) {
    const std::optional<fs::path> found = search.find(name);
    loaded.files.push_back(found ? path_from_root(*found, fs::current_path()) : fs::path(name));
    std::string& fault = loaded.faults.emplace_back();
    if (!found) fault = "was not found at " + search.list_places(name);
    if (found && !seen.insert(found->lexically_normal()).second) fault = "is listed twice";
    ids.push_back(Random{hash_text(found ? job.table_path(*found) : name)}.bits());
    count_work();
  }
  if (!table.rows.has("frazilUid")) table.rows.set_ids("frazilUid", ids);
  table.rows.remove(kRejectionLabel);
  reroot(job, search, table.optics);
  reroot(job, search, table.rows);
  loaded.table = std::move(table);
  return loaded;
}

fs::path file_in_table(const Job& job, const std::string& path) {
  return path_from_root(job.root() / path, fs::current_path());
}

std::vector<fs::path> exposure_names(const Exposures& exposures) {
  constexpr std::size_t kDeepest = 64;
  std::map<fs::path, std::vector<std::size_t>> namesakes;
  for (std::size_t row = 0; row < exposures.size(); ++row)
    namesakes[without_extensions(exposures.files[row].filename())].push_back(row);
  std::vector<fs::path> names(exposures.size());
  for (const auto& [name, rows] : namesakes) {
    std::set<fs::path> distinct;
    for (std::size_t depth = 1; distinct.size() < rows.size() && depth <= kDeepest; ++depth) {
      distinct.clear();
      for (const std::size_t row : rows)
        distinct.insert(names[row] = without_extensions(path_tail(exposures.files[row], depth)));
    }
    // No folder tells a.tif from a.mrc.
    for (std::size_t i = 0; distinct.size() < rows.size() && i < rows.size(); ++i)
      names[rows[i]] = i == 0 ? name : std::to_string(i + 1) / name;
  }
  return names;
}

Volume read_micrograph(const Exposures& micrographs, std::size_t row) {
  const fs::path& file = micrographs.files[row];
  const MrcReader reader(file);
  const Shape shape = reader.header().stored;
  if (shape.nz != 1) {
    throw InputError(file, "holds " + std::to_string(shape.nz) + " images, not one",
                     "If it is a movie, import it with --movies and run `frazil motion`.");
  }
  if (std::max(shape.nx, shape.ny) > kLargestSide)
    throw InputError(file, "is over " + std::to_string(kLargestSide) + " pixels wide or high", "Bin it.");
  Volume image(shape, micrographs.optics_of(row).pixel_size);
  reader.read_section(0, image.section(0));
  if (!all_finite(image.section(0))) throw InputError(file, "holds NaN or infinity", "Make it again.");
  if (std::ranges::adjacent_find(image, std::not_equal_to<>()) == image.end())
    throw InputError(file, "is blank: all its pixels are equal", "Leave it out.");
  return image;
}

Shape largest_micrograph(const Exposures& micrographs) {
  constexpr int kTriedInEachGroup = 8;
  Shape largest{1, 1, 1};
  std::vector<int> tried(micrographs.optics.size());
  for (const std::size_t row : micrographs.good_rows()) {
    if (tried[micrographs.groups[row]] == kTriedInEachGroup) continue;
    try {
      const Shape shape = MrcReader(micrographs.files[row]).header().stored;
      largest = {std::max(largest.nx, shape.nx), std::max(largest.ny, shape.ny), 1};
      ++tried[micrographs.groups[row]];
    } catch (const InputError&) {
      continue;  // It will be set aside in its turn.
    }
  }
  return largest;
}

void save_faults(Job& job, const Exposures& exposures) {
  save_faults(job, exposures, rejected_exposures_output(exposures.kind));
}

void save_faults(Job& job, const Exposures& exposures, const Output& rejected) {
  constexpr std::size_t kNamed = 5;
  const std::string word = exposure_word(exposures.kind);
  std::vector<std::size_t> rows;
  std::vector<std::string> reasons;
  for (std::size_t row = 0; row < exposures.size(); ++row) {
    if (exposures.faults[row].empty()) continue;
    rows.push_back(row);
    reasons.push_back(exposures.faults[row]);
    std::ranges::replace(reasons.back(), '\n', ' ');
  }
  if (rows.size() == exposures.size()) {
    throw InputError(exposures.files[0], reasons[0] + (rows.size() > 1 ? "; and no other can be used" : ""),
                     "Check the " + word + " with `frazil inspect`, and the paths in their table.");
  }
  const std::string title = exposures.kind == ExposureKind::kMovies ? "Movies" : "Micrographs";
  job.result(word, exposures.size() - rows.size(), title);
  const bool is_own = rejected.name == rejected_exposures_output(exposures.kind).name;
  const std::string label = is_own ? "Set aside" : title + " set aside";
  job.result(is_own ? "set_aside" : word + "_set_aside", rows.size(), rows.empty() ? "" : label);
  if (rows.empty()) {
    fs::remove(job.folder() / rejected.file);  // of an earlier run, whose faults have been mended
    return;
  }
  ExposureTable table = select_particles(exposures.table, rows);
  table.rows.set_texts(kRejectionLabel, reasons);
  write_particle_table(job.output(rejected), table);
  for (std::size_t i = 0; i < std::min(kNamed, rows.size()); ++i)
    job.progress().warn("Set aside " + exposures.files[rows[i]].string() + ": " + reasons[i] + ".");
  if (rows.size() > kNamed)
    job.progress().warn(std::to_string(rows.size() - kNamed) + " more were set aside; see " + rejected.file +
                        ".");
}

void write_good_exposures(Job& job, const Exposures& exposures, ExposureKind kind) {
  ExposureTable table = select_particles(exposures.table, exposures.good_rows());
  table.rows.name = exposure_word(kind);
  if (kind != exposures.kind) job.result(table.rows.name, table.rows.rows());
  write_particle_table(job.output(exposure_word(kind)), table);
}

void save_exposures(Job& job, const Exposures& exposures, ExposureKind kind) {
  save_faults(job, exposures);
  write_good_exposures(job, exposures, kind);
}

}  // namespace frazil
