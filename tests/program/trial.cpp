// The real framework around job types that exist to test it.
#include <chrono>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <numbers>
#include <string>
#include <thread>
#include <vector>

#include "cli/program.hpp"
#include "formats/file.hpp"
#include "jobs/job.hpp"
#include "program/trial_sum.hpp"
#include "program/trial_work.hpp"

namespace frazil {
namespace {

/// A test writes "KIND STEP" in the file `fault`. It is no parameter, as a resumed job must keep those.
std::string fault_at(int step) {
  std::ifstream file("fault");
  std::string kind;
  int at = 0;
  return file >> kind >> at && at == step ? kind : "";
}

/// "hold" goes on working, and "hang" does not, until the test takes the fault away.
void suffer(Job& job, int step, const Checkpoints::Transfer& state) {
  for (std::string kind; !(kind = fault_at(step)).empty();) {
    if (kind == "refuse") throw InputError("table", "line 3 is wrong", "Correct it.");
    if (kind == "bug") require(false, "no bug");
    if (kind == "crash") std::raise(SIGABRT);
    if (kind == "hold") {
      count_work();
      if (job.checkpoints().due()) job.checkpoints().save(state);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

/// Any step that is left out or repeated changes the list that this writes.
void run_count(Job& job) {
  job.require_memory(5'000'000, "Count less.");
  if (job.has_input("table")) job.result("table", job.table_path(job.input("table").file));
  if (std::filesystem::exists("stack")) job.depends_on("stack");
  job.chose("width", 12.5, "measured");
  job.progress().warn("Counting is dull.");

  std::vector<int> done;
  const auto state = [&](Archive& archive) { archive(done); };
  job.checkpoints().restore(state);
  while (std::ssize(done) < job.parameters().integer("steps")) {
    const int step = static_cast<int>(done.size()) + 1;
    job.progress().begin("Step " + std::to_string(step), 4);
    job.progress().advance(1);
    suffer(job, step, state);
    done.push_back(step);
    job.checkpoints().save(state);
  }

  std::string list;
  for (const int step : done) list += std::to_string(step) + '\n';
  write_file(job.output("list"), list);
  write_file(job.output("parts") / "padding", std::string(job.parameters().integer("padding"), 'x'));
  suffer(job, static_cast<int>(done.size()) + 1, state);
  job.result("length", 2.5 * static_cast<double>(done.size()), "Length", "Å");
}

JobType count_job() {
  return {
      .name = "count",
      .summary = "Counts steps.",
      .inputs = {{.name = "table", .kind = DataKind::kParticles, .help = "Any file.", .optional = true}},
      .parameters = {{.name = "steps",
                      .type = ParameterType::kInteger,
                      .help = "How many.",
                      .default_value = "4",
                      .minimum = 1},
                     {.name = "padding",
                      .type = ParameterType::kInteger,
                      .help = "The size of an output.",
                      .default_value = "0"},
                     {.name = "width", .help = "Unused.", .unit = "Å", .automatic = "measured"}},
      .outputs = {{.name = "list", .kind = DataKind::kParticles, .file = "list.txt", .help = "The steps."},
                  {.name = "parts", .file = "parts/", .help = "Padding."}},
      .run = run_count};
}

/// Puts --text everywhere that a report takes text.
void run_show(Job& job) {
  const std::string& text = job.parameters().text("text");
  constexpr int kSide = 32;
  Series curve{.label = text};
  std::vector<double> values;
  for (int y = 0; y < kSide; ++y) {
    curve.x.push_back(y / 128.0);
    curve.y.push_back(1 / (1 + std::exp(0.5 * (y - 20))));
    for (int x = 0; x < kSide; ++x)
      values.push_back(std::cos(x / 3.0) * std::sin(y * std::numbers::pi / kSide));
  }
  const Picture picture{kSide, kSide, {values.begin(), values.end()}, text};

  job.progress().begin(text, 0);
  job.progress().warn(text);
  job.result("text", text, text, text);
  job.chose(text, text, text);
  Report& report = job.report();
  report.section(text);
  report.note(text);
  report.plot({text, {text, AxisScale::kResolution}, {text}, {curve}, {{0.143, text}}, {{0.18, text}}, text});
  report.histogram({text, {text}, text, values, 20, {{0, text}}, text});
  report.heat_map({text, {text, AxisScale::kDegrees, -180, 180}, {text}, kSide, kSide, values, text, text});
  report.gallery({text, {picture, picture, picture}, 3, true, text});
  report.table({text, {text, text}, {{text, text}}, text});
  if (fault_at(1) == "refuse") throw InputError(text, text, text);
}

JobType show_job() {
  return {.name = "show",
          .summary = "Shows every kind of figure.",
          .inputs = {{.name = "file", .help = "Any files.", .optional = true, .repeatable = true}},
          .parameters = {{.name = "text", .type = ParameterType::kText, .help = "Any.", .required = true}},
          .run = run_show};
}

}  // namespace
}  // namespace frazil

int main(int argc, char** argv) {
  const std::vector types{frazil::count_job(), frazil::show_job(), frazil::sum_job(), frazil::work_job()};
  return frazil::run_program(types, frazil::commands(), {argv + 1, argv + argc});
}
