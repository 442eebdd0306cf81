#include "common/http/http_server.h"

#include <sys/sendfile.h>
#include <unistd.h>

#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/parse.hpp>
#include <optional>
#include <sstream>

#include "common/io/acceptor.h"
#include "common/text.h"

namespace heddle::http {
namespace {

namespace beast_http = boost::beast::http;

constexpr Duration kIdleTime = 30s;
constexpr size_t kBlockSize = size_t{1} << 20;  // Then other connections get their turn.

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(EventLoop& loop, Socket socket, std::shared_ptr<Handler> handler)
      : socket_(std::move(socket)), idle_(loop), handler_(std::move(handler)) {
    boost::system::error_code ignored;
    socket_.set_option(boost::asio::ip::tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
  }

  void ReadRequest() {
    KeepAwake();
    request_ = {};
    beast_http::async_read(socket_, input_, request_,
                           [self = shared_from_this()](boost::system::error_code error, size_t) {
                             if (!error) self->Respond();
                           });
  }

 private:
  void KeepAwake() {
    idle_.After(kIdleTime, [this] {
      boost::system::error_code ignored;
      socket_.close(ignored);
    });
  }

  Response Route() const {
    if (request_.method() != beast_http::verb::get)
      return {.status = 405, .body = "Only GET is served.\n"};
    const auto url = boost::urls::parse_origin_form(request_.target());
    if (!url) return {.status = 400, .body = "The URL is malformed.\n"};
    Request request;
    for (std::string segment : url->segments()) {
      if (!segment.empty()) request.path.push_back(std::move(segment));
    }
    for (const auto& parameter : url->params()) request.query[parameter.key] = parameter.value;
    for (const auto& field : request_) request.headers[Lower(field.name_string())] = field.value();
    request.target = request_.target();
    return (*handler_)(request);
  }

  void Respond() {
    response_ = Route();
    beast_http::response<beast_http::empty_body> head;
    head.result(response_.status);
    head.set(beast_http::field::content_type, response_.content_type);
    // Logs are users' text, which a browser must not take for a page or a script.
    head.set("X-Content-Type-Options", "nosniff");
    head.set("Content-Security-Policy", "default-src 'none'");
    for (const auto& [name, value] : response_.headers) head.set(name, value);
    uint64_t length = response_.body.size();
    for (const Part& part : response_.parts) length += part.text.size() + part.bytes;
    head.content_length(length);
    head.keep_alive(request_.keep_alive());
    std::ostringstream text;
    text << head.base() << response_.body;
    if (response_.parts.empty()) response_.parts.emplace_back();
    response_.parts.front().text.insert(0, std::move(text).str());
    part_ = 0;
    SendText();
  }

  void SendText() {
    KeepAwake();
    boost::asio::async_write(socket_, boost::asio::buffer(response_.parts[part_].text),
                             [self = shared_from_this()](boost::system::error_code error, size_t) {
                               if (!error) self->SendFile();
                             });
  }

  void SendFile() {
    KeepAwake();
    Part& part = response_.parts[part_];
    if (part.bytes > 0) {
      auto offset = static_cast<off_t>(part.offset);
      const ssize_t count = sendfile(socket_.native_handle(), part.file.get(), &offset,
                                     std::min<uint64_t>(part.bytes, kBlockSize));
      // If the file has shrunk, closing tells the client that it is incomplete.
      if (count == 0 || (count < 0 && errno != EAGAIN)) return;
      part.bytes -= offset - part.offset;
      part.offset = offset;
    }
    if (part.bytes > 0) {
      socket_.async_wait(Socket::wait_write,
                         [self = shared_from_this()](boost::system::error_code error) {
                           if (!error) self->SendFile();
                         });
    } else if (++part_ < response_.parts.size()) {
      SendText();
    } else if (request_.keep_alive()) {
      response_ = {};
      ReadRequest();
    }
  }

  Socket socket_;
  Timer idle_;
  std::shared_ptr<Handler> handler_;
  boost::beast::flat_buffer input_;
  beast_http::request<beast_http::empty_body> request_;
  Response response_;
  size_t part_ = 0;
};

}  // namespace

Result<std::unique_ptr<Listener>> Serve(EventLoop& loop, const Address& address, Handler handler) {
  return ListenForSockets(
      loop, address,
      [&loop, shared = std::make_shared<Handler>(std::move(handler))](Socket socket) {
        std::make_shared<Exchange>(loop, std::move(socket), shared)->ReadRequest();
      });
}

}  // namespace heddle::http
