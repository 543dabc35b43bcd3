// Slurm, through sbatch, squeue and scancel. It needs no accounting, and trusts no exit code: a job that
// reaches its time limit has 0.
#include <algorithm>
#include <array>

#include "core/format.hpp"
#include "core/letter_case.hpp"
#include "engine/lanes/driver.hpp"
#include "host/system_files.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

bool has_any(const std::string& text, std::initializer_list<std::string_view> parts) {
  const std::string lower = lower_case(text);
  return std::ranges::any_of(parts,
                             [&](std::string_view part) { return lower.find(part) != std::string::npos; });
}

/// Slurm expands % in this path unless it has a backslash, and then removes every other backslash.
std::string output_pattern(const std::string& path) {
  const char special = path.find('\\') == std::string::npos ? '%' : '\\';
  std::string pattern;
  for (const char c : path) pattern.append(c == special ? 2 : 1, c);
  return pattern;
}

/// Without control groups a job that is killed for memory is only FAILED, or even CANCELLED; its log says
/// more.
std::string true_state(const std::string& state, const std::string& log) {
  if (has_any(log, {"exceeded memory limit", "exceeded job memory", "oom-kill", "oom_kill"}))
    return "OUT_OF_MEMORY";
  if (has_any(log, {"due to time limit"})) return "TIMEOUT";
  if (has_any(log, {"due to preemption"})) return "PREEMPTED";
  return has_any(log, {"due to node failure"}) ? "NODE_FAIL" : state;
}

Ending ending_for(const std::string& state, const std::string& handle, const Ticket& ticket,
                  const std::string& log) {
  const auto ending = [&](Cause cause, const std::string& text, const std::string& remedy) {
    return Ending{cause, {"Slurm job " + (handle.empty() ? ticket.launch.token : handle), text, remedy}};
  };
  if (state == "OUT_OF_MEMORY") {
    return ending(Cause::kKilledForMemory,
                  "was killed for using more than its " +
                      size_text(ticket.launch.tasks_per_node() * ticket.launch.memory) + " of memory",
                  "Use a lane whose nodes have more.");
  }
  if (state == "TIMEOUT" || state == "DEADLINE")
    return ending(Cause::kTimeLimit, "reached its time limit", "Raise the lane's `time`.");
  // A controller that crashes forgets its latest jobs and gives their numbers again. The end of the old job
  // then cancels the new.
  if (state == "CANCELLED" && ticket.shares_handle)
    return ending(Cause::kLost, "was mistaken by Slurm for an earlier job with its number",
                  "Tell the cluster's administrators.");
  if (state == "CANCELLED")
    return ending(Cause::kCancelled, "was cancelled in Slurm, with scancel",
                  "`frazil retry` goes on from its checkpoint.");
  if (state == "PREEMPTED") return ending(Cause::kStopped, "was pre-empted", "Use another partition.");
  if (state == "NODE_FAIL" || state == "BOOT_FAIL")
    return ending(Cause::kLost, "lost its node", "Tell the cluster's administrators.");
  const std::string how = state.empty() ? "is no longer known to Slurm" : "ended as " + state;
  const bool has_started = ticket.runner.pid != 0;
  return ending(
      has_started ? Cause::kLost : Cause::kNotStarted,
      how + (has_started ? ", with the job unfinished" : ", before Frazil started") + last_words(log),
      "Run `frazil lanes test` in the project.");
}

class SlurmDriver : public Driver {
 public:
  using Driver::Driver;

  Errand probe(const std::string& /*host*/) const override { return list_jobs(); }

  Errand submit(const Ticket& ticket) const override {
    constexpr std::uint64_t kMebibyte = 1U << 20U;
    const Launch& launch = ticket.launch;
    const int each = launch.tasks_per_node();
    std::vector<std::string> words{
        "sbatch",
        "--parsable",
        "--no-requeue",
        formatted("--nodes={}", launch.nodes),
        formatted("--ntasks={}", launch.tasks),
        "--chdir=/",
        "--open-mode=append",
        formatted("--cpus-per-task={}", launch.cores),
        formatted("--mem={}M", (each * launch.memory + kMebibyte - 1) / kMebibyte)};
    if (launch.tasks > 1) words.push_back(formatted("--ntasks-per-node={}", each));
    if (launch.nodes > 1) words.emplace_back("--no-kill");  // The others redo the share of a node that fails.
    const std::array<std::pair<std::string, std::string>, 5> optional{
        {{"--partition=", lane().partition},
         {"--account=", lane().account},
         {"--time=", lane().time},
         {"--nodelist=", launch.host},
         {"--gres=", launch.gpus > 0 ? formatted("{}:{}", lane().gres, each * launch.gpus) : ""}}};
    for (const auto& [flag, value] : optional) {
      if (!value.empty()) words.push_back(flag + value);
    }
    words.insert(words.end(), lane().options.begin(), lane().options.end());
    // Last, so that no option undoes them. The name finds a job whose number was never recorded.
    words.insert(words.end(), {"--job-name=" + launch.token, "--output=" + output_pattern(ticket.log_file)});
    return {.words = std::move(words), .input = "#!/bin/bash\n" + start_script(lane(), ticket.arguments)};
  }

