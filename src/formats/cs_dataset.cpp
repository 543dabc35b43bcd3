#include "formats/cs_dataset.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <sstream>
#include <utility>

#include "core/error.hpp"
#include "core/table.hpp"
#include "formats/file_kind.hpp"
#include "formats/path_search.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

const RecordField& uid_field(const RecordArray& array) {
  if (const RecordField* field = array.find("uid")) return *field;
  throw InputError(array.path(), "has no field uid, by which files are joined",
                   "Export it again from CryoSPARC.");
}

/// For each row of `main`, the row of `other` that has its uid.
std::vector<std::uint32_t> match_uids(const RecordArray& main, const RecordArray& other) {
  const RecordField &main_uid = uid_field(main), &other_uid = uid_field(other);
  std::vector<std::pair<std::uint64_t, std::uint32_t>> index(other.rows());
  for (std::uint32_t row = 0; row < index.size(); ++row) index[row] = {other.whole(other_uid, row), row};
  std::ranges::sort(index);
  count_work();
  std::vector<std::uint32_t> rows(main.rows());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::uint64_t uid = main.whole(main_uid, row);
    const auto found = std::ranges::lower_bound(index, std::pair{uid, 0U});
    if (found == index.end() || found->first != uid) {
      throw InputError(other.path(),
                       "lacks the particle with uid " + std::to_string(uid) + ", which is row " +
                           std::to_string(row + 1) + " of " + main.path().string(),
                       "Give the passthrough file of the same job and output.");
    }
    rows[row] = found->second;
  }
  return rows;
}

bool is_passthrough(const fs::path& file) {
  return file.filename().string().find("passthrough") != std::string::npos;
}

/// "J209" in cryosparc_P9_J209_005_particles.cs; empty if the name has no such part.
std::string job_number(const fs::path& file) {
  std::istringstream name(file.stem());
  for (std::string part; std::getline(name, part, '_');) {
    if (part.size() > 1 && part[0] == 'J' && parse_integer(part.substr(1))) return part;
  }
  return {};
}

std::vector<fs::path> passthroughs_beside(const fs::path& main) {
  std::vector<fs::path> files;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(main).parent_path(), unreadable)) {
    const fs::path file = main.parent_path() / entry.path().filename();
    if (file.extension() != ".cs" || !is_passthrough(file)) continue;
    if (job_number(file).empty() || job_number(main).empty() || job_number(file) == job_number(main))
      files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

std::vector<fs::path> find_passthrough(const fs::path& main, Progress& progress) {
  const std::vector<fs::path> candidates = passthroughs_beside(main);
  if (candidates.empty() || is_passthrough(main) || identify_file(main) != FileKind::kCs) return {};
  const RecordArray array(main);
  // A classification writes one for each class and one for all, so a file of the same length is preferred.
  std::vector<fs::path> same, longer;
  for (const fs::path& file : candidates) {
    try {
      const RecordArray other(file);
      match_uids(array, other);
      (other.rows() == array.rows() ? same : longer).push_back(file);
    } catch (const InputError&) {
      continue;  // It belongs to another output.
    }
  }
  std::vector<fs::path> fitting = same.empty() ? longer : same;
  if (fitting.size() == 1) progress.note("Joined the passthrough file " + fitting[0].string() + ".");
  if (fitting.size() <= 1) return fitting;
  progress.warn("Both " + fitting[0].string() + " and " + fitting[1].string() + " fit " + main.string() +
                ", so neither was joined. Choose one with `frazil import --passthrough`.");
  return {};
}

CsGroup read_cs_group(const fs::path& path) {
  constexpr std::size_t kMaxBytes = std::size_t{4} << 20U;
  // YAML can repeat a long value by its name, so the file's length bounds neither.
  constexpr std::size_t kMaxResults = 10'000, kLongestName = PATH_MAX;
  constexpr const char* kGiveGroup = "Give a .csg file as CryoSPARC writes it.";
  CsGroup group;
  try {
    const YAML::Node root = YAML::Load(read_text(path, kMaxBytes));
    if (root["group"]) group.type = root["group"]["type"].as<std::string>("");
    for (const auto& entry : root["results"]) {
      group.results.push_back({entry.first.as<std::string>(), entry.second["metafile"].as<std::string>(),
                               entry.second["num_items"].as<std::uint64_t>(0)});
      const CsResult& last = group.results.back();
      if (group.results.size() > kMaxResults || last.prefix.size() + last.metafile.size() > kLongestName)
        throw InputError(path, "has more than 10000 results, or a name that is too long for a file",
                         kGiveGroup);
    }
  } catch (const YAML::Exception& error) {
    throw InputError(path, "is no sound result group: " + std::string(error.what()), kGiveGroup);
  }
  if (group.results.empty()) throw InputError(path, "is empty: it lists no results", kGiveGroup);
  return group;
}

CsDataset::CsDataset(const fs::path& path, std::span<const fs::path> passthroughs) {
  if (identify_file(path) == FileKind::kCsg) {
    add_group(path);
  } else {
    take_fields(join(path), "");
  }
  for (const fs::path& file : passthroughs) take_fields(join(file), "");
}

void CsDataset::add_group(const fs::path& path) {
  CsGroup group = read_cs_group(path);
  // The job's own file comes first, and so gives the rows.
  std::ranges::stable_partition(group.results,
                                [](const CsResult& result) { return !is_passthrough(result.metafile); });
  const PathSearch search(path);
  for (const CsResult& result : group.results) {
    const std::optional<fs::path> file = search.find(result.metafile);
    if (!file) {
      throw InputError(
          path,
          "its file " + result.metafile + " was not found; tried " + search.list_places(result.metafile),
          "Copy the job's .cs files along with it.");
    }
    const Part& part = join(*file);
    take_fields(part, "uid");
    take_fields(part, result.prefix + "/");
  }
}

const CsDataset::Part& CsDataset::join(const fs::path& file) {
  for (const Part& part : parts_) {
    if (part.array.path() == file) return part;
  }
  Part& part = parts_.emplace_back(Part{RecordArray(file), {}});
  if (parts_.size() > 1) {
    part.rows = match_uids(parts_.front().array, part.array);
  } else {
    part.rows.resize(rows());
    std::iota(part.rows.begin(), part.rows.end(), 0);
  }
  return part;
}

void CsDataset::take_fields(const Part& part, std::string_view prefix) {
  for (const RecordField& field : part.array.fields()) {
    if (field.name.starts_with(prefix) && find(field.name) == nullptr)
      fields_.emplace_back(part.array, field, part.rows);
  }
}

std::vector<fs::path> CsDataset::files() const {
  std::vector<fs::path> paths;
  for (const Part& part : parts_) paths.push_back(part.array.path());
  return paths;
}

const CsField* CsDataset::find(std::string_view name) const {
  const auto found = std::ranges::find(fields_, name, &CsField::name);
  return found == fields_.end() ? nullptr : &*found;
}

}  // namespace frazil
