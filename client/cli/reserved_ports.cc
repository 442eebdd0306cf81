#include "client/cli/reserved_ports.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <utility>

namespace heddle::cli {

Result<int32_t> ReservedPorts::Take(int32_t wanted) {
  Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(wanted), .sin_addr = {}, .sin_zero = {}};
  socklen_t size = sizeof(address);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket.get(), generic, size) != 0 || getsockname(socket.get(), generic, &size) != 0)
    return wanted != 0 ? Take() : SystemFailure("reserve", "a port");
  sockets_.push_back(std::move(socket));
  return ntohs(address.sin_port);
}

}  // namespace heddle::cli
