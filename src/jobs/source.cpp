#include "jobs/source.hpp"

#include <glob.h>
#include <zlib.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/error.hpp"
#include "core/hash.hpp"
#include "formats/file.hpp"
#include "formats/foreign/relion_picks.hpp"
#include "jobs/growth.hpp"
#include "jobs/record.hpp"
#include "jobs/stop.hpp"
#include "jobs/text.hpp"

namespace frazil {
namespace {

namespace fs = std::filesystem;

const Output& choose_output(const Input& input, const fs::path& folder, const JobRecord& record,
                            const std::string& named) {
  std::string name = named.empty() ? input.name : named;
  std::ranges::replace(name, '-', '_');
  auto found = std::ranges::find(record.outputs, name, &Output::name);
  // The first map would otherwise stand in for a missing half map, and the first table for anything.
  const bool any_of_kind = named.empty() && input.kind != DataKind::kOther && !name.starts_with("half_");
  if (found == record.outputs.end() && any_of_kind)
    found = std::ranges::find(record.outputs, input.kind, &Output::kind);
  if (found != record.outputs.end()) return *found;

  std::vector<std::string> names(record.outputs.size());
  std::ranges::transform(record.outputs, names.begin(), &Output::name);
  throw InputError(folder, "this " + record.type + " job has no output '" + name + "' for --" + input.name,
                   spelling_hint(name, names) +
                       "Give a file, another job, or FOLDER.OUTPUT with one of: " + join(names, ", ") + ".");
}

Source from_folder(const Input& input, const fs::path& folder, const std::string& output_name) {
  const std::optional<JobRecord> record = read_record(folder);
  if (!record) {
    std::string remedy = "Give --" + input.name + " a file, or the folder of a finished job.";
    if (input.kind == DataKind::kMovies || input.kind == DataKind::kMicrographs) {
      const fs::path pattern = folder / (input.kind == DataKind::kMovies ? "*.tif" : "*.mrc");
      remedy += " To import its files, give a pattern such as '" + pattern.string() + "'.";
    }
    throw InputError(folder, "is a folder, but not a job's: it has no job.json", remedy);
  }
  if (record->state != JobState::kDone && (!outputs_grow(record->type) || record->outputs.empty())) {
    throw InputError(folder, "its job has not finished (" + std::string(state_name(record->state)) + ")",
                     "Let it finish, or run it again: " + shell_text(record->command));
  }
  if (read_stop(folder).kind == StopKind::kClean) {
    throw InputError(folder, "its outputs were removed by `frazil clean`",
                     "Make them again with `frazil retry`.");
  }
  const fs::path file =
      folder / (input.is_whole_job ? kRecordFile : choose_output(input, folder, *record, output_name).file);
  return {file, record->root, source_fingerprint(input, file)};
}

fs::path folder_of(fs::path file) {
  return file.remove_filename() / ".";
}

/// The root of the job in whose folder the file lies, since a copy edited there keeps its paths.
fs::path root_of(const fs::path& file) {
  try {
    if (const auto record = read_record(fs::canonical(file).parent_path())) return record->root;
  } catch (const InputError&) {
    return fs::current_path();  // Another program's job.json says nothing about this file.
  }
  return fs::current_path();
}

/// RELION's marker stays the same whatever is picked.
std::string stamp_of_pick_files(const fs::path& marker) {
  const Table list = list_relion_pick_files(marker);
  std::string stamps = file_fingerprint(marker);
  for (std::size_t row = 0; row < list.rows(); ++row) {
    const fs::path file = list.text("rlnMicrographCoordinates", row);
    if (std::error_code error; fs::is_regular_file(file, error)) stamps += file_stamp(file);
  }
  return std::to_string(list.rows()) + " files, stamp " + std::to_string(hash_text(stamps));
}

}  // namespace

Source resolve_source(const Input& input, const std::string& text) {
  const fs::path path = text;
  check_fence(path);
  std::error_code error;
  if (fs::is_directory(path, error)) return from_folder(input, path, "");
  if (fs::status(path, error).type() != fs::file_type::not_found) {
    std::string fingerprint = source_fingerprint(input, path);
    return {path, root_of(path), std::move(fingerprint)};
  }
  const fs::path folder = path.parent_path() / path.stem();
  if (path.has_extension() && fs::exists(folder / kRecordFile, error)) {
    check_fence(folder);
    return from_folder(input, folder, path.extension().string().substr(1));
  }
  throw InputError(text, "there is no such file or job folder (given for --" + input.name + ")",
                   path.is_absolute()
                       ? "Check the path."
                       : "Check the path, which starts from " + fs::current_path().string() + ".");
}

std::vector<Source> resolve_sources(const Input& input, const std::string& text) {
  std::error_code error;
  if (!input.takes_files || fs::exists(text, error)) return {resolve_source(input, text)};
  const auto as_source = [&](const fs::path& file) {
    return Source{file, fs::current_path(), source_fingerprint(input, file)};
  };
  const std::size_t wildcard = text.find_first_of("*?[");
  if (!text.starts_with('~')) check_fence(folder_of(text.substr(0, wildcard)));
  if (fs::is_symlink(text, error)) return {as_source(text)};
  if (wildcard == std::string::npos) return {resolve_source(input, text)};
  glob_t matches{};
  std::vector<Source> sources;
  if (glob(text.c_str(), GLOB_TILDE, nullptr, &matches) == 0) {
    for (const char* file : std::span(matches.gl_pathv, matches.gl_pathc)) {
      if (!fs::is_directory(file, error) && is_within_fence(folder_of(file)))
        sources.push_back(as_source(file));
    }
  }
  globfree(&matches);
  if (!sources.empty()) return sources;
  throw InputError(text, "matches no file (given for --" + input.name + ")",
                   "Check the pattern, which starts from " + fs::current_path().string() + ".");
}

std::string source_fingerprint(const Input& input, const fs::path& file) {
  if (input.kind == DataKind::kPicks && is_relion_pick_suffix(file)) return stamp_of_pick_files(file);
  if (!input.takes_files || file.extension() == ".star") return file_fingerprint(file);
  std::error_code error;
  return fs::is_regular_file(file, error) ? file_stamp(file) : "missing";
}

std::string file_fingerprint(const fs::path& file) {
  constexpr std::uint64_t kLargestSummed = std::uint64_t{16} << 20U;  // takes about 10 ms
  const InputFile input(file);
  if (input.size() > kLargestSummed) return file_stamp(file);
  const std::string bytes = input.head(kLargestSummed);
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return "size " + std::to_string(bytes.size()) + ", crc32 " + std::to_string(checksum);
}

std::string file_stamp(const fs::path& file) {
  try {
    const auto changed = std::chrono::file_clock::to_sys(fs::last_write_time(file)).time_since_epoch();
    return "size " + std::to_string(fs::file_size(file)) + ", changed " + std::to_string(changed.count());
  } catch (const fs::filesystem_error& error) {
    throw InputError(file, "cannot be read: " + error.code().message(),
                     "Put it back, or correct its path in the table.");
  }
}

fs::path path_from_root(const fs::path& file, const fs::path& root) {
  const auto beneath_root = [&](const fs::path& absolute) {
    const fs::path relative = absolute.lexically_relative(root);
    return relative.empty() || *relative.begin() == ".." ? absolute : relative;
  };
  // Links are kept where they can be, as data is often linked into a project. But ".." after a link does not
  // undo it, and a link outside may lead back in.
  const fs::path absolute = fs::absolute(file);
  const bool goes_up = std::find(absolute.begin(), absolute.end(), "..") != absolute.end();
  fs::path as_named = beneath_root(absolute.lexically_normal());
  if (as_named.is_relative() && !goes_up) return as_named;
  const fs::path resolved = beneath_root(fs::weakly_canonical(absolute.parent_path()) / absolute.filename());
  return goes_up || resolved.is_relative() ? resolved : as_named;
}

}  // namespace frazil
