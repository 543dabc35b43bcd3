// The allowed folders, browsing, and files on their way in and out.
#include <algorithm>

#include "core/letter_case.hpp"
#include "server/accounts/folders.hpp"
#include "server/accounts/secrets.hpp"
#include "server/call.hpp"

namespace frazil::server {

namespace fs = std::filesystem;

/// Each has a folder of its own, so none replaces a file that a job has read.
class Upload {
 public:
  Upload(const fs::path& root, const std::string& name) : folder_(root / "uploads" / random_text(6)) {
    if (name.starts_with('.') || name.size() > 200 || name == kProjectFile || name == kRecordFile ||
        std::ranges::any_of(name, [](unsigned char c) { return c == '/' || c < ' '; }))
      throw InputError(name, "cannot be an upload's name", "Give a plain name of up to 200 bytes.");
    if (fs::is_symlink(root / "uploads")) throw InputError(root / "uploads", "is a link", "Remove it.");
    fs::create_directories(folder_);
    file.emplace(folder_ / name);
  }
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload() {
    file.reset();
    std::error_code has_its_file;
    fs::remove(folder_, has_its_file);
  }

  std::optional<OutputFile> file;

 private:
  fs::path folder_;
};

namespace {

Response folders_response(const Directory& directory) {
  return json_response({{"folders", directory.folders}});
}

Response set_folders(Call& call) {
  const std::vector<std::string> folders = checked_folders(call.body.at("folders"));
  call.service.accounts.update([&](Directory& directory) { directory.folders = folders; });
  return folders_response(*call.service.accounts.now());
}

Response browse(Call& call) {
  constexpr std::size_t kMostListed = 5000;
  const fs::path folder = admitted_path(call.query.at("path"));
  std::error_code error;
  fs::directory_iterator listing(folder, error);
  if (error) throw HttpError(404, folder, "cannot be listed: " + error.message(), "Choose another folder.");

  const std::string filter = lower_case(call.query.value("filter", ""));
  std::vector<std::pair<bool, std::string>> found;  // folders first
  for (const fs::directory_entry& entry : listing) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || lower_case(name).find(filter) == std::string::npos) continue;
    const bool is_folder = entry.is_directory(error);
    if ((is_folder || entry.is_symlink(error)) && !is_within_fence(entry.path())) continue;
    if (is_folder || entry.is_regular_file(error)) found.emplace_back(!is_folder, name);
  }
  std::ranges::sort(found);
  Json entries = Json::array();
  for (const auto& [is_file, name] : std::span(found).first(std::min(found.size(), kMostListed))) {
    const std::uintmax_t bytes = fs::file_size(folder / name, error);
    entries.push_back({{"name", name}, {"folder", !is_file}, {"bytes", error ? 0 : bytes}});
  }
  const bool has_parent = folder.has_relative_path() && is_within_fence(folder.parent_path());
  return json_response({{"path", folder.native()},
                        {"parent", has_parent ? Json(folder.parent_path().native()) : Json()},
                        {"entries", entries},
                        {"total", found.size()}});
}

Response get_file(Call& call) {
  const fs::path name = call.path.at("path");
  if (name.is_absolute() || std::ranges::count(name, "..") > 0) not_found(name, "file of this job");
  return file_response(call.job_folder() / name);
}

void take_piece(Call& call, std::string_view piece) {
  if (!call.upload) call.upload = std::make_shared<Upload>(call.project().root(), call.path.at("name"));
  call.upload->file->write(piece);
}

Response finish_upload(Call& call) {
  take_piece(call, "");
  OutputFile& file = *call.upload->file;
  file.commit();
  return json_response({{"path", file.path().lexically_relative(call.entry->root).native()},
                        {"bytes", file_size(file.path())}});
}

}  // namespace

Handlers files_routes() {
  return {{"getFolders", {[](Call& call) { return folders_response(*call.directory); }}},
          {"setFolders", {set_folders}},
          {"browse", {browse}},
          {"getContent", {[](Call& call) { return file_response(admitted_path(call.query.at("path"))); }}},
          {"getFile", {get_file}},
          {"upload", {finish_upload, take_piece}}};
}

}  // namespace frazil::server
