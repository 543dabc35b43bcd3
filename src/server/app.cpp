#include "server/app.hpp"

#include <filesystem>

#include "server/embedded.hpp"

namespace frazil::server {
namespace {

using Files = std::map<std::string, std::string_view>;

Files unpack(std::string_view pack) {
  Files files;
  while (!pack.empty()) {
    const std::string line(pack.substr(0, pack.find('\n')));
    const std::size_t blank = line.rfind(' '), size = std::stoul(line.substr(blank + 1));
    files["/" + line.substr(0, blank)] = pack.substr(line.size() + 1, size);
    pack.remove_prefix(line.size() + 1 + size);
  }
  return files;
}

std::string media_type(const std::filesystem::path& file) {
  static const std::map<std::string, std::string> types{{".html", "text/html; charset=utf-8"},
                                                        {".js", "text/javascript; charset=utf-8"},
                                                        {".css", "text/css; charset=utf-8"},
                                                        {".txt", "text/plain; charset=utf-8"},
                                                        {".svg", "image/svg+xml"},
                                                        {".woff2", "font/woff2"}};
  const auto found = types.find(file.extension());
  return found == types.end() ? "application/octet-stream" : found->second;
}

}  // namespace

Response app_response(const Request& request) {
  static const Files files = unpack(embedded_app());
  if (request.method != "GET")
    throw HttpError(405, request.path(), "can only be read", "The API is under /api/v1.");
  if (files.empty())
    throw HttpError(404, "this program", "was built without the web app", "Build it with -DFRAZIL_WEB=ON.");
  // The names of assets change with their content.
  const bool is_asset = request.path().starts_with("/assets/");
  auto file = files.find(request.path());
  if (file == files.end() && is_asset)
    throw HttpError(404, request.path(), "belongs to another version of the web app", "Load the page again.");
  if (file == files.end()) file = files.find("/index.html");

  Response response{.type = media_type(file->first),
                    .body = request.accepts_gzip() ? std::string(file->second) : gunzipped(file->second)};
  response.headers = {{"Cache-Control", is_asset ? "public, max-age=31536000, immutable" : "no-cache"},
                      {"Vary", "Accept-Encoding"},
                      {"Content-Security-Policy",
                       "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
                       "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"}};
  if (request.accepts_gzip()) response.headers["Content-Encoding"] = "gzip";
  return response;
}

}  // namespace frazil::server
