// The web app and the API, on one port and on threads of their own.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "engine/queue/instance.hpp"
#include "jobs/job_type.hpp"

namespace frazil::server {

struct Options {
  std::string address = "127.0.0.1";
  std::optional<int> port = {};  ///< without one, the first free one from 39000 on
  std::string public_url = {};
  bool wants_new_admin = false;
};

class Transport;
struct Service;

class Server {
 public:
  /// Only the holder of the instance's scheduler lock may make one. Throws InputError.
  Server(const Instance& instance, std::span<const JobType> types, const Options& options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  const std::string& url() const { return url_; }
  /// The link that creates an administrator; empty if there is one, and no other is wanted.
  const std::string& setup_url() const { return setup_url_; }
  bool is_loopback() const;
  int port() const;

 private:
  std::unique_ptr<Service> service_;
  std::unique_ptr<Transport> transport_;
  std::string url_, setup_url_;
};

}  // namespace frazil::server
