// Which files of each RELION job hold its results. Tables are told by their columns, as RELION's names for
// the kinds of node change with each version.
#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "core/format.hpp"
#include "formats/foreign/foreign_project.hpp"
#include "formats/foreign/relion_pipeline.hpp"
#include "formats/star.hpp"
#include "formats/stream.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;
using RelionOptions = std::map<std::string, std::string>;

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Enough of a STAR file to hold the labels of its main block, after any number of optics groups.
std::string star_head(const fs::path& file) {
  constexpr std::size_t kEnough = std::size_t{1} << 20U;
  std::string head;
  for (TextStream stream(file); head.size() < kEnough && stream.read_more(head);) {
  }
  return head;
}

/// The flag of `external` that takes this table, or nothing.
std::string role_of_table(const fs::path& file) {
  constexpr std::array kRoles{
      std::pair{"_rlnReferenceImage", "classes"},      std::pair{"_rlnImageName", "particles"},
      std::pair{"_rlnMicrographCoordinates", "picks"}, std::pair{"_rlnCoordinateX", "picks"},
      std::pair{"_rlnMicrographName", "micrographs"},  std::pair{"_rlnMicrographMovieName", "movies"},
      std::pair{"_rlnFinalResolution", "fsc"}};
  const std::string head = star_head(file);
  for (const auto& [label, role] : kRoles) {
    if (contains(head, label)) return role;
  }
  return "";
}

std::string role_of_node(const fs::path& file, bool is_mask) {
  const std::string name = file.filename();
  if (name.starts_with("coords_suffix")) return "picks";
  if (name.ends_with(".star")) return role_of_table(file);
  if (name.ends_with(".mrcs")) return "classes";
  if (!name.ends_with(".mrc") && !name.ends_with(".map")) return "";
  if (is_mask || name == "mask.mrc") return "mask";
  if (name == "postprocess_masked.mrc" || name == "relion_locres_fscs.mrc") return "";
  if (name == "postprocess.mrc") return "sharpened";
  if (name == "relion_locres.mrc") return "local-resolution";
  if (contains(name, "half1")) return "half-a";
  return contains(name, "half2") ? "half-b" : "map";
}

/// The number after `mark` in a name such as run_ct25_it030_data.star; -1 if there is none.
std::int64_t number_after(const std::string& name, const std::string& mark) {
  const std::size_t at = name.rfind(mark);
  if (at == std::string::npos) return -1;
  const std::size_t start = at + mark.size();
  return parse_integer(name.substr(start, name.find('_', start) - start)).value_or(-1);
}

/// What the files of a refinement's end, or else of its last iteration, start with: "run_it025".
std::string last_iteration(const fs::path& folder) {
  constexpr std::string_view kEnding = "_data.star";
  std::vector<std::tuple<bool, std::int64_t, std::int64_t, std::string>> found;
  for (const fs::path& file : folder_entries(folder)) {
    std::string name = file.filename();
    if (!name.ends_with(kEnding)) continue;
    name.resize(name.size() - kEnding.size());
    const std::int64_t iteration = number_after(name, "_it");
    // Users save their own tables beside these.
    if (iteration < 0 && !is_file(folder / (name + "_model.star")) && name != "run") continue;
    found.emplace_back(iteration < 0, iteration, number_after(name, "_ct"), name);
  }
  return found.empty() ? "" : std::get<std::string>(std::ranges::max(found));
}

RelionOptions options_of(const ForeignJob& job) {
  const fs::path note = job.folder / "note.txt";
  return is_file(note) ? read_relion_note(note) : RelionOptions();
}

class RelionJobReader {
 public:
  RelionJobReader(const fs::path& root, const RelionProcess& process)
      : root_(root),
        process_(process),
        job_{.name = process.name, .title = process.name, .folder = root / process.name} {
    if (!process.alias.empty()) job_.title += " " + fs::path(process.alias).filename().string();
    job_.parents = process.parents;
    job_.facts = {{"program", "RELION"}, {"step", process.type}};
    if (!process.like.empty()) job_.facts["like"] = process.like;
  }

