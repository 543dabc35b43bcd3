#include "jobs/export/methods_table.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/format.hpp"
#include "jobs/export/citations.hpp"
#include "jobs/sets/table_io.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

/// The groups' distinct values in the first of these columns that has any.
std::string optics_values(const MapProvenance& provenance, std::initializer_list<const char*> labels) {
  for (const char* label : labels) {
    const Column* column = provenance.particles ? provenance.particles->optics.find(label) : nullptr;
    std::set<double> values;
    for (std::size_t row = 0; column != nullptr && row < column->size(); ++row) {
      if (const double value = column->number(row).value_or(NAN); std::isfinite(value)) values.insert(value);
    }
    constexpr std::size_t kMostListed = 3;
    if (values.size() > kMostListed) return formatted("{:.5g} to {:.5g}", *values.begin(), *values.rbegin());
    std::vector<std::string> texts;
    for (const double value : values) texts.push_back(formatted("{:.5g}", value));
    if (!texts.empty()) return join(texts, ", ");
  }
  return "";
}

/// That which `motion` was given outranks the table's.
std::string total_dose(const MapProvenance& provenance) {
  std::set<std::string> doses;
  for (const PastJob& job :
       provenance.particles_job ? lineage_of({*provenance.particles_job}) : std::vector<PastJob>()) {
    if (job.record.type == "motion" && job.record.parameters.has("dose")) doses.insert(job.setting("dose"));
  }
  if (doses.empty()) return optics_values(provenance, {"frazilTotalDose"});
  return join(std::vector(doses.begin(), doses.end()), ", ");
}

std::string defocus_range(const MapProvenance& provenance) {
  if (!provenance.particles || !provenance.particles->rows.has("rlnDefocusU")) return "";
  const Table& rows = provenance.particles->rows;
  const std::vector<double> u = rows.numbers("rlnDefocusU"),
                            v = rows.has("rlnDefocusV") ? rows.numbers("rlnDefocusV") : u;
  double least = NAN, most = NAN;
  for (std::size_t row = 0; row < u.size(); ++row) {
    const double microns = (u[row] + v[row]) / 2e4;
    least = std::fmin(least, microns);
    most = std::fmax(most, microns);
  }
  return std::isnan(least) ? "" : formatted("{:.2f} to {:.2f}", least, most);
}

std::string initial_particles(const MapProvenance& provenance) {
  if (!provenance.particles_job) return "";
  std::int64_t total = 0;
  bool were_extracted = true;
  for (const PastJob& origin : particle_origins(*provenance.particles_job)) {
    // A job that was given a file cannot tell how many there once were.
    if (origin.kind() != "extract" && origin.kind() != "import" && origin.kind() != "simulate") return "";
    were_extracted &= origin.kind() != "import";
    total += parse_integer(origin.result("particles")).value_or(0);
  }
  return total == 0 ? "" : std::to_string(total) + (were_extracted ? "" : " (as imported)");
}

std::string local_range(const MapProvenance& provenance) {
  for (const std::optional<PastJob>& job : {provenance.map_job, provenance.refinement}) {
    const auto best = job ? parse_number(job->result("local_best")) : std::nullopt;
    const auto worst = job ? parse_number(job->result("local_worst")) : std::nullopt;
    if (best && worst) return formatted("{:.1f} to {:.1f}", *best, *worst);
  }
  return "";
}

ReportTable statistics_table(const DepositedMap& map, const MapProvenance& provenance) {
  const Table* rows = provenance.particles ? &provenance.particles->rows : nullptr;
  const Column* micrographs = rows == nullptr ? nullptr : rows->find("rlnMicrographName");
  ReportTable table{
      .title = "Data collection and processing",
      .header = {"Quantity", "Value"},
      .rows = {{"Microscope", ""},
               {"Detector", ""},
               {"Magnification", ""},
               {"Voltage (kV)", optics_values(provenance, {"rlnVoltage"})},
               {"Spherical aberration (mm)", optics_values(provenance, {"rlnSphericalAberration"})},
               {"Electron dose (e/Å²)", total_dose(provenance)},
               {"Defocus range (µm)", defocus_range(provenance)},
               {"Pixel size as recorded (Å)",
                optics_values(provenance, {"rlnMicrographOriginalPixelSize", "rlnMicrographPixelSize"})},
               {"Micrographs with final particles (no.)",
                micrographs == nullptr ? "" : std::to_string(categorise(*micrographs).names.size())},
               {"Symmetry imposed", provenance.refinement ? provenance.refinement->setting("symmetry") : ""},
               {"Initial particle images (no.)", initial_particles(provenance)},
               {"Final particle images (no.)", rows == nullptr ? "" : std::to_string(rows->rows())},
               {"Map box (voxels)", std::to_string(map.box)},
               {"Map pixel size (Å)", formatted("{:.5g}", map.pixel_size)},
               {"Map resolution (Å)", formatted("{:.2f}", map.resolution)},
               {"FSC threshold", "0.143"},
               {"Local resolution range (Å)", local_range(provenance)},
               {"Map sharpening B-factor (Å²)", map.bfactor ? formatted("{:.1f}", *map.bfactor) : ""},
               {"Contour level", formatted("{:.3g}", map.contour)}},
      .caption = "Defocus is that of the final particles, with underfocus positive."};
  for (std::vector<std::string>& row : table.rows) {
    if (row.back().empty()) row.back() = kToFillIn;
  }
  return table;
}

