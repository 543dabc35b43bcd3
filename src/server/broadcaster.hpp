// Tells event streams what has changed. Folders are the truth, and may be on NFS, so each topic is polled, by
// one thread of its own for as long as anyone listens.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/http/message.hpp"

namespace frazil::server {

class Broadcaster {
 public:
  struct Event {
    std::string name, data;
  };
  /// Gives what has changed since its last call. That of the first call is not sent.
  using Poll = std::function<std::vector<Event>()>;

  Broadcaster() = default;
  Broadcaster(const Broadcaster&) = delete;
  Broadcaster& operator=(const Broadcaster&) = delete;
  ~Broadcaster();

  /// The stream gets `hello` once no later change can be missed, and is closed once `is_allowed` is false.
  /// `poll` is used only if the topic is new. Throws HttpError if there are too many streams.
  std::shared_ptr<EventStream> listen(const std::string& topic, const std::string& user, Poll poll,
                                      std::function<bool()> is_allowed);
  /// Has the topics polled now.
  void nudge();

 private:
  struct Listener {
    std::shared_ptr<EventStream> stream;
    std::string user;
    std::function<bool()> is_allowed;
    bool is_greeted = false;
  };
  struct Topic {
    std::string name;
    std::vector<Listener> listeners = {};
    bool has_ended = false;
    std::jthread thread = {};
  };

  void tend(Topic& topic, const Poll& poll);
  static void tell(Topic& topic, const std::vector<Event>& events);

  std::mutex mutex_;
  std::condition_variable wake_;
  std::uint64_t nudges_ = 0;
  bool is_stopping_ = false;
  std::list<Topic> topics_;
};

}  // namespace frazil::server