  /// The job, and then one for each further table of its.
  std::vector<ForeignJob> read(bool takes_unfinished) && {
    job_.obstacle = obstacle(takes_unfinished);
    if (job_.obstacle.empty()) {
      job_.tolerate([&] { take_options(); });
      constexpr std::array kIterative{"Class2D", "Class3D", "InitialModel", "Refine3D", "MultiBody"};
      if (std::ranges::count(kIterative, process_.type) > 0) job_.tolerate([&] { take_iteration(); });
      if (job_.files.empty()) take_nodes();
      if (job_.files.contains("fsc")) job_.tolerate([&] { take_sharpening(); });
      complete();
    }
    further_.insert(further_.begin(), std::move(job_));
    return std::move(further_);
  }

 private:
  std::string obstacle(bool takes_unfinished) const {
    if (std::error_code error; !fs::is_directory(job_.folder, error)) return "its folder is gone";
    // The pipeline learns that a job has ended only when RELION next looks.
    const bool has_ended = is_file(job_.folder / "RELION_JOB_EXIT_SUCCESS");
    if (takes_unfinished || has_ended || process_.status == RelionStatus::kSucceeded) return "";
    constexpr std::array kReasons{"it is running", "it is only scheduled", "",
                                  "it failed",     "it was aborted",       "its status is unknown"};
    return kReasons.at(static_cast<std::size_t>(process_.status));
  }

  bool offer(const std::string& role, const fs::path& file) {
    if (!is_file(file)) return false;
    job_.files[role] = {file};
    return true;
  }

  void take_options() {
    // These say where and how it ran, and not what it did.
    static const std::set<std::string> kOfMachine{"o",
                                                  "j",
                                                  "gpu",
                                                  "cpu",
                                                  "pool",
                                                  "pipeline_control",
                                                  "scratch_dir",
                                                  "preread_images",
                                                  "continue",
                                                  "dont_combine_weights_via_disc",
                                                  "no_parallel_disc_io",
                                                  "only_do_unfinished"};
    const RelionOptions options = options_of(job_);
    std::string settings;
    for (const auto& [name, value] : options) {
      if (kOfMachine.contains(name) || contains(value, "/")) continue;
      settings += (settings.empty() ? "--" : " --") + name + (value.empty() ? "" : " ") + value;
    }
    if (!settings.empty()) job_.facts["settings"] = settings;
    for (const auto& [option, fact] : {std::pair{"sym", "symmetry"}, {"particle_diameter", "diameter"}}) {
      if (options.contains(option)) job_.facts[fact] = options.at(option);
    }
  }

  void take_iteration() {
    const std::string name = last_iteration(job_.folder), start = job_.folder / name;
    if (name.empty()) return;
    offer("particles", start + "_data.star");
    if (process_.type == "Class2D") {
      if (!offer("classes", start + "_model.star")) offer("classes", start + "_classes.mrcs");
    } else if (process_.type == "Refine3D") {
      if (!offer("map", start + "_class001.mrc")) offer("map", start + "_half1_class001.mrc");
      offer("half-a", start + "_half1_class001_unfil.mrc");
      offer("half-b", start + "_half2_class001_unfil.mrc");
      take_value(start + "_model.star", "rlnCurrentResolution", "resolution");
    } else {
      offer("map", job_.folder / "initial_model.mrc");
      for (int number = 1; is_file(formatted("{}_class{:03}.mrc", start, number)); ++number)
        job_.files["class-maps"].emplace_back(formatted("{}_class{:03}.mrc", start, number));
    }
    if (process_.type != "Class2D") take_value(start + "_sampling.star", "rlnSymmetryGroup", "symmetry");
  }

  void take_value(const fs::path& file, const char* label, const char* fact) {
    if (!is_file(file)) return;
    for (const Table& block : read_star(file)) {
      if (block.has(label) && block.rows() > 0) job_.facts.emplace(fact, block.text(label, 0));
    }
  }