std::string settings_text(const PastJob& job) {
  if (job.record.type == "external") return job.setting("settings");
  std::set<std::string> names;
  for (const auto& parameter : job.record.parameters.all()) names.insert(parameter.first);
  for (const auto& choice : job.record.chosen) names.insert(choice.first);
  std::vector<std::string> parts;
  for (const std::string& name : names) {
    const std::string value = job.setting(name);
    if (value != "no") parts.push_back("--" + name + (value == "yes" ? "" : " " + value));
  }
  return join(parts, " ");
}

/// Numbers the references in the order in which they are first cited.
std::string cite(const std::vector<std::string>& citations, ReportTable& references) {
  std::vector<std::string> numbers;
  for (const std::string& text : citations) {
    auto row = std::ranges::find(references.rows, text, [](const auto& cells) { return cells.back(); });
    if (row == references.rows.end())
      row = references.rows.insert(row, {std::to_string(references.rows.size() + 1), text});
    numbers.push_back(row->front());
  }
  return join(numbers, ", ");
}

std::vector<std::string> step_row(PastJob job, ReportTable& references) {
  const bool is_external = job.record.type == "external";
  std::erase_if(job.record.headlines,
                [](const Headline& one) { return one.name == "program" || one.name == "step"; });
  const auto or_unknown = [](const std::string& text) { return text.empty() ? kToFillIn : text; };
  return {job.folder.filename(),
          or_unknown(is_external ? job.setting("step") : job.record.type),
          or_unknown(is_external ? job.setting("program") : "Frazil " + job.record.program_version),
          settings_text(job),
          outcome_text(job.record),
          cite(citations_for(job), references)};
}

std::string markdown_cell(const std::string& text) {
  std::string cell;
  for (const char c : text) {
    if (std::string_view("\\`*_|<>&[]~$").find(c) != std::string_view::npos) cell += '\\';
    cell += c == '\n' || c == '\r' ? ' ' : c;
  }
  return text == kToFillIn ? text : cell;
}

std::string csv_cell(const std::string& text) {
  const bool would_run = text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  std::string cell = would_run ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string joined_cells(std::vector<std::string> cells, std::string (*escape)(const std::string&),
                         const char* between) {
  std::ranges::transform(cells, cells.begin(), escape);
  return join(cells, between);
}

}  // namespace

Methods describe_methods(const DepositedMap& map, const MapProvenance& provenance) {
  Methods methods{
      statistics_table(map, provenance),
      {.title = "Processing steps",
       .header = {"Job", "Step", "Software", "Parameters", "Result", "References"}},
      {.title = "References",
       .header = {"No.", "Citation"},
       .caption =
           "A step of Frazil's cites the method that it follows, and does not run those authors' programs."}};
  std::vector<PastJob> last;
  for (const std::optional<PastJob>& job :
       {provenance.particles_job, provenance.map_job, provenance.primary_job}) {
    if (job) last.push_back(*job);
  }
  for (const PastJob& job : lineage_of(last)) methods.steps.rows.push_back(step_row(job, methods.references));
  if (!map.own_step.empty()) {
    methods.steps.rows.push_back({"", "export", "Frazil " + std::string(program_version()), "", map.own_step,
                                  cite(assessment_citations(), methods.references)});
  }
  return methods;
}

std::string methods_markdown(const Methods& methods) {
  std::string text = "# Methods\n";
  for (const ReportTable* table : {&methods.statistics, &methods.steps, &methods.references}) {
    const auto line = [](const std::vector<std::string>& cells) {
      return "| " + joined_cells(cells, markdown_cell, " | ") + " |\n";
    };
    text += "\n## " + table->title + "\n\n" + line(table->header) +
            line(std::vector<std::string>(table->header.size(), "---"));
    for (const std::vector<std::string>& row : table->rows) text += line(row);
    if (!table->caption.empty()) text += "\n" + table->caption + "\n";
  }
  return text;
}

std::string methods_csv(const Methods& methods) {
  std::string text = "\xef\xbb\xbf";  // Without this mark, Excel garbles Å.
  for (const ReportTable* table : {&methods.statistics, &methods.steps, &methods.references}) {
    text +=
        (table == &methods.statistics ? "" : "\r\n") + joined_cells(table->header, csv_cell, ",") + "\r\n";
    for (const std::vector<std::string>& row : table->rows) text += joined_cells(row, csv_cell, ",") + "\r\n";
  }
  return text;
}

}  // namespace frazil
