#include "jobs/picks_input.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "formats/micrograph_match.hpp"
#include "formats/path_search.hpp"
#include "formats/pick_files.hpp"
#include "jobs/record.hpp"
#include "jobs/sets/table_io.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMicrograph = "rlnMicrographName";

fs::path absolute_if_found(const Job& job, const std::string& name) {
  std::error_code error;
  return fs::is_regular_file(job.root() / name, error) ? job.root() / name : fs::path(name);
}

std::vector<MicrographAliases> aliases_of(const Job& job, const Table& micrographs) {
  const Column* movies = micrographs.find("rlnMicrographMovieName");
  std::vector<MicrographAliases> aliases;
  for (std::size_t row = 0; row < micrographs.rows(); ++row) {
    aliases.push_back({absolute_if_found(job, micrographs.text(kMicrograph, row)),
                       movies != nullptr ? absolute_if_found(job, movies->text(row)) : fs::path()});
    count_work();
  }
  return aliases;
}

/// A second row for one file has been set aside, and would only make its name ambiguous.
void forget_repeats(std::span<MicrographAliases> aliases, const Exposures& micrographs) {
  for (std::size_t row = 0; row < aliases.size(); ++row) {
    if (!micrographs.faults[row].empty() && fs::exists(micrographs.files[row])) aliases[row] = {};
  }
}

}  // namespace

ParticleTable load_picks(Job& job, const Source& source) {
  ParticleTable table = read_pick_file(source.file, source.root, job.progress()).table;
  const PathSearch search(source.file, source.root);
  Categories micrographs = categorise(table.rows.column(kMicrograph));
  for (std::string& name : micrographs.names) {
    const std::optional<fs::path> found = search.find(name);
    if (found || name.starts_with('/')) name = job.table_path(found.value_or(name));
    count_work();
  }
  Column names(kMicrograph);
  for (const std::size_t micrograph : micrographs.of_row) names.push_back(micrographs.names[micrograph]);
  table.rows.set(std::move(names));
  return table;
}

std::optional<double> earlier_diameter(const Source& source) {
  try {
    const std::optional<JobRecord> record =
        read_record(std::filesystem::canonical(source.file).parent_path());
    if (!record) return std::nullopt;
    Values chosen;
    for (const auto& [name, choice] : record->chosen) chosen.set(name, choice.value);
    for (const Values& values : {record->results, chosen, record->parameters}) {
      const auto found = values.all().find("diameter");
      const auto diameter =
          found == values.all().end() ? std::nullopt : parse_number(found->second.exact_text());
      if (diameter > 0) return diameter;
    }
  } catch (const InputError&) {
    return std::nullopt;  // It is another program's job.json.
  }
  return std::nullopt;
}

bool is_another_grid(double ratio) {
  constexpr double kLeastBinning = 1.15;
  return std::max(ratio, 1 / ratio) > kLeastBinning;
}

void require_picks(const Table& picks) {
  if (picks.rows() == 0)
    throw InputError(picks.source, "holds no picks",
                     "Pick again, with a lower threshold or another diameter.");
}

std::vector<std::optional<std::size_t>> find_hosts(const Job& job, const Table& picks,
                                                   const Exposures& micrographs) {
  require_picks(picks);
  const Categories named = categorise(picks.column(kMicrograph));
  std::vector<fs::path> names;
  for (const std::string& name : named.names) names.push_back(absolute_if_found(job, name));
  std::vector<MicrographAliases> aliases = aliases_of(job, micrographs.table.rows);
  forget_repeats(aliases, micrographs);
  const std::vector<std::optional<std::size_t>> meant = match_micrographs(names, aliases, picks.source);
  if (std::ranges::none_of(meant, [](const auto& row) { return row.has_value(); })) {
    throw InputError(
        picks.source,
        "none of its micrographs, such as " + named.names[0] + ", is in " + micrographs.table.rows.source +
            ", which has such as " + micrographs.files[0].string(),
        "Give the micrographs that were picked, or name each file of picks after its micrograph.");
  }
  std::vector<std::optional<std::size_t>> hosts;
  for (const std::size_t name : named.of_row) hosts.push_back(meant[name]);
  return hosts;
}

std::vector<std::size_t> match_picks(Job& job, ParticleTable& picks, const Exposures& micrographs) {
  const std::vector<std::optional<std::size_t>> found = find_hosts(job, picks.rows, micrographs);
  std::vector<std::size_t> kept, hosts;
  for (std::size_t row = 0; row < found.size(); ++row) {
    const std::optional<std::size_t>& host = found[row];
    if (!host) continue;
    kept.push_back(row);
    hosts.push_back(*host);
  }
  const std::size_t unlisted = found.size() - kept.size();
  job.result("unlisted", unlisted, unlisted > 0 ? "On unlisted micrographs" : "");
  if (unlisted > 0) {
    const auto first = std::ranges::find_if(found, [](const auto& row) { return !row; }) - found.begin();
    job.progress().note(std::to_string(unlisted) + " picks were left out, since " +
                        micrographs.table.rows.source + " does not list their micrographs, such as " +
                        picks.rows.text(kMicrograph, first) + ".");
    picks = select_particles(picks, kept);
  }
  picks.rows.set(micrographs.table.rows.column(kMicrograph).select(hosts));
  return hosts;
}

void check_pick_spread(Job& job, const Table& picks, const Exposures& micrographs) {
  constexpr std::size_t kFewest = 20;
  constexpr double kLeastReach = 0.55;  // Binning by two leaves a half.
  if (picks.rows() < kFewest) return;
  const Shape shape = largest_micrograph(micrographs);
  const double reach = std::max(std::ranges::max(picks.numbers("rlnCoordinateX")) / shape.nx,
                                std::ranges::max(picks.numbers("rlnCoordinateY")) / shape.ny);
  if (reach >= kLeastReach) return;
  job.progress().warn(formatted("The picks of {} reach only {:.0f}% of the way across the micrographs. {}",
                                picks.source, 100 * reach, kScaleRemedy));
}

void report_pick_counts(Report& report, std::span<const std::size_t> hosts, const std::string& noun) {
  std::vector<double> counts(std::ranges::max(hosts) + 1);
  for (const std::size_t host : hosts) ++counts[host];
  std::erase(counts, 0);
  report.histogram({.title = noun + " on each micrograph",
                    .x = {noun, AxisScale::kCount, 0},
                    .count_label = "Micrographs",
                    .values = std::move(counts)});
}

}  // namespace frazil
