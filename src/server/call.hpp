// What a route's handler is given. By then the caller's rights and the request's form have been checked, and
// the thread reads within the caller's fence.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "engine/catalog/catalog.hpp"
#include "jobs/json.hpp"
#include "server/accounts/directory.hpp"
#include "server/accounts/throttle.hpp"
#include "server/broadcaster.hpp"
#include "server/http/site.hpp"

namespace frazil::server {

/// What all requests share.
struct Service {
  Instance instance;
  std::span<const JobType> types;
  Site site;
  std::string cookie_name;
  Accounts accounts{instance};
  Throttle throttle = {};
  Broadcaster broadcaster = {};

  std::mutex setup_mutex = {};
  std::string setup_hash = {};  ///< of the first link's token; empty once it has been used
};

class Upload;

struct Call {
  Service& service;
  Request request;
  std::shared_ptr<const Directory> directory;
  // These point into the directory, and are null if the route needs none.
  const Credential* credential = nullptr;
  const User* user = nullptr;
  const ProjectEntry* entry = nullptr;

  std::map<std::string, std::string> path = {};  ///< decoded, by the names in braces
  Json query = Json::object(), body = Json::object();
  Fence fence = {};
  std::shared_ptr<Upload> upload = {};

  // These throw HttpError if there is no such thing.
  Project project() const;
  Catalog catalog() const { return {project(), service.instance}; }
  int job() const;
  std::filesystem::path job_folder() const { return project().folder_of(job()); }
};

struct Handler {
  Response (*handle)(Call&);
  void (*take_piece)(Call&, std::string_view) = nullptr;  ///< of a body that is not JSON
};
/// By the ids in api.yaml. The build calls NAME_routes() for each NAME.cpp in routes/.
using Handlers = std::map<std::string, Handler>;
std::span<const Handlers> all_handlers();

[[noreturn]] void not_found(const std::string& subject, const std::string& what);

Response json_response(const Json& json);
/// As an attachment, so that no browser takes it for a page of this site.
Response download(Response response, const std::string& name);
Response file_response(const std::filesystem::path& file);
/// The browser may keep it if the address has a version in it.
Response picture_response(const Call& call, const std::string& type, std::string bytes);

}  // namespace frazil::server
