#include <filesystem>
#include <iostream>

#include "cli/command.hpp"
#include "jobs/record.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

/// Prints a job's command, and runs it. As from a shell, a finished job stands and an interrupted one
/// resumes.
int show_and_run(const std::string& job, std::vector<std::string> words, const Values& flags) {
  if (flags.has("threads"))
    words.insert(words.end(), {"--threads", std::to_string(flags.integer("threads"))});
  std::cout << "$ frazil " << job << ' ' << shell_text(words) << std::endl;
  const int status = run_job(job, words);
  std::cout << std::endl;
  return status;
}

int run(const Arguments& arguments) {
  const std::filesystem::path folder = arguments.flags.text("out");
  const std::filesystem::path simulated = folder / "simulate", refined = folder / "refine";
  int status = show_and_run("simulate",
                            {"--count", "1000", "--symmetry", "D2", "--box", "96", "--pixel-size", "2.5",
                             "--bfactor", "400", "--out", simulated},
                            arguments.flags);
  if (status != 0) return status;
  status = show_and_run("refine",
                        {"--particles", simulated, "--map", simulated, "--symmetry", "D2",
                         "--initial-resolution", "40", "--out", refined},
                        arguments.flags);
  if (status != 0) return status;
  std::cout << "The refined map is " << (refined / "sharpened.mrc").string() << ", and the true one "
            << (simulated / "truth.mrc").string() << ".\n"
            << "Open " << (refined / kReportFile).string() << " in a browser to see how it went.\n";
  return 0;
}

}  // namespace

Command demo_command() {
  return {.name = "demo",
          .summary = "Simulates a small data set and refines it.",
          .description =
              "Runs `simulate` on the built-in specimen, and then `refine` on those particles from a map "
              "blurred to 40 Å. It needs no outside data, and prints each command so that you can vary it.",
          .flags = {{.name = "out",
                     .type = ParameterType::kText,
                     .help = "The folder for both jobs.",
                     .default_value = "frazil-demo"},
                    {.name = "threads",
                     .type = ParameterType::kInteger,
                     .help = "The number of threads.",
                     .automatic = "one for each core",
                     .minimum = 1,
                     .maximum = 4096}},
          .run = run};
}

}  // namespace frazil
