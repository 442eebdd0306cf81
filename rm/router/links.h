#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/federation/view.h"
#include "common/rpc/channel.h"

namespace heddle::router {

// The router's connections: one to each sub-cluster for each user, in whose name it calls.
class Links {
 public:
  explicit Links(EventLoop& loop) : loop_(loop), sweep_(loop) {}

  template <typename Request, typename Response>
  void Call(const stored::SubCluster& member, const std::string& user,
            const rpc::Method<Request, Response>& method, const Request& request,
            std::type_identity_t<std::function<void(Result<Response>)>> done) {
    Link& link = Find(member, user, method.protocol);
    ++link.calls;
    link.channel.Call(method, request,
                      [&link, id = member.id(), done = std::move(done)](Result<Response> response) {
                        --link.calls;
                        if (!response && IsPassing(response.error()))
                          response = std::move(response).In("sub-cluster " + id);
                        done(std::move(response));
                      });
  }

  // Whether the sub-cluster is only away.
  static bool IsPassing(const Error& error) {
    return error.code == Code::kUnavailable || error.code == Code::kStandby;
  }

 private:
  struct Link {
    Link(EventLoop& loop, rpc::ChannelOptions options) : channel(loop, std::move(options)) {}
    rpc::Channel channel;
    int calls = 0;
    bool used = true;  // Since the last sweep.
  };

  Link& Find(const stored::SubCluster& member, const std::string& user, std::string_view protocol);
  void Sweep();

  EventLoop& loop_;
  std::map<std::tuple<std::vector<Address>, std::string, bool>, Link> links_;
  Timer sweep_;
};

}  // namespace heddle::router
