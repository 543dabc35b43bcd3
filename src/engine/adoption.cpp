#include "engine/adoption.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "engine/notes.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

const JobType& external_type() {
  return find_job_type(job_types(), "external");
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code error;
  return fs::absolute(a).lexically_normal() == b || fs::equivalent(a, b, error);
}

/// How the parameter `left-out` lists an input: with the state of its files.
std::string left_out_entry(const std::string& role, const std::vector<fs::path>& files) {
  std::string stamps;
  for (const fs::path& file : files) stamps += is_file(file) ? file_stamp(file) : "missing";
  return formatted("{}:{:x};", role, hash_text(stamps));
}

/// Whether an earlier job took, or left out as damaged, just what the foreign one now offers.
bool is_unchanged(const JobRecord& record, const ForeignJob& job) {
  const std::string left_out = record.parameters.has("left-out") ? record.parameters.text("left-out") : "";
  for (const Input& input : external_type().inputs) {
    const auto offered = job.files.find(input.name);
    if (offered == job.files.end()) continue;  // It may have been cleaned away since.
    if (!record.inputs.contains(input.name)) {
      if (left_out.find(left_out_entry(input.name, offered->second)) == std::string::npos) return false;
      continue;
    }
    const auto is_same = [&](const Source& source, const fs::path& file) {
      return is_same_file(source.file, file) && source.fingerprint == source_fingerprint(input, file);
    };
    if (!std::ranges::equal(record.inputs.at(input.name), offered->second, is_same)) return false;
  }
  return true;
}

/// Such as RELION's diameter of -1, which stands for none.
bool is_refused_fact(const std::string& name, const std::string& text) {
  try {
    parse_value(*std::ranges::find(external_type().parameters, name, &Parameter::name), text);
    return false;
  } catch (const InputError&) {
    return true;
  }
}

/// Takes out the input that a failure is about, if something is left without it.
bool drop_culprit(ForeignJob& job, const Failure& failure) {
  auto culprit = std::ranges::find_if(job.files, [&](const auto& input) {
    return std::ranges::any_of(input.second,
                               [&](const fs::path& file) { return is_same_file(failure.subject, file); });
  });
  // A fault may also lie in a file that one of these names, or keep the gain from being fitted.
  for (const char* role : {"gain", "defects", "classes", "micrographs"}) {
    if (culprit == job.files.end() || culprit->first == "movies") {
      if (job.files.contains(role)) culprit = job.files.find(role);
    }
  }
  if (culprit == job.files.end() || job.files.size() == 1) return false;
  job.warnings.push_back("Left out its " + culprit->first + ". " + failure.subject + ": " + failure.cause);
  job.facts["left-out"] += left_out_entry(culprit->first, culprit->second);
  job.files.erase(culprit);
  return true;
}

}  // namespace

void check_apart(const ForeignProject& source, const fs::path& folder) {
  if (path_from_root(fs::weakly_canonical(fs::absolute(folder)), source.folder).is_absolute()) return;
  throw InputError(folder, "lies in " + source.folder.string() + ", where `adopt` changes nothing",
                   "Give --out a folder elsewhere.");
}

Adoption::Adoption(Project project, const ForeignProject& source)
    : project_(std::move(project)), source_root_(source.root) {
  for (const int number : project_.job_numbers()) {
    try {
      const std::optional<JobRecord> record = read_record(project_.folder_of(number));
      if (record && record->type == "external" && record->parameters.has("origin"))
        earlier_.emplace(record->parameters.text("origin"), Earlier{number, *record});
    } catch (const InputError&) {
      continue;  // A damaged job stands for nothing.
    }
  }
}

std::string Adoption::origin_of(const ForeignJob& job) const {
  return project_.from_root(job.folder) + (job.part.empty() ? "" : " (" + job.part + ")");
}

std::vector<int> Adoption::parents_of(const ForeignJob& job) const {
  std::vector<int> numbers;
  for (const std::string& name : job.parents) {
    if (!stand_ins_.contains(name)) continue;
    for (const int number : stand_ins_.at(name)) {
      if (std::ranges::count(numbers, number) == 0) numbers.push_back(number);
    }
  }
  return numbers;
}

JobRequest Adoption::request_for(const ForeignJob& job) const {
  JobTexts texts{job.facts, {}, {"frazil", "external"}};
  std::erase_if(texts.parameters, [](const auto& fact) { return is_refused_fact(fact.first, fact.second); });
  texts.parameters["origin"] = origin_of(job);
  texts.parameters["link"] = "yes";
  for (const auto& [role, files] : job.files) texts.inputs[role].assign(files.begin(), files.end());
  // By its record, which a job keeps when it is cleaned.
  for (const int parent : parents_of(job))
    texts.inputs["from"].push_back(project_.folder_of(parent) / kRecordFile);
  for (const auto& [name, sources] : texts.inputs) {
    texts.command.push_back("--" + name);
    for (const std::string& source : sources) texts.command.push_back(project_.from_root(source));
  }
  for (const auto& [name, text] : texts.parameters) texts.command.push_back("--" + name + "=" + text);

  JobRequest request = make_request(external_type(), texts);
  request.record.root = project_.root();
  request.overwrite = true;
  for (const auto& input : job.files) {
    for (Source& source : request.record.inputs.at(input.first)) source.root = source_root_;
  }
  return request;
}

AdoptedJob Adoption::take_over(ForeignJob job, const EventObserver& observer) {
  int number = 0;
  const auto [first, last] = earlier_.equal_range(origin_of(job));
  for (const auto& [origin, earlier] : std::ranges::subrange(first, last)) {
    if (earlier.record.state != JobState::kDone) {
      number = earlier.number;  // `adopt` was killed at it
    } else if (!job.obstacle.empty() || is_unchanged(earlier.record, job)) {
      return {AdoptionFate::kKnown, earlier.number, outcome_text(earlier.record)};
    }
  }
  if (!job.obstacle.empty()) return {.outcome = job.obstacle};
  const bool is_new = number == 0;
  if (is_new) number = project_.claim_job();
  const fs::path folder = project_.job_folder(number);
  while (true) {
    JobRecord record;
    try {
      JobRequest request = request_for(job);
      request.folder = folder;
      write_notes(folder, {job.title, join(job.warnings, "\n"), {"adopted"}});
      record = run_supervised(external_type(), request, observer);
    } catch (const InputError&) {
      record.failure = current_failure(job.name);
    }
    if (record.state == JobState::kDone) {
      std::ranges::copy(record.warnings, std::back_inserter(job.warnings));
      return {AdoptionFate::kAdopted, number, outcome_text(record), job.warnings};
    }
    const Failure failure = record.failure.value_or(
        Failure{job.name, "its adoption was stopped", "Run the same command to go on."});
    if (failure.bad_input && drop_culprit(job, failure)) continue;
    if (is_new) fs::remove_all(folder);
    if (!failure.bad_input) throw Error(failure.subject, failure.cause, failure.remedy);
    return {.outcome = failure.subject + ": " + failure.cause};
  }
}

AdoptedJob Adoption::adopt(const ForeignJob& job, const EventObserver& observer) {
  AdoptedJob adopted = take_over(job, observer);
  stand_ins_[job.name] = adopted.number == 0 ? parents_of(job) : std::vector{adopted.number};
  return adopted;
}

}  // namespace frazil
