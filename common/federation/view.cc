#include "common/federation/view.h"

#include "common/config/keys.h"
#include "common/config/settings_reader.h"
#include "common/rpc/codec.h"

namespace heddle::federation {

View View::With(const stored::Federation& stored) const {
  View view = *this;
  for (const stored::SubCluster& member : stored.members()) view.members[member.id()] = member;
  for (const stored::QueuePolicy& policy : stored.policies())
    view.policies[policy.queue()] = policy;
  return view;
}

std::set<std::string> View::Active() const {
  std::set<std::string> ids;
  for (const auto& [id, member] : members) {
    if (member.state() == stored::SubCluster::SC_RUNNING) ids.insert(id);
  }
  return ids;
}

// A router sees the name that the user gave, and a node the queue's full path.
Result<Policy> View::PolicyFor(std::string_view queue) const {
  const std::string name(queue.empty() ? "default" : queue);
  const std::string other = name.starts_with("root.") ? name.substr(5) : "root." + name;
  for (const std::string& key : {name, other, std::string("*")}) {
    if (const auto found = policies.find(key); found != policies.end())
      return ReadPolicy(found->second.type(), found->second.parameters())
          .In("the policy of " + key);
  }
  return fallback;
}

Result<View> ViewWithoutMembers(const Configuration& config) {
  View view;
  HEDDLE_ASSIGN(view.fallback, ReadDefaultPolicy(config));
  HEDDLE_ASSIGN(Resolver resolver, Resolver::Read(SettingsReader(config).File(keys::kMachineList)));
  view.resolver = std::make_shared<const Resolver>(std::move(resolver));
  return view;
}

boost::json::object MemberJson(const stored::SubCluster& member) {
  return {{"subClusterId", member.id()},
          {"state", stored::SubCluster::State_Name(member.state())},
          {"activeNodes", CountNodes(member)},
          {"availableMB", member.available().memory_mb()},
          {"lastHeartBeat", member.heartbeat_ms()},
          {"clientRMServiceAddress",
           fmt::format("{}", fmt::join(AddressesOf(member.client_addresses()), ","))}};
}

int64_t CountNodes(const stored::SubCluster& member) {
  int64_t count = 0;
  for (const stored::SubCluster::Nodes& nodes : member.nodes()) count += nodes.count();
  return count;
}

std::vector<Address> AddressesOf(
    const google::protobuf::RepeatedPtrField<wire::NodeId>& addresses) {
  std::vector<Address> read;
  for (const wire::NodeId& address : addresses) read.push_back(FromWire(address));
  return read;
}

}  // namespace heddle::federation
