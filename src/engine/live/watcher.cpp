#include "engine/live/watcher.hpp"

#include <fnmatch.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/format.hpp"
#include "core/hash.hpp"
#include "core/letter_case.hpp"
#include "formats/camera_image.hpp"
#include "formats/fence.hpp"
#include "formats/file.hpp"
#include "formats/movie.hpp"
#include "formats/star.hpp"
#include "jobs/record.hpp"

namespace frazil::live {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// A file must stand still for this long. That also outlasts the coarsest time stamps, which are FAT's.
constexpr auto kSettling = 2s;

std::string inner_extension(const fs::path& name) {
  constexpr std::array kPacked{".gz", ".bz2", ".xz", ".zst"};
  const std::string last = lower_case(name.extension());
  return std::ranges::count(kPacked, last) > 0 ? lower_case(name.stem().extension()) : last;
}

bool is_named_like_movie(const fs::path& name, const std::string& pattern) {
  constexpr std::array kKinds{".tif", ".tiff", ".eer", ".mrc", ".mrcs"};
  if (!pattern.empty()) return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  return std::ranges::count(kKinds, inner_extension(name)) > 0;
}

/// As EPU, SerialEM and people name them.
bool is_named_like_gain(const fs::path& name) {
  constexpr std::array kKinds{".tif", ".tiff", ".mrc", ".dm4", ".gain"};
  const std::string text = lower_case(name);
  return std::ranges::count(kKinds, inner_extension(name)) > 0 &&
         (text.find("gain") != std::string::npos || text.starts_with("countref") ||
          text.starts_with("superref"));
}

std::uint64_t movie_key(const fs::path& path, FileState state) {
  constexpr std::uint64_t kSampled = 16384;
  const InputFile file(path);
  std::string middle(std::min(kSampled, file.size() / 2), '\0');
  file.read(file.size() / 2, std::as_writable_bytes(std::span(middle)));
  return hash_text(formatted("{} {} {}", state.bytes, state.changed, middle));
}

}  // namespace

