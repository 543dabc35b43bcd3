#include "engine/steps.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/table.hpp"
#include "engine/queued_step.hpp"
#include "jobs/tasks/split.hpp"
#include "jobs/text.hpp"
#include "jobs/worker.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Shows a job's progress as the workflow's.
class Relay {
 public:
  /// `passes_on_choice` is for the first job that looks for a GPU. The others would say the same.
  Relay(Progress& progress, std::string title, std::vector<Fallback>& fallbacks, bool passes_on_choice)
      : progress_(progress),
        title_(std::move(title)),
        fallbacks_(fallbacks),
        passes_on_choice_(passes_on_choice) {}

  void operator()(const Event& event) {
    count_work();  // The job's own supervisor judges whether it has stalled.
    if (const auto* step = std::get_if<StepEvent>(&event)) {
      progress_.begin(title_ + ": " + step->step, step->total);
      done_ = 0;
      is_choosing_ = false;
    } else if (const auto* start = std::get_if<StartEvent>(&event)) {
      is_choosing_ = passes_on_choice_ && start->attempt == 1;
    } else if (const auto* note = std::get_if<NoteEvent>(&event); note != nullptr && is_choosing_) {
      progress_.note(note->text);
    } else if (const auto* count = std::get_if<ProgressEvent>(&event);
               count != nullptr && count->done > done_) {
      progress_.advance(count->done - std::exchange(done_, count->done));
    } else if (const auto* incident = std::get_if<Incident>(&event)) {
      progress_.warn(title_ + ": " + incident->text());
    } else if (const auto* fallback = std::get_if<Fallback>(&event)) {
      pass_on(*fallback);
    } else if (std::holds_alternative<WaitEvent>(event)) {
      progress_.begin(title_ + ": Waiting for a GPU", 0);
      tell_supervisor(event);
    } else if (std::holds_alternative<DeviceEvent>(event)) {
      tell_supervisor(event);
    }
  }

 private:
  void pass_on(Fallback fallback) {
    if (std::ranges::any_of(fallbacks_, [&](const Fallback& known) { return fallback.repeats(known); }))
      return;
    fallback.step = title_ + ": " + fallback.step;
    tell_supervisor(fallbacks_.emplace_back(std::move(fallback)));
  }

  Progress& progress_;
  std::string title_;
  std::vector<Fallback>& fallbacks_;
  bool passes_on_choice_, is_choosing_ = false;
  std::uint64_t done_ = 0;
};

}  // namespace

double Step::number(std::string_view result) const {
  require(record.results.has(result), "a result that the job gives");
  return parse_number(record.results.all().find(result)->second.exact_text()).value_or(NAN);
}

fs::path Step::output(std::string_view output_name) const {
  const auto found = std::ranges::find(record.outputs, output_name, &Output::name);
  require(found != record.outputs.end(), "an output that the job writes");
  return folder / found->file;
}

void throw_failure(const Step& step) {
  if (!step.record.failure) throw Stopped();
  const Failure& failure = *step.record.failure;
  const std::string where = " (in " + step.name + ", " + step.record.type + ")";
  if (failure.bad_input) throw InputError(failure.subject, failure.cause + where, failure.remedy);
  throw Error(failure.subject, failure.cause + where, failure.remedy);
}

JobRequest step_job_request(const Job& workflow, const Project& project, const StepRequest& request,
                            const fs::path& folder) {
  const JobType& type = find_job_type(job_types(), request.type);
  JobTexts texts{.parameters = {}, .inputs = {}, .command = {"frazil", type.name}};
  for (const auto& [name, sources] : request.inputs) {
    texts.command.push_back("--" + name);
    for (const std::string& source : sources) {
      const std::string& located = texts.inputs[name].emplace_back(project.locate(source));
      texts.command.push_back(workflow.table_path(located));
    }
  }
  for (const auto& [name, value] : request.parameters) {
    texts.parameters[name] = value.exact_text();
    texts.command.push_back("--" + name);
    if (value == Value(false)) texts.command.back() += "=no";
    if (!std::holds_alternative<bool>(value.variant())) texts.command.push_back(value.exact_text());
  }
  const JobRecord& own = workflow.record();
  if (own.seed != 1) texts.command.insert(texts.command.end(), {"--seed", std::to_string(own.seed)});
  JobRequest result = make_request(type, texts);
  result.folder = folder;
  result.record.root = project.root();
  result.record.seed = own.seed;
  if (type.can_split) {
    result.record.tasks = own.tasks;
    result.record.nodes = own.nodes;
    result.record.uses_srun = own.uses_srun;
  }
  const int tasks_in_one = type.can_split ? 1 : Split{own.tasks, own.nodes}.tasks_per_node();
  result.record.threads = own.threads * tasks_in_one;
  result.record.memory_budget = own.memory_budget * tasks_in_one;
  result.record.stall_timeout = own.stall_timeout;
  result.record.requested = own.requested;
  result.record.fence = own.fence;
  result.record.cache = own.cache;
  result.record.cache_quota = own.cache_quota;
  return result;
}

