#include <regex.h>

#include <array>

#include "formats/acquisition.hpp"
#include "jobs/expression/expression.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/optics_groups.hpp"
#include "jobs/sets/table_io.hpp"
#include "methods/sets/clusters.hpp"

namespace frazil {
namespace {

/// EPU's acquisition area and beam-shift position.
constexpr const char* kEpuPattern = "_Data_([0-9]+_[0-9]+)_";

/// POSIX's extended expressions, and \d. std::regex is slow to compile, and overflows the stack on long
/// names.
class Pattern {
 public:
  explicit Pattern(const std::string& text) {
    std::string posix;
    bool in_brackets = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const std::string piece = text.substr(i, text[i] == '\\' ? 2 : 1);
      posix += piece != "\\d" ? piece : in_brackets ? "0-9" : "[0-9]";
      if (piece == "[" || piece == "]") in_brackets = piece == "[";
      i += piece.size() - 1;
    }
    const int status = regcomp(&compiled_, posix.c_str(), REG_EXTENDED);
    if (status == 0) return;
    std::array<char, 200> cause{};
    regerror(status, &compiled_, cause.data(), cause.size());
    throw InputError("--pattern", "'" + text + "' is no regular expression: " + cause.data(),
                     "Write it as for grep -E, with parentheses round the part that names the group.");
  }
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  /// The parts in parentheses, or the whole match if there are none.
  std::optional<std::string> key(const std::string& name) const {
    std::vector<regmatch_t> matches(compiled_.re_nsub + 1);
    if (regexec(&compiled_, name.c_str(), matches.size(), matches.data(), 0) != 0) return std::nullopt;
    std::string key;
    for (const auto [start, end] : std::span(matches).subspan(matches.size() > 1 ? 1 : 0)) {
      if (start >= 0) key += (key.empty() ? "" : "_") + name.substr(start, end - start);
    }
    return key;
  }

 private:
  regex_t compiled_{};
};

std::vector<std::string> keys_by_name(const Job& job, std::span<const std::string> names) {
  const std::string& text = job.parameters().text("pattern");
  const Pattern pattern(text);
  std::vector<std::string> keys;
  for (const std::string& name : names) {
    const std::optional<std::string> key = pattern.key(name);
    if (!key) {
      throw InputError(job.input("particles").file, "the name " + name + " does not match " + text,
                       "Give a --pattern that fits every name, or use --beam-shifts.");
    }
    keys.push_back(*key);
    count_work();
  }
  return keys;
}

std::vector<Vec2> read_shifts(Job& job, std::span<const std::string> names) {
  const std::string& folder = job.parameters().text("beam-shifts");
  job.progress().begin("Reading the beam shifts", names.size());
  const ExposureFiles files(folder);
  std::vector<Vec2> shifts;
  for (const std::string& name : names) {
    const std::optional<std::filesystem::path> file = files.find(name);
    if (!file) {
      throw InputError(folder, "has no .xml or .mdoc file whose name is part of " + name,
                       "Give the session's folder, or drop that micrograph with `frazil select --where`.");
    }
    shifts.push_back(read_beam_shift(*file));
    job.progress().advance(1);
  }
  return shifts;
}

std::vector<std::string> keys_by_shift(Job& job, std::span<const std::string> names) {
  const std::vector<Vec2> shifts = read_shifts(job, names);
  const std::optional<int> count =
      job.was_given("groups") ? job.parameters().integer("groups") : count_clusters(shifts);
  if (!count)
    throw InputError(job.parameters().text("beam-shifts"), "its beam shifts form no distinct clusters",
                     "Give their number with --groups.");
  if (!job.was_given("groups")) job.chose("groups", *count, "the clusters of the beam shifts");
  return cluster_beam_shifts(job.report(), shifts, *count);
}

void run(Job& job) {
  const bool by_shift = job.was_given("beam-shifts");
  if (by_shift && job.was_given("pattern"))
    throw InputError("--pattern", "is given with --beam-shifts", "Give one of them.");
  if (!by_shift && job.was_given("groups"))
    throw InputError("--groups", "applies only to --beam-shifts", "Add --beam-shifts, or leave it out.");
  ParticleTable table = load_table(job);
  const std::string label = column_label("--column", job.parameters().text("column"), {table.rows});
  const Categories exposures = categorise(table.rows.column(label));
  const std::vector<std::string> keys =
      by_shift ? keys_by_shift(job, exposures.names) : keys_by_name(job, exposures.names);
  const std::vector<std::size_t> sizes =
      split_groups(table, [&](std::size_t row) { return keys[exposures.of_row[row]]; });
  save_table(job, table);
  job.result("optics_groups", sizes.size(), "Optics groups");
  report_counts(job.report(), "Optics groups", "Name", table.optics.texts("rlnOpticsGroupName"), sizes);
}

}  // namespace

JobType group_exposures_job() {
  return {
      .name = "group-exposures",
      .summary = "Splits optics groups by their micrographs' names or beam shifts.",
      .description =
          "Exposures taken with different beam shifts have different aberrations. Each new group starts with "
          "the "
          "values of the one that it came from. No image is read.",
      .example = "--particles refined --beam-shifts Images-Disc1 --out grouped",
      .inputs = {particles_input()},
      .parameters = {{.name = "pattern",
                      .type = ParameterType::kText,
                      .help = "A regular expression, as for grep -E, whose parts in parentheses name the "
                              "group. The default suits EPU.",
                      .default_value = kEpuPattern,
                      .check = [](const std::string& text) { const Pattern checked(text); }},
                     {.name = "column",
                      .type = ParameterType::kText,
                      .help = "The column that holds the exposures' names.",
                      .default_value = "rlnMicrographName"},
                     {.name = "beam-shifts",
                      .type = ParameterType::kText,
                      .help = "A folder with EPU's .xml or SerialEM's .mdoc for each exposure, at any depth.",
                      .is_path = true,
                      .check = [](const std::string& text) { check_folder("--beam-shifts", text); }},
                     {.name = "groups",
                      .type = ParameterType::kInteger,
                      .help = "How many clusters of beam shifts to make.",
                      .automatic = "as many as stand apart",
                      .minimum = 1,
                      .maximum = kMaxClusters}},
      .outputs = {particles_output()},
      .run = run};
}

}  // namespace frazil