std::optional<FileState> file_state(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileState{static_cast<std::uint64_t>(status.st_size),
                   status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

void Watcher::take_as_done(const MovieFile& movie) {
  files_[movie.name] = {.state = movie.state, .is_settled = true};
}

/// Other jobs' folders hold stacks that would pass for movies, and links may lead in circles.
void Watcher::add_folder(const fs::path& folder, const std::string& name) {
  std::error_code error;
  if (folders_.contains(name) || !is_within_fence(folder) || fs::exists(folder / kRecordFile, error)) return;
  const fs::path real = fs::canonical(folder, error);
  if (!error && real_folders_.try_emplace(real, name).first->second == name) folders_[name] = {};
}

/// False if it cannot be read, or is empty.
bool Watcher::list(const std::string& folder, Time now) {
  std::error_code error;
  bool has_entries = false;
  for (fs::directory_iterator next(rules_.folder / folder, error); !error && next != fs::directory_iterator();
       next.increment(error)) {
    has_entries = true;
    const fs::path last = next->path().filename();
    const std::string name = folder + last.native();
    if (is_closed_ || last.native().starts_with('.') || files_.contains(name)) continue;
    if (std::error_code gone; next->is_directory(gone)) {
      add_folder(next->path(), name + '/');
    } else if (is_named_like_movie(last, rules_.pattern) || is_named_like_gain(last)) {
      files_[name] = {.changed = now};
    }
  }
  return has_entries && !error;
}

std::string Watcher::list_changed_folders(Time now) {
  constexpr auto kLongestUnlisted = 30s;  // for storage whose folders have no true time of change
  std::error_code error;
  if (folders_.try_emplace("").second) real_folders_ = {{fs::canonical(rules_.folder, error), ""}};
  // Folders that are found on the way sort after their parents, and so have their turn.
  for (auto place = folders_.begin(); place != folders_.end();) {
    auto& [name, folder] = *place;
    const fs::file_time_type stamp = fs::last_write_time(rules_.folder / name, error);
    if (std::exchange(folder.stamp, stamp) != stamp) folder.changed = now;
    const bool is_due = folder.listed <= folder.changed + kSettling || now > folder.listed + kLongestUnlisted;
    const bool is_bare = error || (is_due && !list(name, now));
    if (is_due) folder.listed = now;
    if (is_bare && name.empty()) {
      folders_.clear();
      if (error) return formatted("{} cannot be read: {}.", rules_.folder.string(), error.message());
      return files_.empty() ? "" : rules_.folder.string() + " has become empty. Is it still mounted?";
    }
    place = error ? folders_.erase(place) : std::next(place);
  }
  return "";
}

/// False if the file is not there.
bool Watcher::follow(const fs::path& file, Entry& entry, Time now) const {
  const std::optional<FileState> state = file_state(file);
  if (state && *state != entry.state) entry = {.state = *state, .changed = now};
  if (entry.is_settled) entry.next_look = now + std::min<Time::duration>((now - entry.changed) / 4, 10min);
  return state.has_value();
}

void Watcher::take_gain(const fs::path& file, Entry& entry) {
  entry.is_settled = true;
  if (file != gain_ && entry.state.changed < gain_state_.changed) return;
  try {
    read_camera_image(file);
    gain_ = file;
    gain_state_ = entry.state;
  } catch (const Error&) {
    return;  // It is looked at again when it has grown.
  }
}

/// A link such as latest.tif, to a file that has its own turn.
bool Watcher::is_alias(const fs::path& file) const {
  std::error_code error;
  if (!fs::is_symlink(file, error)) return false;
  const fs::path target = fs::canonical(file, error);
  const auto folder = real_folders_.find(target.parent_path());
  return folder != real_folders_.end() && files_.contains(folder->second + target.filename().native());
}

void Watcher::examine(const std::string& name, Entry& entry, const LookRequest& request, Time now,
                      Look& found) {
  constexpr double kFrameSpread = 0.02, kLastPatience = 10;  // EER movies differ by a few frames; s
  const fs::path file = rules_.folder / name;
  const bool may_be_gain = is_named_like_gain(file.filename());
  const double patience = last_call_ ? std::min(rules_.patience, kLastPatience) : rules_.patience;
  const bool may_grow = std::chrono::duration<double>(now - entry.changed).count() < patience;
  Arrival arrival{.file = {name, entry.state}};
  bool is_movie = is_named_like_movie(file.filename(), rules_.pattern) && !is_alias(file);
  try {
    const Shape shape = is_movie ? describe_movie(file).shape : Shape();
    // EPU keeps pictures of the grid and sums of the frames beside the movies. A cube is a map.
    is_movie = shape.nz > 1 && shape != Shape::cube(shape.nx);
    if (is_movie && may_grow && shape.nz < (1 - kFrameSpread) * request.usual_frames) return;
    if (is_movie) arrival = {{name, entry.state, movie_key(file, entry.state), shape.nz}, shape.nx, shape.ny};
  } catch (const Error& error) {
    if (may_grow) return;
    arrival.fault = error.cause();
  }
  entry.is_settled = true;
  if (!star_can_hold(file.native()))
    arrival.fault = "has a name that STAR cannot hold, with a line break or both kinds of quote";
  if (is_movie) found.arrivals.push_back(std::move(arrival));
  if (!is_movie && may_be_gain && rules_.gain.empty()) take_gain(file, entry);
}

Look Watcher::look(const LookRequest& request, Time now) {
  Look found;
  if (!request.is_last_call) last_call_.reset();
  if (!last_call_) is_closed_ = false;
  if (request.is_last_call && !last_call_) {
    last_call_ = now;
    folders_.clear();
    for (auto& file : files_) file.second.next_look = {};
  }
  for (const std::string& name : request.again) files_[name] = {.changed = now};
  found.trouble = list_changed_folders(now);
  is_closed_ = last_call_ && (is_closed_ || found.trouble.empty());

  for (auto place = files_.begin(); place != files_.end();) {
    auto& [name, entry] = *place;
    const bool is_due = now >= entry.next_look && found.trouble.empty();
    if (is_due && !follow(rules_.folder / name, entry, now) && !entry.is_settled) {
      // Should it come back, its folder may not show that anything happened.
      const auto folder = folders_.find(name.substr(0, name.rfind('/') + 1));
      if (folder != folders_.end()) folder->second.changed = now;
      place = files_.erase(place);
      continue;
    }
    if (is_due && !entry.is_settled && now - entry.changed >= kSettling)
      examine(name, entry, request, now, found);
    found.pending += entry.is_settled ? 0 : 1;
    ++place;
  }
  if (!rules_.gain.empty() && follow(rules_.gain, given_gain_, now) && !given_gain_.is_settled &&
      now - given_gain_.changed >= kSettling)
    take_gain(rules_.gain, given_gain_);
  std::ranges::stable_sort(found.arrivals, {}, [](const Arrival& one) { return one.file.state.changed; });
  found.gain = gain_;
  found.gain_state = gain_state_;
  found.is_exhausted = is_closed_ && found.pending == 0;
  return found;
}

}  // namespace frazil::live
