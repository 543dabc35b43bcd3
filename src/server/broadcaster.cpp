#include "server/broadcaster.hpp"

#include <algorithm>
#include <chrono>

namespace frazil::server {

Broadcaster::~Broadcaster() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  wake_.notify_all();
}

std::shared_ptr<EventStream> Broadcaster::listen(const std::string& topic, const std::string& user, Poll poll,
                                                 std::function<bool()> is_allowed) {
  constexpr int kMost = 500, kMostEachUser = 200;
  const std::scoped_lock lock(mutex_);
  topics_.remove_if([](const Topic& one) { return one.has_ended; });
  int all = 0, own = 0;
  for (const Topic& one : topics_) {
    for (const Listener& listener : one.listeners) {
      all += int{!listener.stream->is_closed()};
      own += int{!listener.stream->is_closed() && listener.user == user};
    }
  }
  if (all >= kMost || own >= kMostEachUser)
    throw HttpError(429, "the server", "has too many event streams open", "Close some.", 5);

  auto found = std::ranges::find(topics_, topic, &Topic::name);
  if (found == topics_.end()) {
    found = topics_.insert(topics_.end(), Topic{topic});
    found->thread = std::jthread([this, found, each = std::move(poll)] { tend(*found, each); });
  }
  found->listeners.push_back({std::make_shared<EventStream>(), user, std::move(is_allowed)});
  ++nudges_;
  wake_.notify_all();
  return found->listeners.back().stream;
}

void Broadcaster::nudge() {
  const std::scoped_lock lock(mutex_);
  ++nudges_;
  wake_.notify_all();
}

void Broadcaster::tend(Topic& topic, const Poll& poll) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  std::unique_lock lock(mutex_);
  while (!is_stopping_ && !topic.listeners.empty()) {
    const std::uint64_t seen = nudges_;
    lock.unlock();
    const Clock::time_point began = Clock::now();
    std::vector<Event> events;
    try {
      events = poll();
    } catch (const std::exception&) {
      events.clear();  // Its disk may be back by the next time.
    }
    const Clock::duration taken = Clock::now() - began;
    lock.lock();
    tell(topic, events);
    // A large project takes a twentieth of a core at rest, and a quarter however often it is nudged.
    wake_.wait_for(lock, 20ms + 3 * taken, [&] { return is_stopping_; });
    wake_.wait_for(lock, std::clamp<Clock::duration>(16 * taken, 400ms, 10s),
                   [&] { return is_stopping_ || nudges_ != seen; });
  }
  topic.has_ended = true;
}

void Broadcaster::tell(Topic& topic, const std::vector<Event>& events) {
  std::erase_if(topic.listeners, [](const Listener& listener) {
    if (!listener.is_allowed()) listener.stream->close();
    return listener.stream->is_closed();
  });
  for (Listener& listener : topic.listeners) {
    if (!std::exchange(listener.is_greeted, true)) {
      listener.stream->send("hello", "{}");
      continue;
    }
    for (const Event& event : events) listener.stream->send(event.name, event.data);
  }
}

}  // namespace frazil::server