  void take_nodes() {
    for (const RelionNode& node : process_.outputs) take_node(root_ / node.file, node.is_mask);
    if (!job_.files.empty()) return;
    // External jobs declare no outputs.
    for (const fs::path& file : folder_entries(job_.folder)) {
      if (is_file(file)) take_node(file, false);
    }
  }

  void take_node(const fs::path& file, bool is_mask) {
    if (!is_file(file)) {
      if (file.extension() != ".pdf") job_.warnings.push_back(file.string() + " is missing");
      return;
    }
    job_.tolerate([&] {
      const std::string role = role_of_node(file, is_mask);
      if (role.empty() || job_.files.try_emplace(role, std::vector{file}).second) return;
      std::error_code error;
      if ((role == "particles" || role == "micrographs" || role == "movies") &&
          !fs::equivalent(file, job_.files.at(role).front(), error))
        further_.emplace_back(further_output(job_, file.stem())).files[role] = {file};
    });
  }

  /// The half maps and the mask that it was given belong with a sharpened map.
  void take_sharpening() {
    const std::vector<Table> blocks = read_star(job_.files.at("fsc").front());
    for (const auto& [label, role] : {std::pair{"rlnUnfilteredMapHalf1", "half-a"},
                                      {"rlnUnfilteredMapHalf2", "half-b"},
                                      {"rlnMaskName", "mask"}}) {
      for (const Table& block : blocks) {
        if (!block.has(label) || block.rows() == 0) continue;
        if (const fs::path file = root_ / block.text(label, 0); !offer(role, file))
          job_.warnings.push_back(file.string() + " is missing");
      }
    }
  }

  void complete() {
    auto& files = job_.files;
    if (files.contains("half-a") && !files.contains("half-b")) {  // Only the first is a node.
      const fs::path first = files.at("half-a").front();
      std::string name = first.filename();
      if (contains(name, "half1"))
        offer("half-b", first.parent_path() / name.replace(name.rfind("half1"), 5, "half2"));
    }
    if (files.contains("particles")) files.erase("picks");  // They hold their own coordinates.
    if (process_.type == "Select" && !files.contains("particles")) job_.facts["like"] = "curate";
  }

  const fs::path& root_;
  const RelionProcess& process_;
  ForeignJob job_;
  std::vector<ForeignJob> further_;
};

/// The last that succeeded on these movies, or else the last that was tried. Null if none was.
const ForeignJob* motion_job_of(const ForeignJob& movies, const ForeignProject& project) {
  const ForeignJob* best = nullptr;
  for (const ForeignJob& job : project.jobs) {
    if (job.facts.at("step") != "MotionCorr" || job.parents.empty() || job.parents.front() != movies.name)
      continue;
    if (best == nullptr || job.obstacle.empty() || !best->obstacle.empty()) best = &job;
  }
  return best;
}

/// RELION is told of the gain only when it corrects the motion.
void add_gains(ForeignProject& project) {
  for (ForeignJob& job : project.jobs) {
    const ForeignJob* motion = job.files.contains("movies") ? motion_job_of(job, project) : nullptr;
    if (motion == nullptr) continue;
    job.tolerate([&] {
      RelionOptions options = options_of(*motion);
      for (const auto& [option, role] : {std::pair{"gainref", "gain"}, {"defect_file", "defects"}}) {
        if (!options[option].empty()) job.files[role] = {project.root / options[option]};
      }
    });
  }
}

}  // namespace

ForeignProject read_relion_project(const fs::path& pipeline, bool takes_unfinished) {
  const std::vector<RelionProcess> processes = read_relion_pipeline(pipeline);
  fs::path root = fs::canonical(fs::absolute(pipeline).parent_path());
  // Each job's folder holds a copy of the pipeline as it then stood.
  const fs::path above = root.parent_path().parent_path();
  if (std::ranges::any_of(processes, [&](const RelionProcess& one) { return above / one.name == root; }))
    root = above;
  ForeignProject project{root, root, {}};
  for (const RelionProcess& process : processes)
    std::ranges::move(RelionJobReader(root, process).read(takes_unfinished),
                      std::back_inserter(project.jobs));
  add_gains(project);
  return project;
}

}  // namespace frazil
