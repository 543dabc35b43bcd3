#include "engine/queue/helpers.hpp"

#include <algorithm>

#include "engine/catalog/summary.hpp"
#include "engine/queue/order.hpp"
#include "engine/queue/recipe_json.hpp"
#include "host/errands.hpp"
#include "host/gpu/choice.hpp"
#include "host/machine.hpp"
#include "host/system_files.hpp"
#include "jobs/estimates.hpp"
#include "jobs/json.hpp"
#include "jobs/json_reader.hpp"
#include "jobs/text.hpp"

namespace frazil {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(HostFacts, name, version, cores, memory, gpus)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resources, memory_bytes, bytes_each_thread, most_threads, cache_bytes)

namespace {

std::string answer_line(const Json& json) {
  return "\n" + json_text(json) + "\n";
}

template <class T>
std::optional<T> read_answer_line(const std::string& output) {
  const std::vector<std::string> lines = split_at(output, "\n");
  try {
    return lines.empty() ? std::nullopt : std::optional(parse_json(lines.back()).get<T>());
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace

std::string describe_host() {
  HostFacts facts{host_name(), std::string(program_version()), available_threads(), total_memory()};
  if (why_gpus_are_withheld().empty()) {
    for (const VisibleGpu& gpu : allotted_by_slurm(survey_gpus())) {
      if (!gpu.failure) facts.gpus.push_back(gpu.selector);
    }
  }
  return answer_line(facts);
}

std::optional<HostFacts> read_host_facts(const std::string& output) {
  return read_answer_line<HostFacts>(output);
}

std::string estimate_queued(std::span<const JobType> types, const std::filesystem::path& folder) {
  const std::optional<Project> project = Project::at(folder.parent_path());
  const std::optional<Order> order = read_order(folder);
  if (!project || !order) throw InputError(folder, "is no queued job", "Queue it again.");
  const JobType& type = find_job_type(types, order->recipe.type);
  const int number = number_of(folder);
  fence_process(order->place.fence);
  return answer_line(estimate_resources(type, request_from(*project, type, order->recipe, number).record));
}

std::optional<Resources> read_estimate(const std::string& output) {
  return read_answer_line<Resources>(output);
}

std::optional<Resources> appraise(const Project& project, const Recipe& recipe, const Fence& fence,
                                  bool wants_estimate) {
  const Json question{{"root", exact_json(project.root())},
                      {"recipe", recipe},
                      {"fence", fence},
                      {"wants_estimate", wants_estimate}};
  const ErrandEnd end = run_errand(
      {.words = {"/proc/self/exe", std::string(kAppraiseFlag)}, .input = json_text(question), .seconds = 60});
  const std::optional<Json> answer = read_answer_line<Json>(end.output);
  if (!answer) {
    throw Error(recipe.type, "could not be checked: " + end.complaint(),
                "Check the disks that its inputs lie on, and try again.");
  }
  if (answer->contains("failure")) {
    const Failure failure = answer->at("failure");
    if (failure.bad_input) throw InputError(failure.subject, failure.cause, failure.remedy);
    throw Error(failure.subject, failure.cause, failure.remedy);
  }
  return answer->contains("estimate") ? std::optional(answer->at("estimate").get<Resources>()) : std::nullopt;
}

std::string answer_appraisal(std::span<const JobType> types, const std::string& question) {
  Json answer = Json::object();
  try {
    const Json json = Json::parse(question);
    const std::filesystem::path root = exact_string(json.at("root"));
    const std::optional<Project> project = Project::at(root);
    if (!project) throw InputError(root, "is no longer a project", "Put its folder back.");
    const Recipe recipe = json.at("recipe");
    const JobType& type = find_job_type(types, recipe.type);
    fence_process(json.at("fence").get<Fence>());
    check_recipe(*project, type, recipe);
    const auto is_done = [&](int parent) {
      return summarise(project->folder_of(parent)).lets_children_start();
    };
    if (json.at("wants_estimate") && std::ranges::all_of(recipe.parents(), is_done))
      answer["estimate"] = estimate_resources(type, request_from(*project, type, recipe, 0).record);
  } catch (const std::exception&) {
    answer["failure"] = current_failure("the job");
  }
  return answer_line(answer);
}

}  // namespace frazil
