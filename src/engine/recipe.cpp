#include "engine/recipe.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "engine/catalog/summary.hpp"
#include "engine/workflows.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// "J3.half_a" in place of J3/half_a.mrc, which is what it means to a workflow.
std::string named_output(const Project& project, const std::string& path) {
  const int number = job_of_source(path);
  if (number == 0) return path;
  try {
    for (const Output& output : read_record(project.folder_of(number)).value_or(JobRecord()).outputs) {
      if (path == job_name(number) + "/" + output.file) return job_name(number) + "." + output.name;
    }
  } catch (const InputError&) {
    return path;  // The file may well be sound.
  }
  return path;
}

std::string from_here(const Project& project, const std::string& source) {
  if (source.starts_with('~')) return source;
  return path_from_root(project.root() / source, fs::current_path());
}

void go_to_directory(const Project& project, const Recipe& recipe) {
  std::error_code is_gone;
  fs::current_path(project.root() / recipe.directory, is_gone);
  if (is_gone) fs::current_path(project.root());
}

/// Whether it can be looked for now. If not, this checks what it can.
bool is_available(const Project& project, const std::string& source) {
  const int parent = job_of_source(source);
  if (parent == 0) return true;
  project.require_job(parent);
  const JobSummary job = summarise(project.folder_of(parent));
  const auto type = std::ranges::find(all_job_types(), job.type, &JobType::name);
  if (type != all_job_types().end() && job.state != JobPhase::kDone) check_output_name(*type, source);
  return job.state == JobPhase::kDone || job.state == JobPhase::kCleaned || job.state == JobPhase::kDamaged;
}

}  // namespace

void check_output_name(const JobType& parent, const std::string& source) {
  const std::size_t dot = source.find('.');
  // A job may have outputs that it does not declare, such as class_07, so only a near miss is sure to be
  // wrong.
  if (dot == std::string::npos || source.find('/') != std::string::npos ||
      source.find_first_of("0123456789", dot) != std::string::npos)
    return;
  std::string name = source.substr(dot + 1);
  std::ranges::replace(name, '-', '_');
  std::vector<std::string> names(parent.outputs.size());
  std::ranges::transform(parent.outputs, names.begin(), &Output::name);
  if (std::ranges::count(names, name) > 0 || !nearest_word(name, names)) return;
  throw InputError(source, "names no output of a " + parent.name + " job",
                   spelling_hint(name, names) + "See frazil " + parent.name + " --help.");
}

int job_of_source(const std::string& source) {
  const std::string first = source.substr(0, source.find('/'));
  return job_number(first.size() < source.size() ? first : first.substr(0, first.find('.'))).value_or(0);
}

std::set<int> Recipe::parents() const {
  std::set<int> numbers;
  for (const auto& input : inputs) {
    for (const std::string& source : input.second) numbers.insert(job_of_source(source));
  }
  numbers.erase(0);
  return numbers;
}

std::vector<std::string> Recipe::command() const {
  std::vector<std::string> words{"frazil", type};
  for (const auto& [name, sources] : inputs) {
    words.push_back("--" + name);
    words.insert(words.end(), sources.begin(), sources.end());
  }
  for (const auto& [name, text] : parameters) words.push_back("--" + name + "=" + text);
  return words;
}

Recipe recipe_from(const Project& project, const JobType& type, const JobTexts& texts) {
  Recipe recipe{.type = type.name,
                .parameters = texts.parameters,
                .directory = path_from_root(fs::current_path(), project.root())};
  for (const auto& [name, sources] : texts.inputs) {
    for (const std::string& source : sources) {
      std::string path = source.starts_with('~') ? source : project.from_root(project.locate(source));
      // A file of the user's that is called J3.star is not J3's.
      if (path.find('/') == std::string::npos && job_of_source(path) != 0 && fs::is_regular_file(source))
        path.insert(0, "./");
      recipe.inputs[name].push_back(path);
    }
  }
  return recipe;
}

Recipe recipe_from(const Project& project, const JobRecord& record) {
  Recipe recipe{.type = record.type, .directory = project.from_root(record.root / record.directory)};
  for (const std::string& name : record.given) {
    if (record.parameters.has(name)) recipe.parameters[name] = record.parameters.all().at(name).exact_text();
  }
  if (record.seed != 1) recipe.parameters["seed"] = std::to_string(record.seed);
  if (record.requested.device != "auto") recipe.parameters["device"] = record.requested.device;
  if (record.requested.gpus != 1) recipe.parameters["gpus"] = std::to_string(record.requested.gpus);
  if (record.tasks > 1) recipe.parameters["tasks"] = std::to_string(record.tasks);
  if (record.nodes > 1 && record.tasks % record.nodes == 0)
    recipe.parameters["nodes"] = std::to_string(record.nodes);
  for (const auto& [name, sources] : record.inputs) {
    for (const Source& source : sources)
      recipe.inputs[name].push_back(named_output(project, project.from_root(source.file)));
  }
  return recipe;
}

void check_recipe(const Project& project, const JobType& type, const Recipe& recipe) {
  go_to_directory(project, recipe);
  JobType checkable = type;
  JobTexts texts{recipe.parameters, {}, {}};
  for (Input& input : checkable.inputs) {
    if (!recipe.inputs.contains(input.name)) continue;
    input.optional = true;
    for (const std::string& source : recipe.inputs.at(input.name)) {
      if (is_available(project, source)) texts.inputs[input.name].push_back(from_here(project, source));
    }
  }
  make_request(checkable, texts);
}

JobRequest request_from(const Project& project, const JobType& type, const Recipe& recipe, int number) {
  go_to_directory(project, recipe);
  JobTexts texts{recipe.parameters, recipe.inputs, recipe.command()};
  for (auto& input : texts.inputs) {
    for (std::string& source : input.second) source = from_here(project, source);
  }
  JobRequest request = make_request(type, texts);
  request.folder = project.job_folder(number);
  request.record.root = project.root();
  return request;
}

}  // namespace frazil
