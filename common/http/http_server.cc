#include "common/http/http_server.h"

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

namespace heddle::http {
namespace {

namespace beast_http = boost::beast::http;

constexpr Duration kIdleTime = 30s;
constexpr size_t kBlockSize = size_t{64} << 10;

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  Exchange(EventLoop& loop, Socket socket, std::shared_ptr<Handler> handler)
      : socket_(std::move(socket)), idle_(loop), handler_(std::move(handler)) {
    boost::system::error_code ignored;
    socket_.set_option(boost::asio::ip::tcp::no_delay(true), ignored);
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
    head.content_length(response_.body.size() + response_.file_bytes);
    head.keep_alive(request_.keep_alive());
    std::ostringstream text;
    text << head.base() << response_.body;
    block_ = std::move(text).str();
    SendBlock();
  }

  void SendBlock() {
    KeepAwake();
    if (const size_t wanted = std::min<uint64_t>(response_.file_bytes, kBlockSize); wanted > 0) {
      const size_t start = block_.size();
      block_.resize(start + wanted);
      const ssize_t count = read(response_.file.get(), block_.data() + start, wanted);
      if (count <= 0) return;  // The file shrank. Closing tells the client that it is incomplete.
      block_.resize(start + count);
      response_.file_bytes -= count;
    }
    boost::asio::async_write(socket_, boost::asio::buffer(block_),
                             [self = shared_from_this()](boost::system::error_code error, size_t) {
                               if (!error) self->BlockSent();
                             });
  }

  void BlockSent() {
    block_.clear();
    if (response_.file_bytes > 0) {
      SendBlock();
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
  std::string block_;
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
