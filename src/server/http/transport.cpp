#include "server/http/transport.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <set>
#include <thread>

#include "core/format.hpp"
#include "core/letter_case.hpp"
#include "jobs/text.hpp"

namespace frazil::server {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using namespace std::chrono_literals;
using asio::awaitable;
using asio::ip::tcp;
using Clock = std::chrono::steady_clock;
using Parser = http::request_parser<http::buffer_body>;

constexpr auto kResult = asio::as_tuple(asio::use_awaitable);

// docs/api.md states these.
constexpr std::uint32_t kLongestHead = 16 << 10;
constexpr auto kIdleTime = 30s, kRequestTime = 5s, kWriteTime = 30s, kLingerTime = 2s, kHeartbeat = 15s;
constexpr std::uint64_t kLeastBytesEachSecond = 16 << 10;
constexpr std::size_t kPieceBytes = 256 << 10;

/// The threads for one kind of work, and how much may wait for them.
struct Workers {
  Workers(std::size_t count, int most) : threads(count), most_waiting(most) {}

  asio::thread_pool threads;
  int most_waiting, waiting = 0;
};

class Connection;

/// Only the sockets' thread uses it.
struct Shared {
  Transport::Receiver receiver;
  std::set<Connection*> connections;
  std::array<Workers, 4> pools{{{8, 2000}, {3, 500}, {1, 32}, {4, 2000}}};
};

std::string address_text(const tcp::endpoint& endpoint) {
  const asio::ip::address address = endpoint.address();
  return address.is_v6() && address.to_v6().is_v4_mapped()
             ? asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string()
             : address.to_string();
}

std::string head_text(const Response& response, bool keeps_alive) {
  std::map<std::string, std::string> headers = response.headers;
  headers.insert({{"Cache-Control", "no-store"},
                  {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
                  {"Cross-Origin-Resource-Policy", "same-origin"},
                  {"Referrer-Policy", "same-origin"},
                  {"X-Content-Type-Options", "nosniff"},
                  {"X-Frame-Options", "DENY"}});
  if (!response.type.empty()) headers["Content-Type"] = response.type;
  if (!keeps_alive) headers["Connection"] = "close";
  if (!response.stream && response.status != 204 && response.status != 304)
    headers["Content-Length"] = std::to_string(response.file ? response.file->size() : response.body.size());
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  std::string text = formatted("HTTP/1.1 {} {}\r\n", response.status, reason);
  for (const auto& [name, value] : headers) text += formatted("{}: {}\r\n", name, value);
  return text + "\r\n";
}

HttpError too_large(std::uint64_t limit) {
  return {413, "the request", limit == 0 ? "may have no body" : "has a body of more than " + size_text(limit),
          "Send less. Large files belong in a folder that the server can read."};
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Shared& shared) : socket_(std::move(socket)), shared_(shared) {
    shared_.connections.insert(this);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    shared_.connections.erase(this);
    if (stream_) stream_->close();
  }

  static awaitable<void> serve(std::shared_ptr<Connection> self) {
    self->socket_.set_option(tcp::no_delay(true));
    while (co_await self->exchange()) self->buffer_.shrink_to_fit();
    co_await self->linger();
  }

  void check_deadline(Clock::time_point now) {
    if (now < deadline_) return;
    is_late_ = true;
    boost::system::error_code harmless;
    harmless = socket_.cancel(harmless);
  }

  /// Since when it has been waiting for its client; the end of time if it is not.
  Clock::time_point waiting_since() const { return waiting_since_; }

  void drop() {
    shared_.connections.erase(this);
    boost::system::error_code harmless;
    harmless = socket_.close(harmless);
  }

 private:
  /// False if the connection is to end.
  awaitable<bool> exchange() {
    waiting_since_ = Clock::now();
    deadline_ = waiting_since_ + kIdleTime;
    if (buffer_.size() == 0) {
      const auto [error] = co_await socket_.async_wait(tcp::socket::wait_read, kResult);
      if (error) co_return false;
    }
    Parser parser;
    Response response;
    try {
      if (!co_await read_head(parser)) co_return false;
      response = co_await answer(parser);
    } catch (const std::exception&) {
      response = current_error_response();
    }
    waiting_since_ = Clock::time_point::max();
    stream_ = response.stream;
    const bool keeps_alive =
        parser.is_done() && parser.get().version() > 10 && parser.keep_alive() && !stream_;
    const bool wants_body = !parser.is_header_done() || parser.get().method() != http::verb::head;
    co_return co_await send(response, keeps_alive, wants_body) && keeps_alive;
  }

  [[noreturn]] void refuse(const boost::system::error_code& error) const {
    if (is_late_) throw HttpError(408, "the request", "came too slowly", "Send it again.");
    if (error == http::error::header_limit || error == http::error::buffer_overflow)
      throw HttpError(431, "the request", "has more than 16 kB of address and headers", "Send less.");
    throw HttpError(400, "the request", "is not HTTP/1.1: " + error.message(),
                    "Use http://. For https://, put a proxy in front.");
  }

  awaitable<bool> read_head(Parser& parser) {
    parser.header_limit(kLongestHead);
    parser.body_limit(std::numeric_limits<std::uint64_t>::max());
    deadline_ = Clock::now() + kRequestTime;
    is_late_ = false;
    const auto [error, count] = co_await http::async_read_header(socket_, buffer_, parser, kResult);
    if (error && error != http::error::end_of_stream) refuse(error);
    co_return !error;
  }

  Request request_of(const Parser& parser) const {
    Request request{.method = parser.get().method_string(),
                    .target = parser.get().target(),
                    .peer = address_text(socket_.remote_endpoint()),
                    .local = address_text(socket_.local_endpoint())};
    if (request.method == "HEAD") request.method = "GET";
    for (const auto& field : parser.get()) {
      const auto [known, is_new] =
          request.headers.try_emplace(lower_case(field.name_string()), field.value());
      if (!is_new) known->second += (known->first == "cookie" ? "; " : ", ") + std::string(field.value());
    }
    return request;
  }

  awaitable<Response> answer(Parser& parser) {
    const Request request = request_of(parser);
    Reception reception = shared_.receiver(request);
    if (reception.answer) co_return std::move(*reception.answer);
    if (parser.content_length().value_or(0) > reception.max_body) throw too_large(reception.max_body);
    if (!parser.is_done() && lower_case(request.header("expect")) == "100-continue")
      co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    const std::string body = co_await read_body(parser, reception);
    waiting_since_ = Clock::time_point::max();
    Response response;
    const std::function<void()> handle = [&] {
      response = reception.handle(body);
      compress(request, response);
    };
    co_await run_on(reception.pool, handle);
    co_return response;
  }

  awaitable<std::string> read_body(Parser& parser, const Reception& reception) {
    std::string body, piece;
    const std::function<void()> hand_over = [&] { reception.take_piece(std::exchange(body, {})); };
    Clock::time_point began = Clock::now();
    if (reception.take_piece) waiting_since_ = Clock::time_point::max();
    for (std::uint64_t total = 0; !parser.is_done();) {
      piece.resize(reception.take_piece ? kPieceBytes : kLongestHead);
      buffer_.reserve(std::min<std::size_t>(piece.size(), buffer_.max_size()));
      parser.get().body().data = piece.data();
      parser.get().body().size = piece.size();
      const Clock::time_point earned = began + kRequestTime + 1s * (total / kLeastBytesEachSecond);
      deadline_ = std::min(earned, Clock::now() + (reception.take_piece ? kIdleTime : kRequestTime));
      const auto [error, count] = co_await http::async_read_some(socket_, buffer_, parser, kResult);
      if (error && error != http::error::need_buffer) refuse(error);
      const std::size_t size = piece.size() - parser.get().body().size;
      total += size;
      if (total > reception.max_body) throw too_large(reception.max_body);
      body.append(piece, 0, size);
      if (!reception.take_piece || (body.size() < kPieceBytes && !parser.is_done())) continue;
      const Clock::time_point before = Clock::now();
      co_await run_on(Pool::kTransfer, hand_over);
      began += Clock::now() - before;
    }
    co_return body;
  }

  awaitable<void> run_on(Pool pool, const std::function<void()>& work) {
    Workers& workers = shared_.pools.at(static_cast<std::size_t>(pool));
    if (workers.waiting >= workers.most_waiting)
      throw HttpError(pool == Pool::kPassword ? 429 : 503, "the server", "is busy", "Try again shortly.", 1);
    deadline_ = Clock::time_point::max();
    ++workers.waiting;
    const auto [failure] = co_await asio::co_spawn(workers.threads, call(work), kResult);
    --workers.waiting;
    if (failure) std::rethrow_exception(failure);
  }

  static awaitable<void> call(const std::function<void()>& work) { co_return work(); }

  awaitable<bool> write(std::string_view bytes) {
    for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), kPieceBytes))) {
      deadline_ = Clock::now() + kWriteTime;
      const auto [error, count] =
          co_await asio::async_write(socket_, asio::buffer(bytes.substr(0, kPieceBytes)), kResult);
      if (error) co_return false;
    }
    deadline_ = Clock::time_point::max();
    co_return true;
  }

  awaitable<bool> send(const Response& response, bool keeps_alive, bool wants_body) {
    const std::string head = head_text(response, keeps_alive);
    if (!co_await write(head)) co_return false;
    if (!wants_body) co_return true;
    if (response.stream) co_return co_await send_events();
    if (response.file) co_return co_await send_file(*response.file);
    co_return co_await write(response.body);
  }

  awaitable<bool> send_file(const InputFile& file) {
    std::string piece;
    std::uint64_t offset = 0;
    const std::function<void()> read = [&] { file.read(offset, std::as_writable_bytes(std::span(piece))); };
    for (; offset < file.size(); offset += piece.size()) {
      piece.resize(std::min<std::uint64_t>(4 * kPieceBytes, file.size() - offset));
      co_await run_on(Pool::kTransfer, read);
      if (!co_await write(piece)) co_return false;
    }
    co_return true;
  }

  awaitable<bool> send_events() {
    stream_->when_changed([executor = socket_.get_executor(), weak = weak_from_this()] {
      asio::post(executor, [weak] {
        if (const std::shared_ptr<Connection> self = weak.lock()) self->pause_.cancel();
      });
    });
    // The client has nothing more to say, so whatever comes from it is the end.
    socket_.async_wait(tcp::socket::wait_read, [stream = stream_](const auto&) { stream->close(); });
    for (std::string text = "retry: 1000\n\n"; co_await write(text) && !stream_->is_closed();) {
      text = stream_->take_unsent();
      if (!text.empty()) continue;
      pause_.expires_after(kHeartbeat);
      const auto [was_woken] = co_await pause_.async_wait(kResult);
      if (!was_woken) text = ":\n\n";
    }
    stream_->close();
    co_return false;
  }

  /// Closing with bytes unread would reset the connection, and the client might never see its answer.
  awaitable<void> linger() {
    boost::system::error_code error;
    error = socket_.shutdown(tcp::socket::shutdown_send, error);
    waiting_since_ = Clock::now();
    deadline_ = waiting_since_ + kLingerTime;
    for (std::string rest(kLongestHead, '\0'); !error && Clock::now() < deadline_;)
      error = std::get<0>(co_await socket_.async_read_some(asio::buffer(rest), kResult));
  }

  tcp::socket socket_;
  Shared& shared_;
  boost::beast::flat_buffer buffer_{4 * kLongestHead};
  asio::steady_timer pause_{socket_.get_executor()};
  std::shared_ptr<EventStream> stream_;
  Clock::time_point deadline_ = Clock::time_point::max(), waiting_since_ = Clock::now();
  bool is_late_ = false;
};

}  // namespace

