// How a job reads and writes a table of movies or micrographs:
//
//     .inputs = {exposures_input(kind)}, .outputs = {exposures_output(kind), rejected_exposures_output(kind)}
//
//     Exposures exposures = load_exposures(job, kind);
//     const std::vector<Fit> fits = process_exposures<Fit>(job, exposures, {…}, fit_one);  //
//     exposure_loop.hpp exposures.table.rows.set_numbers("rlnDefocusU", …);  // a value for every row, set
//     aside or not save_exposures(job, exposures, kind);
#pragma once

#include <string>
#include <vector>

#include "formats/exposure_table.hpp"
#include "jobs/job.hpp"

namespace frazil {

/// The vectors have an entry for each row, but for `optics`.
struct Exposures {
  ExposureKind kind = ExposureKind::kMicrographs;
  ExposureTable table;  ///< its paths start at the job's root, and each row has a frazilUid
  std::vector<OpticsGroup> optics;
  std::vector<int> groups;
  std::vector<std::filesystem::path> files;  ///< usable from the working directory
  std::vector<std::string> faults;           ///< why it was set aside; empty if it was not

  std::size_t size() const { return files.size(); }
  const OpticsGroup& optics_of(std::size_t row) const { return optics[groups[row]]; }
  std::vector<std::size_t> good_rows() const;
};

Input exposures_input(ExposureKind kind);
Output exposures_output(ExposureKind kind);
Output rejected_exposures_output(ExposureKind kind);

/// Reads --movies or --micrographs, and finds the files. One that is missing or listed twice gets a fault.
Exposures load_exposures(Job& job, ExposureKind kind);
/// The same for a table from elsewhere, whose paths are sought from `source`'s root and folder.
Exposures load_exposures(Job& job, ExposureTable table, ExposureKind kind, const Source& source);
/// The same, but with `optics` left empty, for a table that may still lack the microscope's values.
Exposures find_exposures(Job& job, ExposureTable table, ExposureKind kind, const Source& source);

/// A path from a loaded table, such as a gain's, made usable from the working directory.
std::filesystem::path file_in_table(const Job& job, const std::string& path);

/// For each row, a relative path without extension by which to name what is made from it: its base name,
/// under the folders that tell it from others of that name.
std::vector<std::filesystem::path> exposure_names(const Exposures& exposures);

/// The pixels of a row, with the table's pixel size. Throws InputError unless it is one MRC image of finite
/// values that are not all equal.
Volume read_micrograph(const Exposures& micrographs, std::size_t row);
/// The largest width and height among the first files that can be read, for an estimate of memory.
Shape largest_micrograph(const Exposures& micrographs);

/// Writes the rows that have a fault to rejected.star, warns of them, and gives the results `set_aside` and
/// `movies` or `micrographs`. Throws InputError if none is left.
void save_faults(Job& job, const Exposures& exposures);
/// For a job whose rejected.star and `set_aside` are of particles. It gives `movies_set_aside` or its like.
void save_faults(Job& job, const Exposures& exposures, const Output& rejected);
/// Writes the rows that have no fault as a table of `kind`.
void write_good_exposures(Job& job, const Exposures& exposures, ExposureKind kind);
/// Both of those.
void save_exposures(Job& job, const Exposures& exposures, ExposureKind kind);

}  // namespace frazil
