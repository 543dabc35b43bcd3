// Requests and responses, apart from how they travel.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "core/error.hpp"
#include "formats/file.hpp"

namespace frazil::server {

struct Request {
  std::string method = {}, target = {};
  std::map<std::string, std::string> headers = {};  ///< by their names in lower case
  std::string peer = {}, local = {};                ///< the addresses of both ends

  /// Empty if it is absent.
  std::string header(const std::string& name) const;
  std::string path() const { return target.substr(0, target.find('?')); }
  bool accepts_gzip() const { return header("accept-encoding").find("gzip") != std::string::npos; }
};

/// Server-sent events on their way to one client. Any thread may use it.
class EventStream {
 public:
  /// `data` is one line. A client that has fallen megabytes behind is closed, and will connect again.
  void send(std::string_view event, std::string_view data);
  void close();
  bool is_closed() const;

  std::string take_unsent();
  void when_changed(std::function<void()> wake);

 private:
  mutable std::mutex mutex_;
  std::string unsent_;
  bool is_closed_ = false;
  std::function<void()> wake_;
};

/// It has a body, a file or a stream.
struct Response {
  int status = 200;
  std::string type = {}, body = {};
  std::map<std::string, std::string> headers = {};
  std::shared_ptr<const InputFile> file = {};
  std::shared_ptr<EventStream> stream = {};
};

/// An error with a status of its own. Any other InputError gives 400, and all else 500.
class HttpError : public InputError {
 public:
  HttpError(int status, std::string subject, std::string cause, std::string remedy, int retry_after = 0)
      : InputError(std::move(subject), std::move(cause), std::move(remedy)),
        status_(status),
        retry_after_(retry_after) {}

  int status() const { return status_; }
  /// Seconds; 0 if waiting will not help.
  int retry_after() const { return retry_after_; }

 private:
  int status_, retry_after_;
};

Response error_response(const HttpError& error);
/// For the exception that is being handled.
Response current_error_response();

/// Each kind of work has its own threads, so that none holds up another.
enum class Pool : std::uint8_t { kQuick, kSlow, kPassword, kTransfer };

/// What is to become of a request whose head has come.
struct Reception {
  std::optional<Response> answer = {};  ///< if it is known at once; the body is then not read
  Pool pool = Pool::kQuick;
  std::uint64_t max_body = 0;
  /// If it is set, it gets the body in pieces, and `handle` gets none.
  std::function<void(std::string_view)> take_piece = {};
  std::function<Response(const std::string& body)> handle = {};
};

/// Throws InputError if it is malformed or holds a NUL.
std::string url_decoded(std::string_view text, bool plus_is_blank = false);
std::string url_encoded(std::string_view text);
std::map<std::string, std::string> query_of(const Request& request);
/// Empty if there is none.
std::string cookie_of(const Request& request, const std::string& name);

/// Compresses a text, if that is worth it and the client can unpack it.
void compress(const Request& request, Response& response);
std::string gunzipped(std::string_view bytes);

}  // namespace frazil::server
