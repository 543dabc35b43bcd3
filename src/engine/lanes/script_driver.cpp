// Any other batch system, through a template and up to three commands. Nothing that a user typed is put in
// either, except a node's name, which check_node_name() has passed.
#include "core/format.hpp"
#include "engine/lanes/driver.hpp"
#include "engine/queue/instance.hpp"
#include "formats/file.hpp"

namespace frazil {
namespace {

Errand shell_command(const std::string& command, const std::string& name, const std::string& value) {
  return {.words = {"sh", "-c", filled_template(command, {{name, "\"$1\""}}), "sh", value}};
}

class ScriptDriver : public Driver {
 public:
  using Driver::Driver;

  Errand probe(const std::string& /*host*/) const override { return {.words = {"true"}}; }

  Errand submit(const Ticket& ticket) const override {
    const std::filesystem::path script =
        Instance(ticket.launch.instance).batch_folder() / (ticket.launch.token + ".sh");
    write_file(script, batch_script(lane(), ticket));
    std::error_code harmless;
    permissions(script, std::filesystem::perms::owner_exec, std::filesystem::perm_options::add, harmless);
    // Not in the job's folder: batch systems stumble over odd names, even that of the working directory.
    return shell_command("cd \"${1%/*}\" || exit\n" + lane().submit, "script", script);
  }

  Submission read_submission(const ErrandEnd& end, const Ticket& /*ticket*/) const override {
    if (!end.succeeded()) {
      return {.refusal = {{Cause::kNotStarted,
                           {"lane " + lane().name, "its `submit` command failed: " + end.complaint(),
                            "Correct the lane in lanes.toml, and run `frazil retry`."}}}};
    }
    constexpr const char* kDigits = "0123456789";
    const std::size_t first = end.output.find_first_of(kDigits);
    if (first == std::string::npos && lane().status.empty() && lane().cancel.empty()) return {};
    if (first == std::string::npos) {
      return {.refusal = {{Cause::kFailed,
                           {"lane " + lane().name, "its `submit` command printed no job number",
                            "Correct the lane in lanes.toml, and run `frazil retry`."}}}};
    }
    return {.handle = end.output.substr(first, end.output.find_first_not_of(kDigits, first) - first)};
  }

  std::string question_group(const Ticket& ticket) const override { return ticket.launch.token; }

  std::optional<Errand> ask(std::span<const Ticket> tickets) const override {
    return about(lane().status, tickets.front());
  }

  Sighting read_answer(const ErrandEnd& end, const Ticket& ticket, const std::string& log,
                       double /*log_age*/) const override {
    const std::string subject = "job " + ticket.handle + " of lane " + lane().name;
    if (end.succeeded()) return {Presence::kThere, "the start of " + subject};
    if (end.status == ErrandEnd::kTimedOut) return {.text = end.complaint()};
    return {.presence = Presence::kUnlisted,
            .text = end.complaint(),
            .ending = {
                ticket.runner.pid != 0 ? Cause::kLost : Cause::kNotStarted,
                {subject, "ended with the job unfinished" + last_words(log.empty() ? end.errors : log),
                 "See the logs in " + (Instance(ticket.launch.instance).folder() / "batch").string() + "."}}};
  }

  std::optional<Errand> cancel(const Ticket& ticket) const override { return about(lane().cancel, ticket); }

 private:
  static std::optional<Errand> about(const std::string& command, const Ticket& ticket) {
    if (command.empty() || ticket.handle.empty()) return std::nullopt;
    return shell_command(command, "id", ticket.handle);
  }
};

}  // namespace

std::string batch_script(const Lane& lane, const Ticket& ticket) {
  const Launch& launch = ticket.launch;
  const auto memory_in = [&](unsigned shift) {
    return std::to_string(((launch.tasks * launch.memory - 1) >> shift) + 1);
  };
  const auto seconds = static_cast<int>(launch.time_limit);
  std::string script = filled_template(
      lane.script, {{"command", start_script(lane, ticket.arguments)},
                    {"name", launch.token},
                    {"cores", std::to_string(launch.tasks * launch.cores)},
                    {"gpus", std::to_string(launch.tasks * launch.gpus)},
                    {"memory_mb", memory_in(20)},
                    {"memory_gb", memory_in(30)},
                    {"time", formatted("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)},
                    {"node", launch.host}});
  std::erase(script, '\r');
  return script;
}

std::shared_ptr<const Driver> script_driver(const Lane& lane) {
  return std::make_shared<ScriptDriver>(lane);
}

}  // namespace frazil
