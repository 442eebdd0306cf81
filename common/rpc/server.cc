#include "common/rpc/server.h"

#include <glog/logging.h>

#include <algorithm>
#include <optional>

#include "common/rpc/exceptions.h"
#include "common/rpc/sasl.h"
#include "common/text.h"
#include "proto/wire/ipc.pb.h"

namespace heddle::rpc {
namespace {

// A peer that has not said who it is gets little memory and little time.
constexpr size_t kMaxHandshakeFrame = size_t{64} << 10;
constexpr Duration kHandshakeTime = 30s;
constexpr int kMaxOpenCalls = 4096;
constexpr size_t kMaxUserName = 256;
constexpr size_t kMaxErrorText = 8192;

using Detail = wire::ResponseHeader::Detail;

}  // namespace

bool IsUserName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxUserName && name != "." && name != ".." &&
         name.find('/') == std::string::npos && Printable(name) == name;
}

// One connection: its handshake, then its calls.
class Session final : public Stream::Reader,
                      public Origin,
                      public std::enable_shared_from_this<Session> {
 public:
  Session(Server& server, const std::shared_ptr<Stream>& stream)
      : server_(server), stream_(stream), handshake_(std::make_unique<Handshake>(server.loop_)) {
    handshake_->deadline.After(kHandshakeTime, [this] {
      if (const auto open = stream_.lock()) open->Close();
    });
  }

  size_t Read(std::string_view data) override {
    if (stage_ == Stage::kPreamble) {
      if (data.size() < kPreambleSize) return 0;
      ReadPreamble(data);
      return kPreambleSize;
    }
    const auto body =
        PeekFrame(data, stage_ == Stage::kCalls ? server_.max_frame_ : kMaxHandshakeFrame);
    if (!body) Abort(kRejectionId, wire::ResponseHeader::BAD_HEADER, body.error());
    if (!body || !*body) return 0;
    ReadFrame(**body);
    return kLengthSize + (*body)->size();
  }

  void Closed(const std::string& /*cause*/) override {}

  const Caller& caller() const override { return caller_; }

  void Reply(int32_t call_id, const Message& response) override {
    --open_calls_;
    Send(call_id, response);
  }

  void Refuse(int32_t call_id, const Error& error) override {
    --open_calls_;
    SendError(call_id, wire::ResponseHeader::ERROR,
              error.code == Code::kUnsupported ? wire::ResponseHeader::NO_SUCH_METHOD
                                               : wire::ResponseHeader::APPLICATION,
              error);
  }

 private:
  enum class Stage : uint8_t { kPreamble, kNegotiate, kResponse, kContext, kCalls };

  struct Handshake {
    explicit Handshake(EventLoop& loop) : deadline(loop) {}
    Timer deadline;
    SaslServer sasl;
  };

  void ReadPreamble(std::string_view data) {
    const char authentication = data[kPreambleSize - 1];
    if (!data.starts_with(kMagic) || data[kMagic.size()] != kIpcVersion) {
      Abort(kRejectionId, wire::ResponseHeader::WRONG_VERSION,
            {Code::kInvalid, "this port speaks Hadoop IPC version 9"});
    } else if (authentication == kSaslAuthentication) {
      stage_ = Stage::kNegotiate;
    } else if (authentication == kSimpleAuthentication && server_.authenticator_ == nullptr) {
      stage_ = Stage::kContext;
    } else {
      Abort(kRejectionId, wire::ResponseHeader::UNAUTHORIZED,
            {Code::kAccessDenied,
             "SIMPLE authentication is not enabled on this port: it needs a token"});
    }
  }

  void ReadFrame(std::string_view body) {
    static thread_local wire::RequestHeader header;
    if (!TakeMessage(body, header) || !header.has_call_id()) {
      Abort(kRejectionId, wire::ResponseHeader::BAD_HEADER, {Code::kInvalid, "malformed header"});
      return;
    }
    const int32_t id = header.call_id();
    if (id == kPingId) return;
    Result<> read = Invalid("a frame with call id {} is out of place", id);
    if (id >= 0 && stage_ == Stage::kCalls && header.kind() == wire::RequestHeader::PROTOBUF) {
      ReadCall(id, body);
      return;
    }
    if (id == kSaslId && stage_ < Stage::kContext) read = ReadSasl(body);
    if (id == kContextId && stage_ == Stage::kContext) read = ReadContext(body);
    if (read) return;
    Abort(id == kContextId ? kRejectionId : id,
          read.error().code == Code::kInvalid ? wire::ResponseHeader::BAD_HEADER
                                              : wire::ResponseHeader::UNAUTHORIZED,
          read.error());
  }

  Result<> ReadSasl(std::string_view body) {
    wire::Sasl request;
    wire::Sasl reply;
    const auto expected =
        stage_ == Stage::kNegotiate ? wire::Sasl::NEGOTIATE : wire::Sasl::INITIATE;
    if (!TakeMessage(body, request) || request.step() != expected) {
      return Invalid("unexpected SASL message");
    }
    if (server_.gate_ != nullptr && server_.authenticator_ != nullptr) HEDDLE_TRY(server_.gate_());
    reply.set_step(wire::Sasl::SUCCESS);
    if (server_.authenticator_ == nullptr) {
      stage_ = Stage::kContext;  // A bare success tells a client with tokens to do without.
    } else if (stage_ == Stage::kNegotiate) {
      reply.set_step(wire::Sasl::NEGOTIATE);
      wire::Sasl::Offer& offer = *reply.add_offers();
      offer.set_method(std::string(kTokenMethod));
      offer.set_mechanism(std::string(kDigestMechanism));
      offer.set_protocol("");
      offer.set_server(std::string(kSaslServerName));
      HEDDLE_ASSIGN(*offer.mutable_challenge(), handshake_->sasl.Challenge());
      stage_ = Stage::kResponse;
    } else {
      const auto lookup = [this](std::string_view identifier) -> Result<std::string> {
        HEDDLE_ASSIGN(TokenHolder holder, server_.authenticator_(identifier));
        caller_ = std::move(holder.caller);
        return std::move(holder.password);
      };
      HEDDLE_ASSIGN(*reply.mutable_token(), handshake_->sasl.Verify(request.token(), lookup));
      stage_ = Stage::kContext;
    }
    Send(kSaslId, reply);
    return {};
  }

  Result<> ReadContext(std::string_view body) {
    wire::ConnectionContext context;
    if (!TakeMessage(body, context)) return Invalid("malformed connection context");
    if (server_.authenticator_ == nullptr) {
      caller_.user = context.user().effective();
      if (!IsUserName(caller_.user)) return Fail(Code::kAccessDenied, "that is not a user name");
    }
    stage_ = Stage::kCalls;
    handshake_.reset();
    return {};
  }

  void ReadCall(int32_t id, std::string_view body) {
    static thread_local wire::MethodHeader method;
    const std::optional<std::string_view> request =
        TakeMessage(body, method) ? TakeMessage(body) : std::nullopt;
    if (!request) {
      Abort(id, wire::ResponseHeader::BAD_REQUEST, {Code::kInvalid, "malformed call"});
      return;
    }
    const Responder responder(shared_from_this(), id);

    if (++open_calls_ > kMaxOpenCalls) {
      responder.Refuse({Code::kUnavailable, fmt::format("over {} calls are open", kMaxOpenCalls)});
    } else if (!server_.Invoke(method.protocol(), method.method(), *request, responder)) {
      Abort(id, wire::ResponseHeader::BAD_REQUEST, {Code::kInvalid, "malformed request"});
    }
  }

  void Send(int32_t call_id, const Message& message) {
    const std::shared_ptr<Stream> stream = stream_.lock();
    if (stream == nullptr) return;
    wire::ResponseHeader header;
    header.set_call_id(static_cast<uint32_t>(call_id));
    header.set_status(wire::ResponseHeader::SUCCESS);
    AppendFrame(stream->output(), {&header, &message});
    stream->Flush();
  }

  void SendError(int32_t call_id, wire::ResponseHeader::Status status, Detail detail,
                 const Error& error) {
    const std::shared_ptr<Stream> stream = stream_.lock();
    if (stream == nullptr) return;
    wire::ResponseHeader header;
    header.set_call_id(static_cast<uint32_t>(call_id));
    header.set_status(status);
    header.set_server_version(kIpcVersion);
    header.set_exception(std::string(ExceptionName(error.code)));
    header.set_message(Shorten(error.message, kMaxErrorText));
    header.set_detail(detail);
    AppendFrame(stream->output(), {&header});
    if (status == wire::ResponseHeader::FATAL) {
      stream->CloseAfterFlush();
    } else {
      stream->Flush();
    }
  }

  void Abort(int32_t call_id, Detail detail, const Error& error) {
    if (error.code != Code::kStandby) {
      LOG_EVERY_T(WARNING, 1) << "closing a connection: " << Printable(error.message);
    }
    SendError(call_id, wire::ResponseHeader::FATAL, detail, error);
  }

  Server& server_;
  std::weak_ptr<Stream> stream_;
  std::unique_ptr<Handshake> handshake_;
  Stage stage_ = Stage::kPreamble;
  int open_calls_ = 0;
  Caller caller_;
};

