#include "server/call.hpp"

namespace frazil::server {

Project Call::project() const {
  if (const std::optional<Project> found = Project::at(entry->root); found && found->root() == entry->root)
    return *found;
  throw HttpError(404, entry->root, "is no longer there, or no longer a project",
                  "Mount or restore it. If it has moved, an administrator can add it anew.");
}

int Call::job() const {
  const std::optional<int> number = job_number(path.at("job"));
  if (!number || !std::filesystem::is_directory(project().folder_of(*number)))
    not_found(path.at("job"), "job of this project");
  check_fence(project().folder_of(*number));
  return *number;
}

void not_found(const std::string& subject, const std::string& what) {
  throw HttpError(404, subject, "is no " + what, "Check the name. It may have been removed.");
}

Response json_response(const Json& json) {
  return {.type = "application/json", .body = json_text(json)};
}

Response download(Response response, const std::string& name) {
  if (response.type.empty()) response.type = "application/octet-stream";
  response.headers["Content-Disposition"] = "attachment; filename*=UTF-8''" + url_encoded(name);
  return response;
}

Response file_response(const std::filesystem::path& file) {
  check_fence(file);
  std::error_code unreadable;
  if (!is_regular_file(file, unreadable)) not_found(file, "file");
  return download({.file = std::make_shared<InputFile>(file)}, file.filename());
}

Response picture_response(const Call& call, const std::string& type, std::string bytes) {
  Response response{.status = bytes.empty() ? 204 : 200, .type = type, .body = std::move(bytes)};
  if (call.query.contains("v")) response.headers["Cache-Control"] = "private, max-age=86400";
  response.headers["Content-Security-Policy"] = "default-src 'none'; style-src 'unsafe-inline'; sandbox";
  return response;
}

}  // namespace frazil::server
