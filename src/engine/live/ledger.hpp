// What a session knows of each movie that it has corrected. Particles stay on disk.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/live/records.hpp"
#include "jobs/exposures.hpp"

namespace frazil::live {

struct Movie {
  MovieFile file;
  int camera = 0, batch = 0;
  double time = 0;
  bool is_accepted = false;  ///< by the latest curation
  int picks = 0;             ///< its batch, or 0
  std::uint64_t recipe = 0;
  int box = -1;  ///< among the ledger's
  std::size_t first_particle = 0, particles = 0;
};

/// Rows of a batch's table of particles.
struct ParticleRun {
  int batch = 0;
  std::size_t first = 0, count = 0;
};

struct Tally {
  std::size_t accepted = 0, particles = 0;
  std::size_t unpicked = 0, outdated = 0;  ///< of the accepted; the latter were picked otherwise
  std::uint64_t basis = 0;                 ///< differs if the particles do
};

class Ledger {
 public:
  /// A movie that is known, by its name or an earlier one, keeps its row and loses its picks.
  void add(const MovieBatch& batch, const ExposureTable& fits);
  void add(const PickBatch& batch);
  /// Judges all the micrographs anew. Returns what is wrong with the condition, if that could not be applied.
  std::string curate(const Values& settings);

  const std::vector<Movie>& movies() const { return movies_; }
  /// With the reasons for rejection as its faults.
  const Exposures& micrographs() const { return micrographs_; }
  bool has(const std::string& name) const { return rows_.contains(name); }
  /// The name of another movie with this one's key, or nothing.
  std::string twin_of(const MovieFile& file) const;
  /// -1 before the first.
  std::int64_t newest_row() const { return newest_; }
  int usual_frames() const;
  /// That of the latest extraction. Particles in other boxes do not count.
  BoxChoice box() const { return box_ < 0 ? BoxChoice() : boxes_[box_]; }
  /// The one that was chosen for a diameter; empty if there is none.
  BoxChoice box_for(double diameter) const;

  Tally tally(std::uint64_t recipe) const;
  /// Accepted rows that lack this recipe's picks: those that have none, and else the others, newest first.
  std::vector<std::size_t> rows_to_pick(std::uint64_t recipe, std::size_t most) const;
  std::vector<ParticleRun> particle_runs() const;
  /// Writes session/movies.star.
  void write_list(const Job& job) const;

 private:
  void store_row(std::size_t row, const Table& from, std::size_t source);
  bool gives_particles(const Movie& movie) const {
    return movie.is_accepted && movie.particles > 0 && movie.box == box_;
  }

  std::vector<Movie> movies_;
  Exposures micrographs_;
  std::map<std::string, std::size_t> rows_;
  std::map<std::uint64_t, std::size_t> rows_by_key_;
  std::map<int, int> frame_counts_;
  std::vector<BoxChoice> boxes_;
  int box_ = -1;
  std::int64_t newest_ = -1;
};

}  // namespace frazil::live
