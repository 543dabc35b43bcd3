#include "formats/micrograph_match.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <map>
#include <string_view>
#include <unordered_map>

#include "core/error.hpp"
#include "core/letter_case.hpp"
#include "core/progress.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 22> kExtensions = {
    ".mrc",  ".mrcs", ".tif", ".tiff",  ".eer", ".dm4", ".png", ".jpg", ".jpeg", ".star", ".box",
    ".cbox", ".txt",  ".csv", ".coord", ".tsv", ".dat", ".cs",  ".gz",  ".bz2",  ".xz",   ".zst"};

/// What pickers, denoisers and programs for motion correction add to a name.
constexpr std::array<std::string_view, 23> kSuffixes = {
    "_autopick", "_manualpick",   "_automatch", "_pick",      "_picks",      "_picked",
    "_coords",   "_coord",        "_manual",    "_particles", "_topaz",      "_cryolo",
    "_denoised", "_dw",           "_nodw",      "_sum",       "_aligned",    "_patch",
    "_rigid",    "_doseweighted", "_extract",   "_boxes",     "_coordinates"};

std::string plain_name(const fs::path& path) {
  const std::string name = without_known_extension(path).filename();
  return name.substr(name.rfind('\\') + 1);  // Programs on Windows part its folders so.
}

std::string bare_name(const fs::path& path) {
  constexpr std::size_t kFewestUidDigits = 17;  // more than a date and a time have
  std::string name = lower_case(plain_name(path));
  std::ranges::replace(name, '.', '_');  // as RELION does when it names a micrograph
  // CryoSPARC puts a uid in front of a file's name, at each step.
  for (std::size_t digits = 0; (digits = name.find_first_not_of("0123456789")) != std::string::npos &&
                               digits >= kFewestUidDigits && name[digits] == '_';)
    name.erase(0, digits + 1);
  while (true) {
    const auto suffix = std::ranges::find_if(kSuffixes, [&](auto text) { return name.ends_with(text); });
    if (suffix == kSuffixes.end()) return name;
    name.resize(name.size() - suffix->size());
  }
}

/// Empty unless the path leads to a file.
std::string real_file(const fs::path& path) {
  std::error_code error;
  count_work();
  return path.is_absolute() ? fs::canonical(path, error).string() : "";
}

int shared_folders(fs::path a, fs::path b) {
  for (int count = 0;; ++count) {
    a = a.parent_path();
    b = b.parent_path();
    if (!a.has_filename() || a.filename() != b.filename()) return count;
  }
}

/// The ways of matching, the surest first.
constexpr std::array kKeys = {real_file, plain_name, bare_name};

struct Match {
  std::size_t micrograph = 0;
  std::size_t key = 0;  ///< in kKeys
  int folders = 0;
  std::optional<std::size_t> rival = {};  ///< another micrograph that fits as well

  /// Lower is better. Folders outrank the spelling, since each folder's picker may have its own suffix.
  std::pair<bool, int> rank() const { return {key > 0, key > 0 ? -folders : 0}; }
};

class MicrographIndex {
 public:
  explicit MicrographIndex(std::span<const MicrographAliases> micrographs) {
    for (std::size_t i = 0; i < micrographs.size(); ++i) {
      for (const fs::path* path : {&micrographs[i].micrograph, &micrographs[i].movie}) {
        for (std::size_t key = 0; key < kKeys.size(); ++key) {
          if (std::string text = kKeys[key](*path); !text.empty()) entries_[key][text].push_back({i, path});
        }
      }
    }
  }

  std::optional<Match> best(const fs::path& name) const {
    std::optional<Match> best;
    // Nothing outranks the file itself, and thousands of micrographs may share a name.
    for (std::size_t key = 0; key < kKeys.size() && !(best && best->key == 0); ++key) {
      const auto found = entries_[key].find(kKeys[key](name));
      if (found == entries_[key].end()) continue;
      for (const auto& [micrograph, path] : found->second) {
        const Match match{micrograph, key, shared_folders(name, *path)};
        if (!best || match.rank() < best->rank()) best = match;
        if (match.rank() == best->rank() && key == best->key && micrograph != best->micrograph)
          best->rival = micrograph;
      }
    }
    return best;
  }

 private:
  struct Entry {
    std::size_t micrograph;
    const fs::path* path;
  };

  std::array<std::unordered_map<std::string, std::vector<Entry>>, kKeys.size()> entries_;
};

/// Where names lead to the listed files themselves, one that leads to another file means a micrograph that
/// was left out, even if a listed one in another folder has the same name.
void drop_other_files(std::span<const fs::path> names, std::span<std::optional<Match>> matches) {
  if (std::ranges::none_of(matches, [](const auto& match) { return match && match->key == 0; })) return;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (matches[i] && matches[i]->key > 0 && !real_file(names[i]).empty()) matches[i].reset();
  }
}

}  // namespace

fs::path without_known_extension(const fs::path& path) {
  fs::path rest = path;
  while (std::ranges::count(kExtensions, lower_case(rest.extension())) > 0) rest.replace_extension();
  return rest;
}

std::vector<std::optional<std::size_t>> match_micrographs(std::span<const fs::path> names,
                                                          std::span<const MicrographAliases> micrographs,
                                                          const std::string& source) {
  const std::string remedy =
      "Keep the picks in folders named like those of their micrographs, or work on one "
      "folder of micrographs at a time.";
  const MicrographIndex index(micrographs);
  std::vector<std::optional<Match>> matches;
  for (const fs::path& name : names) matches.push_back(index.best(name));
  drop_other_files(names, matches);

  // A name that another outranks belongs to a namesake of the micrograph, which is not listed.
  std::map<std::size_t, std::size_t> best_names;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!matches[i]) continue;
    std::size_t& best = best_names.try_emplace(matches[i]->micrograph, i).first->second;
    if (matches[i]->rank() < matches[best]->rank()) best = i;
  }
  std::vector<std::optional<std::size_t>> meant(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!matches[i]) continue;
    const std::size_t best = best_names.at(matches[i]->micrograph);
    if (matches[best]->rank() < matches[i]->rank()) continue;
    const std::string file = micrographs[matches[i]->micrograph].micrograph;
    if (matches[i]->rival) {
      throw InputError(source,
                       "its picks on " + names[i].string() + " could belong to " + file + " or to " +
                           micrographs[*matches[i]->rival].micrograph.string(),
                       remedy);
    }
    if (matches[i]->key > 0 && names[i].parent_path() != names[best].parent_path()) {
      throw InputError(
          source,
          "its picks on " + names[best].string() + " and on " + names[i].string() + " both fit " + file,
          remedy);
    }
    meant[i] = matches[i]->micrograph;
  }
  return meant;
}

}  // namespace frazil
