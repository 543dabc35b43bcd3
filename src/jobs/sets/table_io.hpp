// How the jobs that work on tables alone read and write particles. They open no image.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/particle_table.hpp"
#include "jobs/job.hpp"

namespace frazil {

inline constexpr const char* kUidLabel = "frazilUid";
inline constexpr const char* kRejectionLabel = "frazilRejection";

/// Every row has an id, and the paths start at the job's root. Files that are not found keep their paths.
ParticleTable load_table(Job& job, const Source& source);
/// The table of --particles.
ParticleTable load_table(Job& job);

/// Writes the output "particles", and gives its size as a result.
void save_table(Job& job, const ParticleTable& table);

/// The output "rejected" of a job that calls save_selection().
Output dropped_output();

/// Writes each row to "particles" if `rejection` gives no reason against it, and else to "rejected" with that
/// reason. If none is kept, it throws InputError with `remedy`.
void save_selection(Job& job, const ParticleTable& table,
                    const std::function<std::string(std::size_t)>& rejection, const std::string& remedy);

/// The distinct texts of a column, in order of first use.
struct Categories {
  std::vector<std::string> names;
  std::vector<std::size_t> of_row;
};

Categories categorise(const Column& column);

/// Throws InputError unless exactly one of these parameters was given, and returns it.
std::string_view one_of(const Job& job, std::initializer_list<std::string_view> parameters);

/// "12.5%".
std::string percentage(std::size_t part, std::size_t whole);

/// A table of names, counts and shares.
void report_counts(Report& report, const std::string& title, const std::string& heading,
                   std::span<const std::string> names, std::span<const std::size_t> counts);

}  // namespace frazil
