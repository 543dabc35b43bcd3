// The work on new movies. A few at a time go through the ordinary jobs, which lie in the session's folder and
// have no numbers. Each has its own supervisor, and takes a GPU only while it runs.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "engine/live/records.hpp"
#include "engine/steps.hpp"
#include "formats/exposure_table.hpp"

namespace frazil::live {

struct Imported {
  Camera camera;
  std::optional<Failure> failure = {};
};

struct Corrected {
  MovieBatch batch;  ///< with the movies that came through
  std::vector<SetAside> faults = {};
  std::optional<Failure> failure = {};  ///< of a job as a whole
};

struct Picked {
  PickBatch batch;
  std::optional<Failure> failure = {};
  bool is_recorded = false;  ///< A last refusal is, with no particles.
};

/// What a recorded batch made.
ExposureTable read_fits(const std::filesystem::path& job_folder, int batch);
std::filesystem::path picks_file(const std::filesystem::path& job_folder, int batch);
std::filesystem::path particles_file(const std::filesystem::path& job_folder, int batch);

/// Its functions may run side by side. Each commits its record, and throws Stopped if the session is stopped.
class Batches {
 public:
  explicit Batches(Job& job);

  /// A gain that was only found is refused if the frames contradict it.
  Imported import_camera(int number, const std::vector<MovieFile>& sample, const std::filesystem::path& gain);
  Corrected correct(const MovieBatch& wanted);
  /// `wanted` has the rows and sources of the `micrographs`, the recipe and, if there is one, the box.
  Picked pick(const PickBatch& wanted, const ExposureTable& micrographs, bool is_last_try);

 private:
  Step run(const StepRequest& request, const std::filesystem::path& batch);
  void pass_on(const Event& event);
  std::filesystem::path list_movies(const MovieBatch& batch, ExposureTable& table) const;
  Step run_pick(PickBatch& batch, const std::filesystem::path& table);
  Step run_extract(PickBatch& batch, const ExposureTable& micrographs, const std::filesystem::path& table,
                   const Step& picked);

  Job& job_;
  Project project_;
  std::filesystem::path watched_;
  std::mutex mutex_;  // for all below
  std::vector<Fallback> fallbacks_;
  std::optional<DeviceEvent> told_device_;
};

}  // namespace frazil::live
