#include "engine/catalog/lineage.hpp"

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "engine/queue/actions.hpp"
#include "engine/workflows.hpp"
#include "host/system_files.hpp"

namespace frazil {
namespace {

/// Lists are words with blanks between them.
struct Custom {
  const char* after;   ///< job types
  const char* type;    ///< of the job that follows
  const char* inputs;  ///< The first must come from the job itself, and the others may be an ancestor's.
  const char* label;
  const char* flag = "";
};

constexpr std::array kCustoms{
    Custom{"import simulate external", "motion", "movies", "Correct motion"},
    Custom{"import simulate", "auto", "movies", "Go to a map automatically"},
    Custom{"import simulate motion external", "ctf", "micrographs", "Fit the CTF"},
    Custom{"import simulate", "auto", "micrographs", "Go to a map automatically"},
    Custom{"ctf", "curate", "micrographs", "Reject outliers", "auto"},
    Custom{"ctf curate", "pick", "micrographs", "Pick particles"},
    Custom{"pick filter-picks import external", "extract", "picks micrographs", "Extract particles"},
    Custom{"import external filter-picks", "train-picker", "picks micrographs", "Train a picker"},
    Custom{"train-picker", "pick", "picker micrographs", "Pick with this picker"},
    Custom{"extract import simulate external join subset downsample remove-duplicates", "classify-2d",
           "particles", "Classify in 2D"},
    Custom{"classify-2d", "select", "particles", "Select classes automatically", "auto"},
    Custom{"classify-2d", "pick", "templates micrographs", "Pick with these templates"},
    Custom{"select extract import simulate external join subset downsample", "ab-initio", "particles",
           "Make a first map"},
    Custom{"select", "classify-2d", "particles", "Classify again"},
    Custom{"select", "train-picker", "particles micrographs", "Train a picker"},
    Custom{"ab-initio refine-heterogeneous select extract external align-map refine-ctf polish", "refine",
           "particles map", "Refine"},
    Custom{"ab-initio refine-heterogeneous refine refine-ctf polish", "refine-nonuniform", "particles map",
           "Refine non-uniformly"},
    Custom{"refine refine-nonuniform refine-local reconstruct external", "postprocess", "half-a half-b",
           "Sharpen"},
    Custom{"refine refine-local reconstruct postprocess auto live", "local-resolution", "half-a half-b",
           "Measure local resolution"},
    Custom{"refine refine-nonuniform", "refine-ctf", "particles map", "Refine the CTF"},
    Custom{"refine refine-nonuniform refine-ctf", "polish", "particles micrographs map", "Polish"},
    Custom{"refine refine-nonuniform auto live", "check-hand", "map", "Check the hand"},
    Custom{"make-mask", "refine-local", "mask particles map", "Refine this part"},
    Custom{"make-mask", "subtract", "mask particles map", "Subtract this part"},
    Custom{"ab-initio refine refine-nonuniform", "refine-heterogeneous", "particles map",
           "Sort out junk in 3D"},
    Custom{"refine refine-nonuniform refine-local expand-symmetry", "classify-3d", "particles",
           "Classify in 3D"},
    Custom{"refine refine-nonuniform refine-local expand-symmetry", "variability", "particles",
           "Look for variability"},
    Custom{"make-mask", "classify-3d", "mask particles", "Classify this part"},
    Custom{"refine refine-nonuniform variability", "flex", "particles map", "Follow the motion"},
    Custom{"refine refine-nonuniform reconstruct postprocess auto live import", "make-mask", "map",
           "Make a mask"},
    Custom{"refine refine-nonuniform", "extract", "particles micrographs", "Extract again"},
    Custom{"refine refine-nonuniform", "pick", "map micrographs", "Pick with this map"},
    Custom{"refine refine-nonuniform refine-local reconstruct postprocess auto live", "export", "map",
           "Export"}};

constexpr std::array<std::pair<const char*, const char*>, 10> kStages{
    {{"Start", "import auto live simulate external"},
     {"Micrographs", "motion ctf curate"},
     {"Picking", "pick filter-picks train-picker extract"},
     {"2D", "classify-2d select"},
     {"3D", "ab-initio refine refine-nonuniform refine-heterogeneous reconstruct postprocess"},
     {"High resolution", "refine-ctf polish refine-local subtract"},
     {"Heterogeneity", "classify-3d variability flex"},
     {"Validation", "local-resolution check-hand compare-model resolution-by-count"},
     {"Map tools", "make-mask edit-map align-map compare-maps project-map"},
     {"Finish", "export"}}};

bool lists(const char* words, const std::string& word) {
  return std::ranges::count(split_at(words, " "), word) > 0;
}

/// The job first, and then the nearer before the farther.
std::vector<int> ancestry(Catalog& catalog, int number) {
  std::vector<int> all{number};
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const int parent : catalog.at(all[i]).parents) {
      if (std::ranges::count(all, parent) == 0) all.push_back(parent);
    }
  }
  return all;
}

