#include "engine/stored.hpp"

#include "core/format.hpp"
#include "formats/file.hpp"
#include "host/process.hpp"
#include "host/system_files.hpp"
#include "jobs/json_reader.hpp"

namespace frazil {

namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDraftPrefix = ".draft-";

std::string stored_text(const Json& content) {
  Json json{{"format_version", kStoredVersion}};
  json.update(content);
  return json_text(json, 2) + '\n';
}

}  // namespace

void refuse_damaged(const fs::path& file, const std::string& detail, const std::string& remedy) {
  throw InputError(file, "is damaged: " + detail, remedy);
}

std::optional<Json> read_stored_json(const fs::path& file, const std::string& remedy) {
  constexpr std::size_t kLargest = std::size_t{64} << 20U;
  if (std::error_code error; !fs::exists(file, error) && !error) return std::nullopt;
  const FenceScope unfenced(nullptr);  // No user names these files.
  try {
    Json json = parse_json(InputFile(file).head(kLargest));
    const int version = json.at("format_version");
    if (version <= kStoredVersion) return json;
    throw InputError(file, formatted("has format version {}, from a newer Frazil", version),
                     "Upgrade Frazil.");
  } catch (const Json::exception& error) {
    refuse_damaged(file, error.what(), remedy);
  }
}

void write_stored(const fs::path& file, const Json& content) {
  write_file(file, stored_text(content));
}

// No folder can be renamed onto one that holds a file. That is so on NFS too, and needs no hard links.
bool write_stored_once(const fs::path& file, const Json& content) {
  const ProcessId self = this_process();
  const fs::path folder = file.parent_path();
  const fs::path draft = folder.parent_path() / formatted("{}{}-{}", kDraftPrefix, self.host, self.pid);
  fs::create_directory(draft);
  std::error_code error, harmless;
  try {
    write_stored(draft / file.filename(), content);
  } catch (const Error&) {
    fs::remove(draft, harmless);
    throw;
  }
  fs::rename(draft, folder, error);
  if (!error) return true;
  const bool draft_was_gone = fs::remove_all(draft, harmless) == 0;
  if (!fs::exists(folder)) throw fs::filesystem_error("cannot rename", folder, error);
  // NFS may repeat a rename whose answer was lost, and then report that the draft is missing.
  return draft_was_gone && file_text(file) == stored_text(content);
}

void remove_drafts(const fs::path& folder) {
  std::error_code harmless;
  for (const std::string& name : names_in(folder)) {
    if (name.starts_with(kDraftPrefix)) fs::remove_all(folder / name, harmless);
  }
}

}  // namespace frazil
