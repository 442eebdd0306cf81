#pragma once

#include <cstdint>
#include <string>

#include "common/ids.h"
#include "common/resources/resource.h"
#include "rm/scheduler/container.h"

namespace heddle::rm {

class NodeIndex;

// A node, as far as placement cares. It stays in memory after it has left the cluster.
struct Node {
  NodeId id;
  uint32_t number = 0;  // Small and dense, for sets of nodes.
  std::string address;  // The id as text, since every token holds it.
  std::string http_address = {};
  std::string rack;

  bool usable = false;
  bool quiet = false;  // It has missed heartbeats. It still counts, but gets nothing new.
  Resource capacity = {};
  Resource used = {};  // Above the capacity if the node has shrunk.
  int32_t container_count = 0;
  ContainerList<&Container::on_node> containers = {};

  // Kept by NodePool.
  Resource room = {};
  NodeIndex* rack_index = nullptr;
  uint32_t pool_slot = 0;
  uint32_t rack_slot = 0;
};

}  // namespace heddle::rm
