// api.yaml, as the program holds it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "jobs/json.hpp"
#include "server/http/message.hpp"

namespace frazil::server {

inline constexpr std::string_view kApiPrefix = "/api/v1";

enum class Access : std::uint8_t { kAnyone, kSetup, kUser, kAdmin, kViewer, kEditor, kOwner };
std::string_view access_name(Access access);

struct Route {
  std::string id = {}, method = {}, path = {}, summary = {};
  std::vector<std::string> segments = {};  ///< of the path; "{job}" matches any
  Access access = Access::kAdmin;
  Pool pool = Pool::kQuick;
  int status = 200;
  Json query = {}, body = {}, answer = {};  ///< schemas; the last two are null if there is none
  std::string takes = {};                   ///< the media type of a body that is not JSON
  std::vector<std::string> gives = {};      ///< those of answers that are not
};

struct Declaration {
  Json schemas;
  std::vector<Route> routes;
};

const Declaration& declaration();

}  // namespace frazil::server
