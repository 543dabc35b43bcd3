#include "jobs/sets/rows.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>
#include <utility>

#include "core/random.hpp"
#include "jobs/particle_io.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

/// For each row, in how many of the tables of --with it is.
std::vector<std::size_t> count_matches(Job& job, const Table& rows) {
  const std::string& by = job.parameters().text("by");
  const char* label = by == "id" ? kUidLabel : by == "image" ? "rlnImageName" : "rlnMicrographName";
  const Column& keys = rows.column(label);
  std::vector<std::size_t> matches(rows.rows());
  for (const Source& source : job.inputs("with")) {
    const std::vector<std::string> texts = load_table(job, source).rows.texts(label);
    const std::unordered_set<std::string_view> others(texts.begin(), texts.end());
    std::size_t shared = 0;
    for (std::size_t row = 0; row < matches.size(); ++row) {
      if (!others.contains(keys.text(row))) continue;
      ++matches[row];
      ++shared;
    }
    if (shared > 0) continue;
    job.progress().warn(rows.source + " and " + source.file.string() + " have no " + label + " in common." +
                        (by == "id" ? " If they got their ids separately, try --by image." : ""));
  }
  return matches;
}

void run_matching(Job& job, bool keeps_matches) {
  const ParticleTable table = load_table(job);
  const std::vector<std::size_t> matches = count_matches(job, table.rows);
  const std::size_t wanted = keeps_matches ? job.inputs("with").size() : 0;
  const std::string reason = keeps_matches ? "not_in_other_table" : "in_other_table";
  save_selection(
      job, table, [&](std::size_t row) { return matches[row] == wanted ? "" : reason; },
      "Check --with and --by.");
}

}  // namespace

std::vector<std::size_t> shuffled_rows(const Table& rows, std::uint64_t seed) {
  constexpr std::uint64_t kPurpose =
      0x73687566;  // keeps these keys apart from those that chose the half sets
  const std::vector<std::uint64_t> ids = rows.ids(kUidLabel);
  const Column* halves = rows.find("rlnRandomSubset");
  std::array<std::vector<std::pair<std::uint64_t, std::size_t>>, 2> keyed;
  for (std::size_t row = 0; row < ids.size(); ++row)
    keyed[halves != nullptr && halves->integer(row) == 2 ? 1 : 0].emplace_back(
        Random{kPurpose, seed, ids[row]}.bits(), row);
  for (auto& half : keyed) std::ranges::sort(half);
  std::vector<std::size_t> order;
  for (std::size_t a = 0, b = 0; order.size() < ids.size();) {
    // From the half that has given the smaller share of its rows.
    const bool first = b == keyed[1].size() || (2 * a + 1) * keyed[1].size() <= (2 * b + 1) * keyed[0].size();
    order.push_back(first ? keyed[0][a++].second : keyed[1][b++].second);
  }
  return order;
}

std::vector<double> numbers_or_zeros(const Table& rows, const char* label) {
  return rows.has(label) ? rows.numbers(label) : std::vector<double>(rows.rows());
}

Parameter micrograph_pixel_size_parameter() {
  return {.name = "micrograph-pixel-size",
          .help = "Of the micrographs that the coordinates refer to.",
          .unit = "Å",
          .automatic = "from the table",
          .minimum = 0.05,
          .maximum = 200};
}

std::vector<double> coordinate_units(Job& job, const ParticleTable& table) {
  std::vector<double> units(table.rows.rows());
  if (job.was_given("micrograph-pixel-size")) {
    std::ranges::fill(units, job.parameters().real("micrograph-pixel-size"));
    return units;
  }
  for (const std::string label : {"rlnMicrographPixelSize", "rlnMicrographOriginalPixelSize"}) {
    if (table.rows.has(label)) {
      units = table.rows.numbers(label);
    } else if (table.optics.has(label)) {
      const std::vector<double> sizes = table.optics.numbers(label);
      std::ranges::transform(group_indices(table), units.begin(), [&](int group) { return sizes[group]; });
    }
    if (!std::ranges::all_of(units, [](double unit) { return unit > 0 && std::isfinite(unit); })) continue;
    const bool of_movies = label != "rlnMicrographPixelSize";
    job.chose("micrograph-pixel-size", units.front(),
              "from " + label + (of_movies ? ", which is wrong if the movies were binned" : ""));
    return units;
  }
  throw InputError(table.rows.source,
                   "does not give the pixel size of all its micrographs, in which coordinates are measured",
                   "Give it with --micrograph-pixel-size.");
}

JobType matching_job_type(bool keeps_matches) {
  return {
      .description = "The columns are those of --particles. No image is read.",
      .inputs = {particles_input(),
                 {.name = "with",
                  .kind = DataKind::kParticles,
                  .help = "The other particles.",
                  .repeatable = true}},
      .parameters = {{.name = "by",
                      .type = ParameterType::kText,
                      .help = "What makes two rows the same: frazilUid, rlnImageName or rlnMicrographName.",
                      .default_value = "id",
                      .choices = {"id", "image", "micrograph"}}},
      .outputs = {particles_output(), dropped_output()},
      .run = [keeps_matches](Job& job) { run_matching(job, keeps_matches); }};
}

}  // namespace frazil
