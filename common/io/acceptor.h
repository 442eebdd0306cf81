#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <functional>
#include <memory>

#include "common/address.h"
#include "common/io/event_loop.h"
#include "common/io/stream.h"
#include "common/result.h"

namespace heddle {

// Naming the executor spares each operation a call through Asio's type-erased one.
using Socket =
    boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

// Listen, for a protocol that Asio or Beast drives by itself.
Result<std::unique_ptr<Listener>> ListenForSockets(EventLoop& loop, const Address& address,
                                                   std::function<void(Socket)> on_accept);

}  // namespace heddle
