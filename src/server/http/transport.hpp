// HTTP/1.1. One thread tends all sockets and never waits for a disk, so a slow client costs only its socket.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/http/message.hpp"

namespace frazil::server {

class Transport {
 public:
  /// Runs in the thread that tends the sockets. It may throw, and must not wait.
  using Receiver = std::function<Reception(const Request&)>;

  /// Takes the first of `ports` ports from `port` on that is free; for 0, any. Throws InputError.
  Transport(const std::string& address, int port, int ports);
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Drops every connection, and waits for the work that has begun.
  ~Transport();

  int port() const;
  bool is_loopback() const;
  void start(Receiver receiver);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace frazil::server