  Submission read_submission(const ErrandEnd& end, const Ticket& /*ticket*/) const override {
    if (end.succeeded()) {
      const std::vector<std::string> lines = split_at(end.output, "\n");
      return {.handle = lines.empty() ? "" : lines.back().substr(0, lines.back().find(';'))};
    }
    const bool may_pass =
        end.status != 1 || has_any(end.errors, {"unable to contact", "timed out", "temporarily", "zero bytes",
                                                "connection", "communication", "transport endpoint",
                                                "maxsubmit", "authentication", "unexpected message"});
    if (may_pass)
      return {
          .refusal = {{Cause::kPutOff, {"Slurm", "takes no job at present: " + end.complaint(), "Wait."}}}};
    return {.refusal = {
                {Cause::kFailed,
                 {"lane " + lane().name, "Slurm refused the job: " + end.complaint(),
                  "Correct the lane in lanes.toml, or what the job asks for. Then run `frazil retry`."}}}};
  }

  std::string question_group(const Ticket& /*ticket*/) const override { return ""; }
  std::optional<Errand> ask(std::span<const Ticket> /*tickets*/) const override { return list_jobs(); }

  Sighting read_answer(const ErrandEnd& end, const Ticket& ticket, const std::string& log,
                       double log_age) const override {
    constexpr std::array kEnded{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "DEADLINE", "FAILED",
                                "NODE_FAIL", "PREEMPTED", "OUT_OF_MEMORY", "TIMEOUT",  "SPECIAL_EXIT"};
    if (!end.succeeded()) return {.text = end.complaint()};
    const std::size_t name = end.output.find("|" + ticket.launch.token + "\n");
    const std::size_t start = end.output.rfind('\n', name) + 1;
    const std::vector<std::string> fields = name == std::string::npos
                                                ? std::vector<std::string>()
                                                : split_at(end.output.substr(start, name - start), "|");
    if (fields.size() < 3) {
      // Slurm lists a job for five minutes after its end. One that it killed and forgot sooner was no user's
      // doing.
      constexpr double kSurelyListed = 120;
      const bool was_cancelled = log_age > kSurelyListed && has_any(log, {" cancelled at "});
      return {.presence = Presence::kUnlisted,
              .ending =
                  ending_for(true_state(was_cancelled ? "CANCELLED" : "", log), ticket.handle, ticket, log)};
    }
    const std::string &handle = fields[0], state = fields[1].substr(0, fields[1].find(' '));
    if (std::ranges::count(kEnded, state) > 0)
      return {Presence::kEnded, "", handle, ending_for(true_state(state, log), handle, ticket, log)};
    const bool has_reason = fields.size() > 3 && fields[3] != "None";
    return {.presence = Presence::kThere,
            .text = "Slurm, where job " + handle + " is " + lower_case(state) +
                    (has_reason ? " (" + fields[3] + ")" : ""),
            .handle = handle,
            .is_suspended = state == "SUSPENDED" || state == "STOPPED",
            .seconds_run = state == "RUNNING" ? slurm_seconds(fields[2]).value_or(0) : 0};
  }

  std::optional<Errand> cancel(const Ticket& ticket) const override {
    return Errand{.words = {"scancel", "--name=" + ticket.launch.token}};
  }

 private:
  /// The variables that are unset would hide some of the jobs.
  static Errand list_jobs() {
    return {.words = {"env", "-uSQUEUE_PARTITION", "-uSQUEUE_ACCOUNT", "-uSQUEUE_NAMES", "-uSQUEUE_QOS",
                      "squeue", "--noheader", "--all", "--states=all", "--user=" + current_user(),
                      "--format=%i|%T|%M|%r|%j"}};
  }
};

}  // namespace

std::shared_ptr<const Driver> slurm_driver(const Lane& lane) {
  return std::make_shared<SlurmDriver>(lane);
}

}  // namespace frazil
