#include "engine/auto/report.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "core/format.hpp"
#include "formats/mrc.hpp"
#include "formats/star.hpp"
#include "jobs/class_report.hpp"
#include "jobs/exposures.hpp"
#include "jobs/map_report.hpp"
#include "jobs/micrograph_picture.hpp"
#include "jobs/stored_classes.hpp"
#include "jobs/text.hpp"
#include "methods/classification/class_score.hpp"

namespace frazil {
namespace {

const Step* latest(std::span<const Step> steps, std::string_view type) {
  for (const Step& step : steps | std::views::reverse) {
    if (step.record.type == type && step.is_done()) return &step;
  }
  return nullptr;
}

void show_refinement(Report& report, const Step& refined, const std::string& map_output) {
  const Volume map = read_volume(refined.output(map_output));
  const std::vector<Table> blocks = read_star(refined.output("fsc"));
  const Table* fsc = find_block(blocks, "fsc");
  require(fsc != nullptr, "a refinement's FSC");
  const auto curve = [&](const char* name, const char* result, const char* label) {
    return std::pair{formatted("{}, {:.2f} Å", name, refined.number(result)), fsc->numbers(label)};
  };
  report.gallery(map_gallery("The map of " + refined.name, map));
  report.plot(fsc_plot("Fourier shell correlation", map.box() * map.pixel_size,
                       {curve("Corrected", "resolution", "rlnFourierShellCorrelationCorrected"),
                        curve("Unmasked", "unmasked_resolution", "rlnFourierShellCorrelationUnmaskedMaps")}));
}

/// A few of the last micrographs that any job listed.
void show_micrographs(Job& job, std::span<const Step> steps) {
  constexpr std::size_t kShown = 4;
  constexpr int kSide = 500;
  const auto lists_them = [](const Step& step) {
    return step.is_done() && std::ranges::count(step.record.outputs, "micrographs", &Output::name) > 0;
  };
  const auto last = std::ranges::find_if(steps.rbegin(), steps.rend(), lists_them);
  if (last == steps.rend()) return;
  const ExposureTable table = read_exposure_table(last->output("micrographs"), ExposureKind::kMicrographs);
  const std::vector<std::string> names = table.rows.texts(exposure_label(ExposureKind::kMicrographs));
  Gallery gallery{.title = "Micrographs of " + last->name,
                  .columns = kShown,
                  .caption = "Particles would show as dark spots of one size."};
  const std::size_t count = std::min(kShown, names.size());
  for (std::size_t i = 0; i < count; ++i) {
    const std::filesystem::path file = file_in_table(job, names[i * names.size() / count]);
    gallery.pictures.push_back(micrograph_picture(read_volume(file), kSide, file.filename()));
  }
  job.report().gallery(gallery);
}

/// A job's command, with a long list of files cut short.
std::string command_text(const Step& step) {
  constexpr std::size_t kMostFiles = 6;
  std::vector<std::string> words;
  std::size_t in_a_row = 0;
  for (const std::string& word : step.record.command) {
    in_a_row = word.starts_with("--") ? 0 : in_a_row + 1;
    if (in_a_row <= kMostFiles) words.push_back(word);
    if (in_a_row == kMostFiles + 1) words.emplace_back("...");
  }
  return shell_text(words);
}

}  // namespace

void report_averages(Report& report, const Step& classified) {
  std::array galleries{Gallery{.title = "Classes of " + classified.name + " that look like the particle",
                               .caption = "Each has its number, count and resolution."},
                       Gallery{.title = "Classes of " + classified.name + " that do not"}};
  for (StoredClass& one : read_stored_classes(classified.folder)) {
    if (one.particles == 0) continue;
    one.average.label = formatted("{}: {} · {:.1f} Å", one.number, one.particles, one.resolution);
    galleries[one.score >= ClassScore::kPass ? 0 : 1].pictures.push_back(std::move(one.average));
  }
  show_class_galleries(report, galleries);
}

void report_solution(Report& report, const Step& refined) {
  report.section("The map");
  report.note(
      "Projections cannot tell a map from its mirror image. `frazil check-hand` tells which this is, from "
      "its "
      "helices or a model.");
  show_refinement(report, refined, "sharpened");
}

void report_dead_end(Job& job, std::span<const Step> steps) {
  Report& report = job.report();
  report.section("Where the data failed");
  if (!job.has_input("particles")) show_micrographs(job, steps);
  if (const Step* refined = latest(steps, "refine")) show_refinement(report, *refined, "map");
}

void report_course(Job& job, std::span<const Step> steps) {
  Report& report = job.report();
  if (const Step* classified = latest(steps, "classify-2d")) report_averages(report, *classified);
  report.section("Decisions");
  report.note(
      "Each step is an ordinary job, with a report of its own. To redo one, run its command in the project's "
      "folder with your changes. That makes a new job, whose name you give to the steps after it.");
  for (const Step& step : steps) {
    report.job_card({.title = step.name + " " + step.record.type,
                     .page = (step.folder / kReportFile).lexically_proximate(job.folder()),
                     .outcome = step.outcome(),
                     .paragraphs = {step.reason, step.otherwise},
                     .command = command_text(step)});
  }
}

}  // namespace frazil
