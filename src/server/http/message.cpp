#include "server/http/message.hpp"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "core/format.hpp"
#include "engine/document_json.hpp"
#include "host/system_files.hpp"

namespace frazil::server {
namespace {

constexpr int kGzipWindow = 15 + 16;

z_stream stream_between(std::string_view from, std::string& to) {
  z_stream stream{};
  stream.next_in = reinterpret_cast<const Bytef*>(from.data());
  stream.avail_in = static_cast<uInt>(from.size());
  stream.next_out = reinterpret_cast<Bytef*>(to.data());
  stream.avail_out = static_cast<uInt>(to.size());
  return stream;
}

Response failure_response(int status, const Failure& failure) {
  return {status, "application/json", json_text({{"error", failure_json(failure)}})};
}

}  // namespace

std::string Request::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

void EventStream::send(std::string_view event, std::string_view data) {
  constexpr std::size_t kMostUnsent = std::size_t{4} << 20U;
  const std::scoped_lock lock(mutex_);
  is_closed_ |= unsent_.size() > kMostUnsent;
  if (!is_closed_) unsent_ += formatted("event: {}\ndata: {}\n\n", event, data);
  if (wake_) wake_();
}

void EventStream::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  if (wake_) std::exchange(wake_, nullptr)();
}

bool EventStream::is_closed() const {
  const std::scoped_lock lock(mutex_);
  return is_closed_;
}

std::string EventStream::take_unsent() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(unsent_, {});
}

void EventStream::when_changed(std::function<void()> wake) {
  const std::scoped_lock lock(mutex_);
  wake_ = std::move(wake);
}

Response error_response(const HttpError& error) {
  Response response = failure_response(error.status(), {error.subject(), error.cause(), error.remedy()});
  if (error.retry_after() > 0) response.headers["Retry-After"] = std::to_string(error.retry_after());
  if (error.status() == 401) response.headers["WWW-Authenticate"] = "Bearer";
  return response;
}

Response current_error_response() {
  try {
    throw;
  } catch (const HttpError& error) {
    return error_response(error);
  } catch (const std::exception&) {
    const Failure failure = current_failure("the request");
    return failure_response(failure.bad_input ? 400 : 500, failure);
  }
}

std::string url_decoded(std::string_view text, bool plus_is_blank) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    std::uint8_t byte = plus_is_blank && text[i] == '+' ? ' ' : text[i];
    if (byte == '%') {
      const char* digits = text.data() + i + 1;
      i += 2;
      if (i >= text.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) byte = 0;
    }
    if (byte == 0) throw InputError("the address", "is malformed", "Percent-encode it, without any NUL.");
    plain += static_cast<char>(byte);
  }
  return plain;
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<std::uint8_t>(c);
    const bool is_plain = std::isalnum(byte) != 0 || c == '.' || c == '_' || c == '-';
    encoded += is_plain ? std::string(1, c) : formatted("%{:02X}", int{byte});
  }
  return encoded;
}

std::map<std::string, std::string> query_of(const Request& request) {
  std::map<std::string, std::string> query;
  const std::size_t mark = request.target.find('?');
  if (mark == std::string::npos) return query;
  for (const std::string& pair : split_at(request.target.substr(mark + 1), "&")) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    query[url_decoded(pair.substr(0, equals), true)] =
        url_decoded(pair.substr(std::min(equals + 1, pair.size())), true);
  }
  return query;
}

std::string cookie_of(const Request& request, const std::string& name) {
  for (const std::string& pair : split_at(request.header("cookie"), "; ")) {
    if (pair.starts_with(name + "=")) return pair.substr(name.size() + 1);
  }
  return "";
}

void compress(const Request& request, Response& response) {
  constexpr std::size_t kShortest = 4096, kLongest = std::size_t{1} << 30U;
  const bool is_text = response.type == "application/json" || response.type.starts_with("text/");
  const std::size_t size = response.body.size();
  if (!is_text || size < kShortest || size > kLongest || !request.accepts_gzip()) return;
  std::string packed(size, '\0');
  z_stream stream = stream_between(response.body, packed);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK) return;
  const bool has_shrunk = deflate(&stream, Z_FINISH) == Z_STREAM_END;
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  if (!has_shrunk) return;
  response.body = std::move(packed);
  response.headers["Content-Encoding"] = "gzip";
}

std::string gunzipped(std::string_view bytes) {
  std::uint32_t size = 0;
  require(bytes.size() > sizeof size, "a gzip stream");
  std::memcpy(&size, bytes.data() + bytes.size() - sizeof size, sizeof size);
  std::string plain(size, '\0');
  z_stream stream = stream_between(bytes, plain);
  require(inflateInit2(&stream, kGzipWindow) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END,
          "a sound gzip stream");
  inflateEnd(&stream);
  return plain;
}

}  // namespace frazil::server
