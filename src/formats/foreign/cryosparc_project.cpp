// Which files of each CryoSPARC job hold its results. A .csg file says so; failing that, the names do.
#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/table.hpp"
#include "formats/cs_dataset.hpp"
#include "formats/foreign/cryosparc_job.hpp"
#include "formats/foreign/foreign_project.hpp"
#include "formats/path_search.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// The first part of a job type that is found in it decides which of Frazil's it is like.
constexpr std::array kLikenesses{std::pair{"import", "import"},
                                 std::pair{"class_2D", "classify-2d"},
                                 std::pair{"select_2D", "select"},
                                 std::pair{"abinit", "ab-initio"},
                                 std::pair{"hetero_refine", "refine-heterogeneous"},
                                 std::pair{"class_3D", "classify-3d"},
                                 std::pair{"ctf_refine", "refine-ctf"},
                                 std::pair{"local_refine", "refine-local"},
                                 std::pair{"nonuniform_refine", "refine-nonuniform"},
                                 std::pair{"homo_refine", "refine"},
                                 std::pair{"homo_reconstruct", "reconstruct"},
                                 std::pair{"reference_motion", "polish"},
                                 std::pair{"motion", "motion"},
                                 std::pair{"ctf_estimation", "ctf"},
                                 std::pair{"curate", "curate"},
                                 std::pair{"pick", "pick"},
                                 std::pair{"topaz", "pick"},
                                 std::pair{"extract", "extract"},
                                 std::pair{"sharpen", "postprocess"},
                                 std::pair{"subtract", "subtract"}};

/// The results of a volume, and the flags of `external` that take them. Of two for one flag, the first wins.
constexpr std::array kVolumeResults{std::pair{"map", "map"},
                                    std::pair{"map_sharp", "sharpened"},
                                    std::pair{"map_half_A", "half-a"},
                                    std::pair{"map_half_B", "half-b"},
                                    std::pair{"mask", "mask"},
                                    std::pair{"mask_fsc_auto", "mask"},
                                    std::pair{"mask_fsc", "mask"},
                                    std::pair{"mask_refine", "mask"},
                                    std::pair{"map_locres", "local-resolution"}};

/// For each output, the file with this extension that is of its last iteration.
std::map<std::string, fs::path> last_files(const std::vector<fs::path>& files, const char* extension) {
  const auto rank = [](const fs::path& file) {
    const CsFileName name = parse_cs_name(file);
    return std::pair{!name.is_passthrough, name.iteration};
  };
  std::map<std::string, fs::path> last;
  for (const fs::path& file : files) {
    if (file.extension() != extension) continue;
    fs::path& best = last.try_emplace(parse_cs_name(file).output, file).first->second;
    if (rank(file) > rank(best)) best = file;
  }
  return last;
}

/// The .csg files that can be read, and the .cs files of the outputs that those do not cover.
std::map<std::string, fs::path> outputs_among(const std::vector<fs::path>& files) {
  std::map<std::string, fs::path> loose = last_files(files, ".cs");
  for (const auto& [output, file] : last_files(files, ".csg")) {
    try {
      for (const CsResult& result : read_cs_group(file).results) {
        const auto listed = loose.find(parse_cs_name(result.metafile).output);
        if (listed != loose.end() && listed->second.extension() == ".cs") loose.erase(listed);
      }
      loose[output] = file;
    } catch (const InputError&) {
      loose.emplace(output, file);  // If nothing stands in for it, its fault is reported later.
    }
  }
  return loose;
}

/// 3 for "volume_class_3"; -1 for an output that is not one class's.
std::int64_t class_of_output(const std::string& output) {
  constexpr std::string_view kMark = "_class_";
  const std::size_t at = output.rfind(kMark);
  return at == std::string::npos ? -1 : parse_integer(output.substr(at + kMark.size())).value_or(-1);
}

/// The outputs that a user would go on with come first.
std::vector<std::pair<std::string, fs::path>> in_order_of_interest(
    const std::map<std::string, fs::path>& all) {
  std::vector<std::pair<std::string, fs::path>> outputs(all.begin(), all.end());
  std::ranges::stable_sort(outputs, {}, [](const auto& output) {
    const std::string& name = output.first;
    const auto is_in_name = [&](const char* word) { return name.find(word) != std::string::npos; };
    return std::tuple{
        std::ranges::any_of(std::array{"excluded", "rejected", "unused", "incomplete"}, is_in_name),
        class_of_output(name), name.size()};
  });
  return outputs;
}

