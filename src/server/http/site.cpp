#include "server/http/site.hpp"

#include <algorithm>

#include "core/letter_case.hpp"
#include "host/machine.hpp"

namespace frazil::server {
namespace {

/// "example.org:8080" of "https://example.org:8080"; empty for any other scheme.
std::string authority_of(const std::string& origin) {
  for (const std::string scheme : {"http://", "https://"}) {
    if (origin.starts_with(scheme)) return origin.substr(scheme.size());
  }
  return "";
}

/// Without its port and brackets; empty if it is malformed.
std::string host_of(const std::string& authority) {
  const bool is_bracketed = authority.starts_with('[');
  const std::size_t end = std::min(authority.find(is_bracketed ? ']' : ':'), authority.size());
  const std::string host = is_bracketed ? authority.substr(1, end - 1) : authority.substr(0, end);
  const std::string port = authority.substr(std::min(end + (is_bracketed ? 1 : 0), authority.size()));
  const bool is_sound =
      (port.empty() || (port[0] == ':' && port.find_first_not_of("0123456789", 1) == std::string::npos)) &&
      host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") == std::string::npos;
  return is_sound ? host : "";
}

}  // namespace

Site::Site(const std::string& public_url, bool is_loopback) : public_origin_(lower_case(public_url)) {
  if (!is_loopback) hosts_.push_back(lower_case(host_name()));
  if (public_url.empty()) return;
  if (public_origin_.ends_with('/')) public_origin_.pop_back();
  const std::string usual_port = public_origin_.starts_with("https:") ? ":443" : ":80";
  if (public_origin_.ends_with(usual_port)) public_origin_.resize(public_origin_.size() - usual_port.size());
  if (hosts_.emplace_back(host_of(authority_of(public_origin_))).empty()) {
    throw InputError("--public-url", "'" + public_url + "' is not the address of a whole site",
                     "Give one such as https://frazil.example.org, with no path.");
  }
}

bool Site::is_secure(const Request& request) const {
  return lower_case(request.header("origin")).starts_with("https://") ||
         (public_origin_.starts_with("https://") &&
          lower_case(request.header("host")) == authority_of(public_origin_));
}

void Site::check_host(const Request& request) const {
  const std::string host = host_of(lower_case(request.header("host")));
  if (!host.empty() && (host == request.local || std::ranges::count(hosts_, host) > 0)) return;
  throw HttpError(403, "the Host header", "names a site that this server is not",
                  "To serve under that name, start `frazil serve` with --public-url.");
}

void Site::check_origin(const Request& request) const {
  const std::string origin = lower_case(request.header("origin")), source = request.header("sec-fetch-site");
  const bool has_own_origin = !request.headers.contains("origin") ||
                              (!origin.empty() && origin == public_origin_) ||
                              authority_of(origin) == lower_case(request.header("host"));
  if (has_own_origin && (source.empty() || source == "same-origin" || source == "none")) return;
  throw HttpError(403, "the request", "comes from another site's page",
                  "Use Frazil's own pages. Behind a proxy, start `frazil serve` with --public-url.");
}

}  // namespace frazil::server
