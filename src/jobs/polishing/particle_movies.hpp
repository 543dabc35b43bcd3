// Finds the movie that each particle came from, and reads it as `motion` did.
#pragma once

#include <mutex>

#include "formats/motion_file.hpp"
#include "formats/particle_loader.hpp"
#include "formats/path_search.hpp"
#include "jobs/exposures.hpp"
#include "methods/polishing/frame_boxes.hpp"

namespace frazil {

class ParticleMovies {
 public:
  /// From --micrographs and --moved-to. Throws InputError if no movie can be found.
  ParticleMovies(Job& job, const LoadedParticles& particles);

  /// Those that have particles. One that is not found has a fault.
  Exposures& exposures() { return movies_; }
  const std::vector<std::size_t>& particles_of(std::size_t row) const { return particles_[row]; }
  /// What working on one holds.
  std::uint64_t bytes_each() const { return bytes_each_; }

  /// Throws InputError if it cannot be used. Any thread may call it.
  ParticleMovie open(std::size_t row) const;

 private:
  std::filesystem::path find(const std::string& name, std::size_t row) const;
  MotionRecord record_of(std::size_t row) const;
  void find_movies(Job& job);
  Volume gain_of(std::size_t row, const MotionRecord& record) const;
  void place_particles(std::size_t row, const MotionRecord& record, ParticleMovie& movie) const;

  const Job& job_;
  const LoadedParticles& loaded_;
  PathSearch search_;
  Exposures movies_;
  std::vector<std::vector<std::size_t>> particles_;
  std::uint64_t bytes_each_ = 0;
  mutable std::mutex gain_mutex_;  // for the gain that was read last, which most movies share
  mutable std::string gain_name_;
  mutable Volume gain_;
};

}  // namespace frazil