/// The prefixes of its fields, such as "ctf"; none if it has no rows.
std::set<std::string> results_of(const fs::path& file) {
  std::set<std::string> results;
  if (file.extension() == ".csg") {
    for (const CsResult& result : read_cs_group(file).results) {
      if (result.items != std::uint64_t{0}) results.insert(result.prefix);
    }
    return results;
  }
  Progress unheard;
  const CsDataset dataset(file, find_passthrough(file, unheard));
  for (const CsField& field : dataset.fields()) {
    if (dataset.rows() > 0) results.insert(field.name().substr(0, field.name().find('/')));
  }
  return results;
}

std::string role_of_output(const std::string& output, const std::set<std::string>& results) {
  const bool is_templates =
      output.find("class_averages") != std::string::npos || output.find("templates") != std::string::npos;
  if (results.contains("blob")) return is_templates ? "classes" : "particles";
  if (results.contains("location")) return "picks";
  if (results.contains("micrograph_blob")) return "micrographs";
  if (results.contains("movie_blob")) return "movies";
  // Without its passthrough file, a table of particles is still worth an error that says so.
  return results.contains("alignments3D") || results.contains("alignments2D") ? "particles" : "";
}

class CryosparcJobReader {
 public:
  CryosparcJobReader(ForeignJob job, std::vector<fs::path> files)
      : job_(std::move(job)), files_(std::move(files)) {
    job_.facts = {{"program", "CryoSPARC"}};
  }

  /// The job, and then one for each further table of its.
  std::vector<ForeignJob> read(bool takes_unfinished) && {
    if (is_file(job_.folder / "job.json"))
      job_.tolerate([&] { take_record(read_cryosparc_job(job_.folder / "job.json"), takes_unfinished); });
    if (job_.obstacle.empty()) {
      for (const auto& output : in_order_of_interest(outputs_among(files_)))
        job_.tolerate([&] { take_output(output.first, output.second); });
      take_named_maps();
      for (std::int64_t i = 0; class_maps_.contains(i); ++i)
        job_.files["class-maps"].push_back(class_maps_[i]);
    }
    further_.insert(further_.begin(), std::move(job_));
    return std::move(further_);
  }

 private:
  void take_record(const CryosparcJob& record, bool takes_unfinished) {
    if (!record.title.empty() && !record.title.starts_with("New Job")) job_.title += " " + record.title;
    job_.parents = record.parents;
    if (!record.version.empty()) job_.facts["program"] += " " + record.version;
    if (!record.type.empty()) job_.facts["step"] = record.type;
    for (const auto& [part, like] : kLikenesses) {
      if (record.type.find(part) != std::string::npos) job_.facts.emplace("like", like);
    }
    for (const auto& [name, value] : record.parameters) {
      std::string& settings = job_.facts["settings"];
      settings += (settings.empty() ? "" : " ") + name + "=" + value;
      if (name.ends_with("_symmetry")) job_.facts["symmetry"] = value;
    }
    warn_of_setting();
    if (!takes_unfinished && !record.status.empty() && record.status != "completed")
      job_.obstacle = "its status is " + record.status;
    if (record.is_deleted) job_.obstacle = "it was deleted";
  }

  void warn_of_setting() {
    const auto symmetry = job_.facts.find("symmetry");
    if (symmetry == job_.facts.end()) return;
    const std::string& name = symmetry->second;
    if (name.find_first_of("Dd") != 0 || parse_integer(name.substr(1)).value_or(0) % 2 == 0) return;
    job_.warnings.push_back(
        formatted("CryoSPARC's {0} lies a quarter-turn from Frazil's. Before imposing it on these poses, "
                  "turn them with "
                  "`frazil align-map --symmetry {0}`, with this job as --map and --particles",
                  name));
  }

  void take_output(const std::string& output, const fs::path& file) {
    const std::set<std::string> results = results_of(file);
    const std::string role = role_of_output(output, results);
    if (role.empty()) {
      if (std::ranges::any_of(kVolumeResults, [&](const auto& one) { return results.contains(one.first); }))
        take_volume(output, file);
    } else if (job_.files.try_emplace(role, std::vector{file}).second) {
      has_all_classes_ |= role == "particles" && class_of_output(output) < 0;
      if (role == "movies") take_gain(file);
    } else if (role != "classes" && !(has_all_classes_ && class_of_output(output) >= 0)) {
      further_.emplace_back(further_output(job_, output)).files[role] = {file};
    }
  }

  /// The file that a result's first row names; empty if it names none.
  fs::path named_file(const CsDataset& dataset, const std::string& result) {
    const CsField* field = dataset.find(result + "/path");
    if (field == nullptr || dataset.rows() == 0 || field->text(0).empty()) return {};
    const fs::path name = field->text(0);
    if (const auto found = PathSearch(field->file(), job_.folder.parent_path()).find(name)) return *found;
    if (fs::path beside = job_.folder / name.filename(); is_file(beside)) return beside;
    job_.warnings.push_back(name.string() + " is missing");
    return {};
  }