Steps::Steps(Job& job, Checkpoints& checkpoints)
    : job_(job), checkpoints_(checkpoints), project_(Project::create(job.root())) {
  checkpoints_.restore([&](Archive& archive) { archive(numbers_); });
}

bool Steps::next_was(std::string_view type) const {
  if (steps_.size() == numbers_.size()) return false;
  const std::optional<JobRecord> record = read_record(project_.job_folder(numbers_[steps_.size()]));
  return record && record->type == type;
}

int Steps::next_number() {
  if (steps_.size() == numbers_.size()) {
    numbers_.push_back(project_.claim_job());
    checkpoints_.save([&](Archive& archive) { archive(numbers_); });
  }
  return numbers_[steps_.size()];
}

JobRecord Steps::run_now_or_queued(const JobType& type, const JobRequest& request, int number,
                                   const EventObserver& observer) {
  const JobRecord& own = job_.record();
  if (!own.steps_place) return run_supervised(type, request, observer);
  Order order{recipe_from(project_, request.record), *own.steps_place};
  order.recipe.directory = project_.from_root(fs::current_path());
  std::map<std::string, std::string>& flags = order.recipe.parameters;
  const auto gigabytes = [](std::uint64_t bytes) {
    return Value(static_cast<double>(bytes) / kGigabyte).exact_text();
  };
  flags["stall-timeout"] = Value(own.stall_timeout).exact_text();
  if (order.place.cores > 0) flags["threads"] = std::to_string(order.place.cores);
  if (order.place.memory > 0) flags["memory"] = gigabytes(order.place.memory);
  if (!own.cache.empty()) flags["cache"] = own.cache;
  if (own.cache_quota > 0) flags["cache-quota"] = gigabytes(own.cache_quota);
  return run_queued_step(checkpoints_, project_, number, order, observer,
                         [&](Archive& archive) { archive(numbers_); });
}

Step Steps::attempt(const StepRequest& request) {
  const JobType& type = find_job_type(job_types(), request.type);
  before_each();
  const int number = next_number();
  JobRequest job_request = step_job_request(job_, project_, request, project_.job_folder(number));
  job_request.earlier_fallbacks = fallbacks_;
  const std::string name = job_name(number);
  on_start(name + " " + type.name);
  const auto looked_for_gpu = [](const Step& earlier) {
    return find_job_type(job_types(), earlier.record.type).can_use_gpu;
  };
  const Relay relay(job_.progress(), name + " " + type.name, fallbacks_,
                    type.can_use_gpu && std::ranges::none_of(steps_, looked_for_gpu));
  Step step{name, job_request.folder, run_now_or_queued(type, job_request, number, relay), request.reason,
            request.otherwise};
  const bool was_refused = step.record.failure && step.record.failure->bad_input;
  if (was_refused && steps_.empty() && &checkpoints_ == &job_.checkpoints()) {
    leave_no_trace();
    throw_failure(step);
  }
  list_as_output(std::string(kProjectFile), "Marks this folder as a project.");
  list_as_output(name + "/", "The " + type.name + " job.");
  steps_.push_back(step);
  if (!step.is_done() && !was_refused) throw_failure(step);
  job_.progress().note(name + " " + type.name + ". " + step.outcome());
  after_each(step);
  return step;
}

Step Steps::run(const StepRequest& request) {
  Step step = attempt(request);
  if (!step.is_done()) throw_failure(step);
  return step;
}

void Steps::pass_on_warnings(const Step& step) {
  for (const std::string& warning : step.record.warnings) job_.progress().warn(step.name + ": " + warning);
}

/// Only what lies in the workflow's own folder is its output, which --overwrite replaces.
void Steps::list_as_output(const std::string& file, const std::string& help) {
  if (fs::equivalent(job_.folder(), project_.root()))
    job_.output({file.substr(0, file.find_first_of("./")), DataKind::kOther, file, help});
}

/// So that a command which was mistyped can be put right and run again in the same folder.
void Steps::leave_no_trace() {
  if (numbers_.size() > 1) return;
  fs::remove_all(project_.job_folder(numbers_.front()));
  fs::remove(job_.folder() / kCheckpointFile);
  if (fs::equivalent(job_.folder(), project_.root())) fs::remove(project_.root() / kProjectFile);
}

}  // namespace frazil
