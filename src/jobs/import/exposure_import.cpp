#include "jobs/import/exposure_import.hpp"

#include "core/format.hpp"
#include "formats/cryosparc_exposures.hpp"
#include "formats/file_kind.hpp"
#include "jobs/import/exposure_optics.hpp"
#include "jobs/import/gain_import.hpp"
#include "jobs/import/import_report.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

/// Among thousands of images only the name is looked at. A file that cannot be read is set aside later.
FileKind table_kind(const fs::path& file, bool is_alone) {
  const fs::path extension = file.extension();
  const bool is_named_so = extension == ".star" || extension == ".cs" || extension == ".csg";
  if (is_named_so) return identify_file(file);
  try {
    const FileKind kind = is_alone ? identify_file(file) : FileKind::kUnknown;
    return kind == FileKind::kStar || is_cryosparc(kind) ? kind : FileKind::kUnknown;
  } catch (const InputError&) {
    return FileKind::kUnknown;
  }
}

void check_ctf_fits(Exposures& micrographs) {
  for (const std::size_t row : micrographs.good_rows()) {
    try {
      read_ctf_fit(micrographs.table.rows, row);
    } catch (const InputError& error) {
      micrographs.faults[row] = "has no usable CTF fit: " + error.cause();
    }
  }
}

void give_results(Job& job, const Exposures& exposures, std::span<const ExposureFacts> facts) {
  std::vector<std::string> sizes;
  std::vector<int> frames;
  std::vector<double> pixel_sizes;
  for (const std::size_t row : exposures.good_rows()) {
    sizes.push_back(formatted("{}×{}", facts[row].shape.nx, facts[row].shape.ny));
    frames.push_back(facts[row].shape.nz);
    pixel_sizes.push_back(exposures.optics_of(row).pixel_size);
  }
  job.result("size", commonest(sizes), "Size", "pixels");
  if (exposures.kind == ExposureKind::kMovies) job.result("frames", commonest(frames), "Frames");
  job.result("pixel_size", commonest(pixel_sizes), "Pixel size", "Å");
  job.result("optics_groups",
             std::ranges::count_if(good_rows_by_group(exposures), [](auto& rows) { return !rows.empty(); }),
             "Optics groups");
  if (exposures.kind == ExposureKind::kMicrographs)
    job.result("has_ctf", has_ctf_fits(exposures.table.rows), "CTF fits");
}

}  // namespace

Exposures list_exposures(Job& job, ExposureKind kind) {
  const std::string word = exposure_word(kind);
  const std::span<const Source> sources = job.inputs(word);
  const FileKind first = table_kind(sources[0].file, sources.size() == 1);
  if (job.has_input("passthrough") && !is_cryosparc(first))
    throw InputError("--passthrough", "applies only to CryoSPARC's .cs and .csg files", "Leave it out.");
  if (sources.size() == 1 && is_cryosparc(first)) {
    CryosparcOptions options;
    for (const Source& source : job.inputs("passthrough")) options.passthroughs.push_back(source.file);
    return find_exposures(job, read_cryosparc_exposures(sources[0].file, kind, options, job.progress()), kind,
                          sources[0]);
  }
  if (sources.size() == 1 && first != FileKind::kUnknown)
    return find_exposures(job, read_exposure_table(sources[0].file, kind), kind, sources[0]);
  Column names(exposure_label(kind));
  for (const Source& source : sources) {
    if (table_kind(source.file, false) != FileKind::kUnknown) {
      throw InputError(source.file, "is a table, and --" + word + " has other files too",
                       "Give one table, or the " + word + " themselves.");
    }
    names.push_back(job.table_path(source.file));
  }
  Table rows;
  rows.source = sources[0].file;
  rows.set(std::move(names));
  return find_exposures(job, make_exposure_table(std::move(rows), {}, kind), kind,
                        {sources[0].file, job.root(), ""});
}

void import_exposures(Job& job, ExposureKind kind) {
  Exposures exposures = list_exposures(job, kind);
  if (kind == ExposureKind::kMicrographs && has_ctf_fits(exposures.table.rows)) check_ctf_fits(exposures);
  std::vector<ExposureFacts> facts = survey_exposures(job, exposures);
  if (exposures.good_rows().empty()) save_faults(job, exposures);  // which says why
  settle_optics(job, exposures, facts);
  if (kind == ExposureKind::kMovies) {
    import_gains(job, exposures, facts);
  } else {
    report_imported_micrographs(job.report(), exposures);
  }
  job.report().section("Microscope");
  group_by_beam_shift(job, exposures, facts);
  save_exposures(job, exposures, kind);
  give_results(job, exposures, facts);
  report_exposure_optics(job.report(), exposures);
}

}  // namespace frazil
