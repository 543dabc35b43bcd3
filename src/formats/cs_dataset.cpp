#include "formats/cs_dataset.hpp"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <climits>
#include <functional>
#include <limits>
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

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::vector<fs::path> passthroughs_beside(const fs::path& main) {
  std::vector<fs::path> files;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(fs::absolute(main).parent_path(), unreadable)) {
    const fs::path file = main.parent_path() / entry.path().filename();
    if (file.extension() != ".cs" || !is_passthrough(file)) continue;
    const std::string job = parse_cs_name(file).job, own = parse_cs_name(main).job;
    if (job.empty() || own.empty() || job == own) files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

CsFileName parse_cs_name(const fs::path& file) {
  const std::string stem = file.stem();
  std::istringstream words(stem.substr(stem.starts_with('>') ? 1 : 0));
  CsFileName name{.job = {}, .output = {}, .is_passthrough = is_passthrough(file)};
  std::string of_class;
  for (std::string word; std::getline(words, word, '_');) {
    const bool is_id = word.size() > 1 && (word[0] == 'J' || word[0] == 'P') && is_digits(word.substr(1));
    if (is_id && word[0] == 'J' && name.job.empty()) name.job = word;
    if (is_id || word == "cryosparc" || word == "passthrough" || word == "exported") continue;
    if (is_digits(word) && name.output.ends_with("_class")) {
      name.output.resize(name.output.rfind('_'));
      of_class = "_class_" + std::to_string(parse_integer(word).value_or(0));
    } else if (name.output.empty() && (word == "final" || is_digits(word))) {
      name.iteration = parse_integer(word).value_or(std::numeric_limits<std::int64_t>::max());
    } else {
      name.output += "_" + word;
    }
  }
  if (name.output.ends_with("_all_classes")) name.output.resize(name.output.rfind("_all"));
  name.output = (name.output + of_class).erase(0, 1);
  return name;
}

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
  const auto is_namesake = [&](const fs::path& file) {
    return parse_cs_name(file).output == parse_cs_name(main).output;
  };
  if (std::ranges::count_if(fitting, is_namesake) == 1) std::erase_if(fitting, std::not_fn(is_namesake));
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
      group.results.push_back({entry.first.as<std::string>(), entry.second["metafile"].as<std::string>()});
      if (const YAML::Node items = entry.second["num_items"])
        group.results.back().items = items.as<std::uint64_t>(0);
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
    take_fields(part, kOwnFieldPrefix);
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
