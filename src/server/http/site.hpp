// The names under which the server answers, and which pages may call it.
#pragma once

#include <string>
#include <vector>

#include "server/http/message.hpp"

namespace frazil::server {

class Site {
 public:
  /// `public_url` may be empty. Throws InputError unless it is a scheme, a host and perhaps a port.
  Site(const std::string& public_url, bool is_loopback);

  /// Without a slash at its end; empty if there is none.
  const std::string& public_origin() const { return public_origin_; }
  /// Whether the browser speaks TLS, to a proxy.
  bool is_secure(const Request& request) const;

  /// Refuses any other name, as another site could point one of its own at this machine. Throws HttpError.
  void check_host(const Request& request) const;
  /// Refuses what another site's page asks a browser to send, also from another port. Throws HttpError.
  void check_origin(const Request& request) const;

 private:
  std::string public_origin_;
  std::vector<std::string> hosts_{"localhost", "127.0.0.1", "::1"};
};

}  // namespace frazil::server