std::string own_source(Catalog& catalog, int number, DataKind kind, std::string name) {
  std::ranges::replace(name, '-', '_');
  std::vector<Output> outputs = outputs_of(catalog, number);
  std::erase_if(outputs, [&](const Output& one) {
    return one.kind != kind || one.name == "rejected" || one.name == "truth";
  });
  auto found = std::ranges::find(outputs, name, &Output::name);
  if (found == outputs.end() && !name.starts_with("half_")) found = outputs.begin();
  return found == outputs.end() ? "" : job_name(number) + "." + found->name;
}

/// `import` and its like write only what they are given, and `simulate` only its kind.
bool will_write(const JobType& type, const Recipe& recipe, const Output& output) {
  if (type.name == "simulate" && output.name != "truth_map") {
    const auto kind = recipe.parameters.find("kind");
    return output.name == (kind == recipe.parameters.end() ? "particles" : kind->second);
  }
  if (!lists("import external", type.name)) return true;
  if (type.name == "import" && recipe.inputs.contains("picks")) return output.name == "picks";
  std::string flag = output.name;
  std::ranges::replace(flag, '_', '-');
  return recipe.inputs.contains(flag);
}

void inherit(Catalog& catalog, int number, const JobType& type, Recipe& recipe) {
  for (const int ancestor : ancestry(catalog, number)) {
    const Recipe earlier = find_recipe(catalog.project(), ancestor).value_or(Recipe());
    for (const char* name : {"diameter", "symmetry"}) {
      if (earlier.parameters.contains(name) &&
          std::ranges::count(type.parameters, name, &Parameter::name) > 0)
        recipe.parameters.try_emplace(name, earlier.parameters.at(name));
    }
  }
}

std::optional<Recipe> bound(Catalog& catalog, int number, const Custom& custom) {
  const JobType& type = find_job_type(all_job_types(), custom.type);
  Recipe recipe{.type = type.name};
  for (const std::string& name : split_at(custom.inputs, " ")) {
    const DataKind kind = std::ranges::find(type.inputs, name, &Input::name)->kind;
    const std::string source = (recipe.inputs.empty() ? own_source(catalog, number, kind, name)
                                                      : nearest_source(catalog, number, kind, name));
    if (source.empty()) return std::nullopt;
    recipe.inputs[name] = {source};
  }
  if (*custom.flag != '\0') recipe.parameters[custom.flag] = "yes";
  inherit(catalog, number, type, recipe);
  return recipe;
}

}  // namespace

std::vector<Output> outputs_of(Catalog& catalog, int number) {
  const JobSummary& job = catalog.at(number);
  if (job.has_outputs()) {
    try {
      return read_record(catalog.project().folder_of(number)).value_or(JobRecord()).outputs;
    } catch (const InputError&) {
      return {};
    }
  }
  const auto type = std::ranges::find(all_job_types(), job.type, &JobType::name);
  if (job.is_settled() || type == all_job_types().end()) return {};
  const Recipe recipe = find_recipe(catalog.project(), number).value_or(Recipe());
  std::vector<Output> outputs = type->outputs;
  std::erase_if(outputs, [&](const Output& output) { return !will_write(*type, recipe, output); });
  return outputs;
}

std::string nearest_source(Catalog& catalog, int number, DataKind kind, const std::string& name) {
  for (const int ancestor : ancestry(catalog, number)) {
    // A simulation's map is the truth, which must not become a reference unasked.
    if (ancestor != number && kind == DataKind::kMap && catalog.at(ancestor).type == "simulate") continue;
    if (std::string source = own_source(catalog, ancestor, kind, name); !source.empty()) return source;
  }
  return "";
}

std::vector<NextJob> next_jobs(Catalog& catalog, int number) {
  std::vector<NextJob> jobs;
  std::string type = catalog.at(number).type;
  if (type == "external") {
    const Recipe own = find_recipe(catalog.project(), number).value_or(Recipe());
    if (own.parameters.contains("like")) type = own.parameters.at("like");
  }
  for (const Custom& custom : kCustoms) {
    if (!lists(custom.after, type)) continue;
    // Only Frazil's own classes have scores to select by.
    if (type != catalog.at(number).type && std::string_view(custom.type) == "select") continue;
    if (std::ranges::count(jobs, custom.label, &NextJob::label) > 0) continue;
    if (const std::optional<Recipe> recipe = bound(catalog, number, custom))
      jobs.push_back({custom.label, *recipe});
  }
  return jobs;
}

std::vector<const JobType*> in_order_of_use(std::span<const JobType> types) {
  std::vector<std::string> names;
  for (const auto& stage : kStages) std::ranges::copy(split_at(stage.second, " "), std::back_inserter(names));
  std::vector<const JobType*> ordered;
  for (const JobType& type : types) ordered.push_back(&type);
  std::ranges::stable_sort(ordered, {},
                           [&](const JobType* type) { return std::ranges::find(names, type->name); });
  return ordered;
}

std::string_view stage_of(const JobType& type) {
  for (const auto& [stage, types] : kStages) {
    if (lists(types, type.name)) return stage;
  }
  return "Particle tools";
}

}  // namespace frazil
