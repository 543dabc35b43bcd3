#include "cli/program.hpp"

#include <algorithm>
#include <iostream>
#include <iterator>

#include "cli/flags.hpp"
#include "cli/help.hpp"
#include "cli/job_command.hpp"
#include "cli/shell_help.hpp"
#include "cli/terminal.hpp"
#include "core/error.hpp"
#include "engine/queue/helpers.hpp"
#include "engine/queue/runner.hpp"
#include "host/doctor/questions.hpp"
#include "host/gpu/probe.hpp"
#include "host/signals.hpp"
#include "jobs/tasks/launch.hpp"
#include "jobs/text.hpp"
#include "jobs/worker.hpp"

namespace frazil {
namespace {

bool is_help_flag(const std::string& word) {
  return word == "--help" || word == "-h";
}

int print(const std::string& text) {
  std::cout << text;
  return 0;
}

int run_command(const Command& command, std::span<const JobType> types,
                std::span<const std::string> arguments) {
  ParsedFlags parsed{.parameters = {}, .inputs = {}, .operands = {arguments.begin(), arguments.end()}};
  if (!command.parses_own_flags) parsed = parse_flags(command.name, arguments, command.flags, {});
  const bool takes_many = command.parses_own_flags || command.operand.find("...") != std::string::npos;
  const std::size_t most = takes_many ? parsed.operands.size() : std::size_t{!command.operand.empty()};
  if (parsed.operands.size() > most) refuse_operand(command.name, parsed.operands[most]);
  if (parsed.operands.empty() && !command.operand.empty() && !command.operand.starts_with('[')) {
    throw InputError(command.name, "needs a " + command.operand, "See frazil " + command.name + " --help.");
  }
  return command.run({parsed.operands, parse_values(command.flags, parsed.parameters), types});
}

int dispatch(std::span<const JobType> types, std::span<const Command> others,
             std::vector<std::string> words) {
  if (words.empty()) {
    std::cerr << overview(types, others);
    return 2;
  }
  if (words[0] == kWorkerFlag && words.size() == 3) return run_worker(types, words[1], std::stoi(words[2]));
  if (words[0] == kTaskFlag && words.size() == 4) return run_task(types, std::span(words).subspan(1));
  if (words[0] == kGpuProbeFlag && words.size() >= 3) answer_gpu_probe(std::span(words).subspan(1));
  if (words[0] == doctor::kProbeFlag && words.size() >= 3) doctor::answer_probe(std::span(words).subspan(1));
  if (words[0] == kRunnerFlag && words.size() >= 3) return run_attempt(types, std::span(words).subspan(1));
  if (words[0] == kEstimateFlag && words.size() == 2) return print(estimate_queued(types, words[1]));
  if (words[0] == kAppraiseFlag)
    return print(answer_appraisal(types, {std::istreambuf_iterator<char>(std::cin), {}}));
  if (words[0] == kFactsFlag) return print(describe_host());
  if (words[0] == "--version") return print("frazil " + std::string(program_version()) + "\n");
  if (words[0] == "help" || is_help_flag(words[0])) {
    if (words.size() == 1 || is_help_flag(words[1])) return print(overview(types, others));
    if (words[1] == "--markdown") return print(reference_page(types, others));
    if (words[1] == "--man") return print(manual_page(types, others));
    if (words[1] == "--bash") return print(bash_completions(types, others));
    if (words[1] == "--fish") return print(fish_completions(types, others));
    words = {words[1], "--help"};
  }

  const std::string& name = words[0];
  const std::span<const std::string> arguments = std::span(words).subspan(1);
  const bool wants_help = std::ranges::any_of(arguments, is_help_flag);
  std::vector<std::string> names{"help", "--help", "--version"};
  for (const JobType& type : types) {
    if (type.name == name) return wants_help ? print(help_text(type)) : run_job(type, arguments);
    names.push_back(type.name);
  }
  for (const Command& command : others) {
    if (command.name == name)
      return wants_help ? print(help_text(command)) : run_command(command, types, arguments);
    names.push_back(command.name);
  }
  throw InputError(name, "there is no such job or command",
                   spelling_hint(name, names) + "See frazil --help.");
}

}  // namespace

int run_program(std::span<const JobType> types, std::span<const Command> other_commands,
                const std::vector<std::string>& words) {
  prepare_process();
  try {
    const int status = dispatch(types, other_commands, words);
    if (std::cout.flush() || errno == EPIPE) return status;
    throw Error("standard output", "cannot be written", "Check the room on the disk that it goes to.");
  } catch (const std::exception&) {
    const Failure failure = current_failure(words.empty() ? "frazil" : words[0]);
    std::cerr << failure_text(failure);
    return failure.exit_status();
  }
}

}  // namespace frazil
