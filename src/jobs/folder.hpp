#pragma once

#include <filesystem>
#include <optional>

#include "host/folder_lock.hpp"
#include "jobs/request.hpp"

namespace frazil {

/// A job's folder, locked for one run. It decides what becomes of whatever the folder already holds.
///
/// Results that --overwrite replaces are set aside until the job is done, so that a failure costs nothing.
class JobFolder {
 public:
  /// Makes the folder if need be. Throws InputError if it is in use, or holds results that are not this
  /// job's.
  JobFolder(const JobType& type, const JobRequest& request);

  const std::filesystem::path& path() const { return path_; }
  FolderLock& lock() { return lock_; }
  /// The record of an earlier run of this same job, finished or not.
  const std::optional<JobRecord>& earlier_run() const { return earlier_run_; }

  /// Deletes what was set aside.
  void discard_replaced() const;
  /// Puts back what was set aside, in place of this run's files and `outputs`. False if there is none.
  bool restore_replaced(const std::vector<Output>& outputs) const;
  /// Deletes what a killed process was writing, here and in the folders among `outputs`, and what tasks
  /// exchanged.
  void remove_unfinished(const std::vector<Output>& outputs) const;

 private:
  void refuse_other_results(const JobType& type, const JobRequest& request,
                            const std::optional<JobRecord>& found) const;
  void set_aside(const std::vector<Output>& outputs, const JobRecord& wanted) const;

  std::filesystem::path path_;
  FolderLock lock_;
  std::optional<JobRecord> earlier_run_;
};

}  // namespace frazil
