#include "server/server.hpp"

#include <algorithm>

#include "core/format.hpp"
#include "host/machine.hpp"
#include "server/accounts/secrets.hpp"
#include "server/api/declaration.hpp"
#include "server/app.hpp"
#include "server/http/transport.hpp"
#include "server/router.hpp"

namespace frazil::server {
namespace {

constexpr int kUsualPort = 39000, kPortsTried = 100;

/// What the page needs to know before it may ask the API anything.
Response state_response(const Service& service, const Request& request) {
  const std::shared_ptr<const Directory> directory = service.accounts.now();
  return json_response({{"signed_in", credential_of(service, *directory, request) != nullptr},
                        {"needs_setup", directory->users.empty()}});
}

Reception receive(Service& service, const Request& request) {
  service.site.check_host(request);
  const std::string path = request.path();
  if (path == "/api" || path.starts_with("/api/")) return receive_call(service, request);
  return {.answer = path == "/app/state" ? state_response(service, request) : app_response(request)};
}

std::string host_in_url(const std::string& address) {
  if (address == "0.0.0.0" || address == "::") return host_name();
  return address.find(':') == std::string::npos ? address : "[" + address + "]";
}

}  // namespace

Server::Server(const Instance& instance, std::span<const JobType> types, const Options& options)
    : transport_(std::make_unique<Transport>(options.address, options.port.value_or(kUsualPort),
                                             options.port ? 1 : kPortsTried)) {
  // A browser sends a host's cookies to all its ports, and two instances must not replace each other's.
  const std::string cookie_name = "frazil_" + project_key(instance.folder()).substr(0, 8);
  service_ = std::make_unique<Service>(instance, types, Site(options.public_url, is_loopback()), cookie_name);
  url_ = service_->site.public_origin();
  if (url_.empty()) url_ = formatted("http://{}:{}", host_in_url(options.address), transport_->port());
  if (options.wants_new_admin || std::ranges::none_of(service_->accounts.now()->users, &User::is_admin)) {
    const std::string token = random_text(24);
    service_->setup_hash = hash_secret(token);
    setup_url_ = url_ + "/setup?token=" + token;
  }
  declaration();
  transport_->start(
      [service = service_.get()](const Request& request) { return receive(*service, request); });
}

Server::~Server() = default;

int Server::port() const {
  return transport_->port();
}

bool Server::is_loopback() const {
  return transport_->is_loopback();
}

}  // namespace frazil::server