bool Server::Invoke(std::string_view protocol, std::string_view method, std::string_view request,
                    const Responder& responder) const {
  const Route* route = Find(protocol, method);
  Result<> open =
      gate_ == nullptr || (route != nullptr && protocol == open_protocol_) ? Result<>() : gate_();
  if (open && route == nullptr)
    open = Fail(Code::kUnsupported, "this port does not serve {} of {}", method, protocol);
  if (open) return route->dispatch(request, responder);
  responder.Refuse(open.error());
  return true;
}

const Server::Route* Server::Find(std::string_view protocol, std::string_view method) const {
  const auto named = routes_.find(method);
  if (named == routes_.end()) return nullptr;
  const auto route = std::ranges::find(named->second, protocol, &Route::protocol);
  return route == named->second.end() ? nullptr : &*route;
}

Result<int32_t> Server::Listen(const Address& address) {
  if (authenticator_ != nullptr) HEDDLE_TRY(SaslServer().Challenge());  // Fail now, not per caller.
  HEDDLE_ASSIGN(listener_,
                heddle::Listen(loop_, address, [this](const auto& stream) { Serve(stream); }));
  return listener_->port();
}

void Server::Serve(const std::shared_ptr<Stream>& stream) {
  stream->Start(std::make_shared<Session>(*this, stream));
}

}  // namespace heddle::rpc
