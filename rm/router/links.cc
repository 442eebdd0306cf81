#include "rm/router/links.h"

#include <utility>

#include "common/rpc/protocols.h"

namespace heddle::router {
namespace {

constexpr Duration kSweepTime = 1min;
constexpr Duration kAnswerTime = 10s;

}  // namespace

// Long polls have a connection of their own, on which a long silence is no fault.
Links::Link& Links::Find(const stored::SubCluster& member, const std::string& user,
                         std::string_view protocol) {
  const std::vector<Address> addresses = federation::AddressesOf(member.client_addresses());
  const bool polls = protocol == wire::kWatchProtocol;
  if (!sweep_.pending()) sweep_.After(kSweepTime, [this] { Sweep(); });
  Link& link = links_
                   .try_emplace({addresses, user, polls}, loop_,
                                rpc::ChannelOptions{
                                    .addresses = addresses,
                                    .protocol = wire::kClientProtocol,
                                    .user = user,
                                    .timeout = polls ? rpc::ChannelOptions().timeout : kAnswerTime})
                   .first->second;
  link.used = true;
  return link;
}

void Links::Sweep() {
  for (auto entry = links_.begin(); entry != links_.end();) {
    Link& link = entry->second;
    entry =
        std::exchange(link.used, false) || link.calls > 0 ? std::next(entry) : links_.erase(entry);
  }
  if (!links_.empty()) sweep_.After(kSweepTime, [this] { Sweep(); });
}

}  // namespace heddle::router