class Transport::Listener {
 public:
  Listener(const std::string& address, int port, int ports) {
    boost::system::error_code error;
    const asio::ip::address ip =
        asio::ip::make_address(address == "localhost" ? "127.0.0.1" : address, error);
    if (error)
      throw InputError("--listen", "'" + address + "' is no IP address", "For every network, give 0.0.0.0.");
    for (int next = port; next == port || (error == asio::error::address_in_use && next < port + ports);
         ++next)
      error = try_to_listen({ip, static_cast<std::uint16_t>(next)});
    if (!error) return;
    throw InputError(formatted("port {} of {}", port, address), "cannot be opened: " + error.message(),
                     "Choose another with --port or --listen.");
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() {
    context_.stop();
    if (thread_.joinable()) thread_.join();
    for (Workers& workers : shared_.pools) workers.threads.join();
  }

  tcp::endpoint endpoint() const { return acceptor_.local_endpoint(); }

  void start(Receiver receiver) {
    shared_.receiver = std::move(receiver);
    asio::co_spawn(context_, accept(), asio::detached);
    asio::co_spawn(context_, watch_deadlines(), asio::detached);
    thread_ = std::thread([this] { context_.run(); });
  }

 private:
  boost::system::error_code try_to_listen(const tcp::endpoint& endpoint) {
    try {
      acceptor_ = tcp::acceptor(context_, endpoint);
      return {};
    } catch (const boost::system::system_error& error) {
      return error.code();
    }
  }

  awaitable<void> accept() {
    // The rest of the descriptors are the scheduler's, and for the files that are sent.
    const auto most = static_cast<std::size_t>(std::min(4096L, sysconf(_SC_OPEN_MAX) * 2 / 3));
    for (asio::steady_timer pause(context_);;) {
      auto [error, socket] = co_await acceptor_.async_accept(kResult);
      if (error) {
        pause.expires_after(50ms);
        co_await pause.async_wait(kResult);
        continue;
      }
      if (shared_.connections.size() >= most) {
        Connection* idlest = *std::ranges::min_element(shared_.connections, {}, &Connection::waiting_since);
        if (idlest->waiting_since() == Clock::time_point::max()) continue;
        idlest->drop();
      }
      asio::co_spawn(context_, Connection::serve(std::make_shared<Connection>(std::move(socket), shared_)),
                     asio::detached);
    }
  }

  awaitable<void> watch_deadlines() {
    for (asio::steady_timer pause(context_);;) {
      pause.expires_after(250ms);
      co_await pause.async_wait(kResult);
      const Clock::time_point now = Clock::now();
      for (Connection* connection : shared_.connections) connection->check_deadline(now);
    }
  }

  Shared shared_;
  asio::io_context context_{1};
  tcp::acceptor acceptor_{context_};
  std::thread thread_;
};

Transport::Transport(const std::string& address, int port, int ports)
    : listener_(std::make_unique<Listener>(address, port, ports)) {}

Transport::~Transport() = default;

int Transport::port() const {
  return listener_->endpoint().port();
}

bool Transport::is_loopback() const {
  return listener_->endpoint().address().is_loopback();
}

void Transport::start(Receiver receiver) {
  listener_->start(std::move(receiver));
}

}  // namespace frazil::server
