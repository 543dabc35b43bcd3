// Makes an `external` job of each job in another program's project. Nothing is written in that project.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/project.hpp"
#include "formats/foreign/foreign_project.hpp"
#include "jobs/runner.hpp"

namespace frazil {

enum class AdoptionFate : std::uint8_t { kAdopted, kKnown, kSkipped };

struct AdoptedJob {
  AdoptionFate fate = AdoptionFate::kSkipped;
  int number = 0;            ///< unless it was skipped
  std::string outcome = {};  ///< its headline results, or why it was skipped
  std::vector<std::string> warnings = {};
};

/// Throws InputError if making jobs in `folder` would add files to `source`.
void check_apart(const ForeignProject& source, const std::filesystem::path& folder);

class Adoption {
 public:
  Adoption(Project project, const ForeignProject& source);

  /// Give parents first. A job is known if it was adopted before, and its files have not changed. One that is
  /// refused leaves no trace. Throws Error if a job is stopped, or fails through no fault of its files.
  AdoptedJob adopt(const ForeignJob& job, const EventObserver& observer);

 private:
  /// A job of the project that has the same origin.
  struct Earlier {
    int number = 0;
    JobRecord record;
  };

  std::string origin_of(const ForeignJob& job) const;
  std::vector<int> parents_of(const ForeignJob& job) const;
  JobRequest request_for(const ForeignJob& job) const;
  AdoptedJob take_over(ForeignJob job, const EventObserver& observer);

  Project project_;
  std::filesystem::path source_root_;
  std::multimap<std::string, Earlier> earlier_;
  /// For each name, the jobs that stand for it: its own or, if it was skipped, its parents'.
  std::map<std::string, std::vector<int>> stand_ins_;
};

}  // namespace frazil
