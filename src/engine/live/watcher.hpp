// Finds the movies in a folder that another program is filling. It polls, since inotify sees nothing of what
// other hosts write, and it times files by its own clock, since theirs may differ.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/live/records.hpp"

namespace frazil::live {

struct WatchRules {
  std::filesystem::path folder;
  std::string pattern = {};         ///< for the movies' names; empty for the usual extensions
  std::filesystem::path gain = {};  ///< to wait for; if empty, it looks for one among the files
  double patience = 60;             ///< s for which a file that is short or unreadable may yet grow
};

struct Arrival {
  MovieFile file;
  int width = 0, height = 0;
  std::string fault = {};  ///< why it cannot be used
};

struct LookRequest {
  std::vector<std::string> again = {};  ///< to offer once more, if they are there
  int usual_frames = 0;
  bool is_last_call = false;  ///< Files that come after the first such look are left.
};

struct Look {
  std::vector<Arrival> arrivals = {};  ///< the oldest first
  std::size_t pending = 0;             ///< files that may still be growing
  std::string trouble = {};            ///< with the folder, as a sentence
  std::filesystem::path gain = {};     ///< if one is there and whole
  FileState gain_state = {};
  bool is_exhausted = false;  ///< after the last call, nothing more will be offered
};

/// Nothing unless it is a regular file.
std::optional<FileState> file_state(const std::filesystem::path& file);

class Watcher {
 public:
  using Time = std::chrono::steady_clock::time_point;

  explicit Watcher(WatchRules rules) : rules_(std::move(rules)) {}

  /// For a movie of an earlier run, which is offered only if it changes.
  void take_as_done(const MovieFile& movie);
  /// Each version of a file is offered once. Only folders that have changed are listed, and the longer a file
  /// has stood the less often it is looked at. It may block for as long as the storage does.
  Look look(const LookRequest& request, Time now = std::chrono::steady_clock::now());

 private:
  struct Entry {
    FileState state = {};
    Time changed = {}, next_look = {};
    bool is_settled = false;  ///< offered, or found to be no movie
  };

  struct Folder {
    std::filesystem::file_time_type stamp = {};
    Time changed = {}, listed = {};
  };

  std::string list_changed_folders(Time now);
  bool list(const std::string& folder, Time now);
  void add_folder(const std::filesystem::path& folder, const std::string& name);
  bool follow(const std::filesystem::path& file, Entry& entry, Time now) const;
  bool is_alias(const std::filesystem::path& file) const;
  void examine(const std::string& name, Entry& entry, const LookRequest& request, Time now, Look& found);
  void take_gain(const std::filesystem::path& file, Entry& entry);

  WatchRules rules_;
  std::map<std::string, Entry> files_;
  std::map<std::string, Folder> folders_;  // by their paths below the watched one
  std::map<std::filesystem::path, std::string> real_folders_;
  Entry given_gain_;
  std::filesystem::path gain_;
  FileState gain_state_;
  std::optional<Time> last_call_;

  bool is_closed_ = false;
};

}  // namespace frazil::live
