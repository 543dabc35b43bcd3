// The jobs that a result came from, as their folders tell.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "jobs/record.hpp"

namespace frazil {

struct PastJob {
  std::filesystem::path folder;
  JobRecord record;

  /// Its type or, of another program's job, the type that it is like.
  std::string kind() const;
  /// Nothing unless it wrote that output, and still has it.
  std::optional<Source> output(std::string_view name) const;
  /// What it chose for that parameter, or else was given or had by default. Empty if neither.
  std::string setting(const std::string& name) const;
  /// Empty if it gave no such result.
  std::string result(const std::string& name) const;
  /// The jobs that wrote what it took for this input, or for any.
  std::vector<PastJob> parents(std::string_view input = {}) const;
};

/// The job in whose folder a file lies. For a workflow, that is its final job.
std::optional<PastJob> job_behind(const std::filesystem::path& file);

/// These jobs and their ancestors, each once, and parents before their children.
std::vector<PastJob> lineage_of(const std::vector<PastJob>& jobs);

/// The job that made this one's half maps from particles.
std::optional<PastJob> refinement_behind(PastJob job);

/// The jobs from which this one's particles descend, and which took none themselves.
std::vector<PastJob> particle_origins(const PastJob& job);

}  // namespace frazil