  void take_gain(const fs::path& file) {
    const fs::path gain = named_file(CsDataset(file, {}), "gain_ref_blob");
    if (!gain.empty()) job_.files["gain"] = {gain};
  }

  void take_map(const std::string& role, std::int64_t of_class, const fs::path& file) {
    if (of_class < 0) job_.files.try_emplace(role, std::vector{file});
    if (of_class >= 0 && role == "map") class_maps_.emplace(of_class, file);
  }

  void take_volume(const std::string& output, const fs::path& file) {
    const CsDataset volume(file, {});
    for (const auto& [result, role] : kVolumeResults) {
      if (const fs::path map = named_file(volume, result); !map.empty())
        take_map(role, class_of_output(output), map);
    }
  }

  /// For maps that were downloaded without their .cs files.
  void take_named_maps() {
    const std::map<std::string, fs::path> maps = last_files(files_, ".mrc");
    for (const auto& [result, role] : kVolumeResults) {
      if (const auto map = maps.find("volume_" + std::string(result)); map != maps.end())
        take_map(role, -1, map->second);
    }
    for (const auto& [output, file] : maps) {
      if (output == "volume" || output.starts_with("volume_class_"))
        take_map("map", class_of_output(output), file);
      if (output == "class_averages") job_.files.try_emplace("classes", std::vector{file});
    }
  }

  ForeignJob job_;
  std::vector<fs::path> files_;
  std::vector<ForeignJob> further_;
  std::map<std::int64_t, fs::path> class_maps_;
  bool has_all_classes_ = false;
};

/// 42 for J42; -1 for any other name.
std::int64_t number_of_job(const fs::path& folder) {
  const std::string name = folder.filename();
  return name.starts_with('J') ? parse_integer(name.substr(1)).value_or(-1) : -1;
}

/// The folders that hold results, down to those in exports/groups/. What lies below a job is its own.
void find_job_folders(const fs::path& folder, int depth, std::vector<fs::path>& found) {
  constexpr int kDeepest = 3;
  std::vector<fs::path> entries = folder_entries(folder);
  const bool holds_results = std::ranges::any_of(
      entries, [](const fs::path& file) { return file.extension() == ".cs" || file.extension() == ".csg"; });
  const bool is_job = number_of_job(folder) >= 0 && is_file(folder / "job.json");
  if (holds_results || is_job) found.push_back(folder);
  if (depth == kDeepest || is_job || (holds_results && depth > 0)) return;
  std::erase_if(entries, [](const fs::path& entry) {
    std::error_code error;
    return !fs::is_directory(entry, error);
  });
  // A project's other folders hold its exports, which repeat its jobs, and the sessions of Live.
  if (std::ranges::any_of(entries, [](const fs::path& entry) { return number_of_job(entry) >= 0; }))
    std::erase_if(entries, [](const fs::path& entry) { return number_of_job(entry) < 0; });
  std::ranges::stable_sort(entries, {}, number_of_job);
  for (const fs::path& entry : entries) find_job_folders(entry, depth + 1, found);
}

/// Downloads of several jobs may share a folder, and are told apart by their names. The files of a single job
/// have no key.
std::map<std::string, std::vector<fs::path>> files_by_job(const fs::path& folder) {
  const std::vector<fs::path> files = folder_entries(folder);
  std::map<std::string, std::vector<fs::path>> jobs;
  for (const fs::path& file : files) {
    if (file.extension() == ".cs" || file.extension() == ".csg" || file.extension() == ".mrc")
      jobs[parse_cs_name(file).job].push_back(file);
  }
  const bool has_several = jobs.size() - jobs.count("") > 1 && !is_file(folder / "job.json");
  if (!has_several) return {{"", files}};
  return jobs;
}

}  // namespace

ForeignProject read_cryosparc_project(const fs::path& folder, bool takes_unfinished) {
  const fs::path top = fs::canonical(folder);
  ForeignProject project{top, number_of_job(top) >= 0 ? top.parent_path() : top, {}};
  std::vector<fs::path> folders;
  find_job_folders(top, 0, folders);
  for (const fs::path& one : folders) {
    const std::string name = one == top ? top.filename() : one.lexically_relative(top);
    for (auto& [part, files] : files_by_job(one)) {
      const ForeignJob whole{.name = name, .title = name, .folder = one};
      CryosparcJobReader reader(part.empty() ? whole : further_output(whole, part), std::move(files));
      std::ranges::move(std::move(reader).read(takes_unfinished), std::back_inserter(project.jobs));
    }
  }
  return project;
}

}  // namespace frazil
