#include "client/cli/connection.h"
#include "client/cli/output.h"

namespace heddle::cli {
namespace {

boost::json::object NodeJson(const client::NodeReport& node, const ResourceTypes& types) {
  const Resource free = Max({}, node.capacity - node.used);
  return {{"id", ToString(node.id)},
          {"nodeHostName", node.id.host},
          {"nodeHTTPAddress", node.http_address},
          {"rack", node.rack},
          {"state", node.state},
          {"healthReport", node.health_report},
          {"lastHealthUpdate", node.health_time_ms},
          {"numContainers", node.containers},
          {"usedMemoryMB", node.used.memory()},
          {"availMemoryMB", free.memory()},
          {"usedVirtualCores", node.used.vcores()},
          {"availableVirtualCores", free.vcores()},
          {"usedResource", ResourceJson(node.used, types)},
          {"availableResource", ResourceJson(free, types)},
          {"totalResource", ResourceJson(node.capacity, types)}};
}

}  // namespace

Status ListNodes(const CommonOptions& common) {
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(const std::vector<client::NodeReport> nodes, cluster->Nodes());
  const ResourceTypes& types = cluster->types();
  boost::json::array json;
  Table table{{"ID", "STATE", "RACK", "CONTAINERS", "USED", "CAPACITY"}};
  for (const client::NodeReport& node : nodes) {
    json.push_back(NodeJson(node, types));
    table.push_back({ToString(node.id), node.state, node.rack, std::to_string(node.containers),
                     FormatSpec(node.used, types), FormatSpec(node.capacity, types)});
  }
  Print(common.json, json, table);
  return 0;
}

}  // namespace heddle::cli
