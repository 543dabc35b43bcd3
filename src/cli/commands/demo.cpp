#include <algorithm>
#include <filesystem>
#include <iostream>

#include "cli/command.hpp"
#include "engine/demo.hpp"
#include "jobs/request.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

/// Prints a job's command, and runs it. As from a shell, a finished job stands and an interrupted one
/// resumes.
int show_and_run(const std::string& job, std::vector<std::string> words, const Values& flags) {
  if (flags.has("threads"))
    words.insert(words.end(), {"--threads", std::to_string(flags.integer("threads"))});
  if (job == "auto" && flags.has("lane")) words.insert(words.end(), {"--lane", flags.text("lane")});
  if (job == "auto" && flags.text("device") != "auto")
    words.insert(words.end(), {"--device", flags.text("device")});
  std::cout << "$ frazil " << job << ' ' << shell_text(words) << std::endl;
  const int status = run_job(job, words);
  std::cout << std::endl;
  return status;
}

int run(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.flags.text("out");
  const std::filesystem::path simulated = folder / "simulate", project = folder / "auto";
  std::vector<std::string> words;
  for (const auto& [name, value] : kDemoSimulation)
    words.insert(words.end(), {std::string("--") + name, value});
  words.insert(words.end(), {"--out", simulated});
  int status = show_and_run("simulate", words, arguments.flags);
  if (status != 0) return status;
  status = show_and_run("auto", {"--movies", simulated, "--symmetry", kDemoSymmetry, "--out", project},
                        arguments.flags);
  if (status != 0) return status;
  std::cout << "The map is " << (project / "sharpened.mrc").string() << ", and the true one "
            << (simulated / "truth.mrc").string() << ".\n"
            << "Open " << (project / kReportFile).string() << " in a browser to see how it went.\n";
  return 0;
}

}  // namespace

Command demo_command() {
  return {.name = "demo",
          .summary = "Simulates a few movies and takes them to a map.",
          .description =
              "Runs `simulate` on the built-in specimen, and then `auto` on those movies, given only the "
              "symmetry. It needs no outside data, and prints each command so that you can vary it.",
          .flags = {{.name = "out",
                     .type = ParameterType::kText,
                     .help = "The folder for both jobs.",
                     .default_value = "frazil-demo"},
                    {.name = "threads",
                     .type = ParameterType::kInteger,
                     .help = "The number of threads.",
                     .automatic = "one for each core",
                     .minimum = 1,
                     .maximum = 4096},
                    *std::ranges::find(common_parameters(), "device", &Parameter::name),
                    {.name = "lane",
                     .type = ParameterType::kText,
                     .help = "Has `auto` queue its jobs on this lane. `frazil serve` must be running."}},
          .run = run};
}

}  // namespace frazil
