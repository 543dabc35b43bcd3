// What a live session keeps on disk. Its work lies in numbered folders under session/, each with a few
// ordinary jobs and a record.json. Writing that record is the commit: a batch without one is done again.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "engine/live/settings.hpp"

namespace frazil::live {

inline constexpr const char* kSessionFolder = "session";
/// In that folder: every micrograph, accepted or not, with these further columns.
inline constexpr const char* kListFile = "movies.star";
inline constexpr const char *kNameLabel = "frazilWatchedName", *kTimeLabel = "frazilTime",
                            *kCountLabel = "frazilParticleCount", *kPicksLabel = "frazilPicksName";

struct FileState {
  std::uint64_t bytes = 0;
  std::int64_t changed = 0;  ///< ns since 1970

  bool operator==(const FileState&) const = default;
};

struct MovieFile {
  std::string name = {};  ///< below the watched folder
  FileState state = {};
  std::uint64_t key = 0;  ///< of that state and some of the content, so the same after a rename
  int frames = 0;
  std::string earlier_name = {};  ///< under which it was processed before
};

/// An `import` of a few movies, which settles the optics and the gain for all.
struct Camera {
  static constexpr const char* kFolder = "cameras";
  int number = 0;
  int width = 0, height = 0;
  bool has_gain = false;
};

/// `motion` and `ctf`. The movies are the rows of the latter's table.
struct MovieBatch {
  static constexpr const char* kFolder = "movies";
  int number = 0, camera = 0;
  double time = 0;  ///< s since 1970
  std::vector<MovieFile> movies = {};
};

struct PickRecipe {
  double diameter = 0;                     ///< Å; 0 if it is yet to be measured
  std::string input = {}, reference = {};  ///< "map" or "templates", and a job; empty for blobs
  Texts flags = {};

  std::uint64_t hash() const;
};

struct BoxChoice {
  double diameter = 0;  ///< Å, for which it was made
  int cut = 0, cropped = 0;
  double pixel_size = 0, micrograph_pixel_size = 0;

  bool operator==(const BoxChoice&) const = default;
};

/// `pick` and `extract`. The latter's table has each micrograph's particles in turn.
struct PickBatch {
  static constexpr const char* kFolder = "picks";
  int number = 0;
  PickRecipe recipe = {};
  bool has_measured = false;  ///< the recipe's diameter
  BoxChoice box = {};         ///< empty if nothing was extracted
  std::vector<std::size_t> rows = {}, counts = {};
  std::vector<int> sources = {};  ///< for each row, the movie batch that made its micrograph
};

/// Classification and refinement of the particles so far, as numbered jobs. It is recorded when it begins.
struct Round {
  static constexpr const char* kFolder = "rounds";
  int number = 0;
  std::uint64_t basis = 0, settings = 0;  ///< hashes of its particles, and of what chose them
  std::size_t movies = 0, particles = 0;
  BoxChoice box = {};
  double given_diameter = 0;  ///< the setting, or 0
  std::string model = {};     ///< the refinement to start from; without one, a first map is made
  bool is_final = false, only_finishes = false;
  double began = 0;  ///< s since 1970

  double ended = 0;  ///< 0 until then
  std::string classes = {}, refined = {};
  bool is_trusted = false;  ///< later rounds may start from `refined`
  double diameter = 0, resolution = 0;
  std::size_t used = 0;  ///< particles in the map
  std::string failure = {}, remedy = {};
};

std::filesystem::path record_folder(const std::filesystem::path& job_folder, const char* kind, int number);
/// In rising order, recorded or not.
std::vector<int> folder_numbers(const std::filesystem::path& job_folder, const char* kind);

/// Nothing if that folder has no record. Throws InputError if it is damaged.
template <class T>
std::optional<T> load_record(const std::filesystem::path& job_folder, int number);
template <class T>
void commit_record(const std::filesystem::path& job_folder, const T& record);

struct Steering {
  Texts changes = {};
  bool is_paused = false, should_finish = false;
};

Steering read_steering(const std::filesystem::path& job_folder);
void write_steering(const std::filesystem::path& job_folder, const Steering& steering);

struct SetAside {
  std::string name, reason;

  bool operator==(const SetAside&) const = default;
};

struct LivePoint {
  double time = 0;
  std::string job = {};
  double resolution = 0;
  std::size_t particles = 0, movies = 0;

  bool operator==(const LivePoint&) const = default;
};

/// The schema Live in api.yaml describes these. What is empty or negative is null there.
struct Status {
  std::string phase = "starting", problem = {}, activity = {};
  std::int64_t revision = 0, newest = -1;
  std::size_t movies = 0, accepted = 0, backlog = 0, unpicked = 0, particles = 0;
  std::vector<SetAside> set_aside = {};
  double rate = -1, diameter = -1;
  std::string picking = "blobs", classes = {}, map = {};
  std::vector<LivePoint> history = {};

  bool operator==(const Status&) const = default;
};

Status read_status(const std::filesystem::path& job_folder);
void write_status(const std::filesystem::path& job_folder, const Status& status);

/// Seconds since 1970.
double wall_time();

}  // namespace frazil::live
