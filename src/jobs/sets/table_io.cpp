#include "jobs/sets/table_io.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "formats/particle_loader.hpp"
#include "jobs/text.hpp"

namespace frazil {

ParticleTable load_table(Job& job, const Source& source) {
  job.progress().begin("Reading the particle table", 0);
  ParticleTable table = read_particle_table(source.file, job.progress());
  prepare_table(table,
                {.root = source.root, .table_path = [&](const auto& file) { return job.table_path(file); }},
                job.progress());
  return table;
}

ParticleTable load_table(Job& job) {
  return load_table(job, job.input("particles"));
}

void save_table(Job& job, const ParticleTable& table) {
  job.progress().begin("Writing the particle table", 0);
  write_particle_table(job.output("particles"), table);
  job.result("particles", table.rows.rows(), "Particles");
}

Output dropped_output() {
  return {.name = "rejected",
          .kind = DataKind::kParticles,
          .file = "rejected.star",
          .help = "The other particles, with the reason in frazilRejection."};
}

void save_selection(Job& job, const ParticleTable& table,
                    const std::function<std::string(std::size_t)>& rejection, const std::string& remedy) {
  std::vector<std::size_t> kept, dropped;
  Column reasons(kRejectionLabel);
  for (std::size_t row = 0; row < table.rows.rows(); ++row) {
    const std::string reason = rejection(row);
    (reason.empty() ? kept : dropped).push_back(row);
    if (!reason.empty()) reasons.push_back(reason);
  }
  if (kept.empty()) {
    throw InputError(table.rows.source,
                     "none of its " + std::to_string(dropped.size()) + " particles would be kept", remedy);
  }
  Categories outcomes = categorise(reasons);
  std::vector<std::size_t> counts(outcomes.names.size());
  for (const std::size_t reason : outcomes.of_row) ++counts[reason];
  for (std::string& name : outcomes.names) {
    std::ranges::replace(name, '_', ' ');
    if (const std::size_t colon = name.find(':'); colon != std::string::npos) name.insert(colon + 1, " ");
  }
  outcomes.names.insert(outcomes.names.begin(), "kept");
  counts.insert(counts.begin(), kept.size());
  report_counts(job.report(), "Kept and dropped", "Outcome", outcomes.names, counts);

  ParticleTable part = select_particles(table, kept);
  part.rows.remove(kRejectionLabel);  // that of an earlier job no longer holds
  save_table(job, part);
  part = select_particles(table, dropped);
  part.rows.set(std::move(reasons));
  write_particle_table(job.output("rejected"), part);
  job.result("rejected", dropped.size(), "Dropped");
}

Categories categorise(const Column& column) {
  Categories categories{.names = {}, .of_row = std::vector<std::size_t>(column.size())};
  std::unordered_map<std::string, std::size_t> known;
  std::string text;
  for (std::size_t row = 0; row < column.size(); ++row) {
    text.clear();
    column.append_text(row, text);
    const auto [entry, added] = known.try_emplace(text, known.size());
    if (added) categories.names.push_back(text);
    categories.of_row[row] = entry->second;
    count_work();
  }
  return categories;
}

std::string_view one_of(const Job& job, std::initializer_list<std::string_view> parameters) {
  const auto given = [&](std::string_view name) { return job.was_given(name); };
  const auto count = std::ranges::count_if(parameters, given);
  if (count == 1) return *std::ranges::find_if(parameters, given);
  std::vector<std::string> flags;
  for (const std::string_view name : parameters) flags.push_back("--" + std::string(name));
  throw InputError(join(flags, ", "), count == 0 ? "none of these is given" : "several of these are given",
                   "Give exactly one.");
}

std::string percentage(std::size_t part, std::size_t whole) {
  return format_number(std::round(1000 * static_cast<double>(part) / static_cast<double>(whole)) / 10) + "%";
}

void report_counts(Report& report, const std::string& title, const std::string& heading,
                   std::span<const std::string> names, std::span<const std::size_t> counts) {
  constexpr std::size_t kShown = 100;
  const std::size_t total = std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  ReportTable table{.title = title, .header = {heading, "Particles", "Share"}};
  for (std::size_t i = 0; i < std::min(kShown, names.size()); ++i)
    table.rows.push_back({names[i], std::to_string(counts[i]), percentage(counts[i], total)});
  if (names.size() > kShown) table.caption = "The first 100 of " + std::to_string(names.size()) + ".";
  report.table(table);
}

}  // namespace frazil
