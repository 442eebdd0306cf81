#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/resources/resource.h"
#include "rm/scheduler/node.h"
#include "rm/scheduler/node_index.h"

namespace heddle::rm {

// The usable nodes, indexed by free room, by rack and by host.
class NodePool {
 public:
  // `smallest` is the least that any container needs.
  NodePool(size_t types, const Resource& smallest)
      : types_(types), smallest_(smallest), index_(types) {}

  void Add(Node& node);
  void Remove(Node& node);

  // To be called when what a node of the pool has in use has changed.
  void Refresh(Node& node);

  const Resource& total() const { return total_; }
  size_t size() const { return size_; }

  // The most of each type that a single node has.
  const Resource& largest() const { return largest_; }

  const NodeIndex& index() const { return index_; }
  const NodeIndex* FindRack(const std::string& rack) const;
  std::span<Node* const> NodesOn(const std::string& host) const;

 private:
  size_t types_;
  Resource smallest_;
  Resource total_;
  Resource largest_;
  size_t size_ = 0;
  std::map<Resource, int> capacities_;  // How many nodes have each.
  NodeIndex index_;
  std::map<std::string, NodeIndex> racks_;
  boost::unordered_flat_map<std::string, std::vector<Node*>> hosts_;
};

// The nodes with one label. Each partition is shared out by itself.
struct Partition {
  std::string label;  // Empty for the nodes without one.
  size_t number = 0;
  NodePool pool;
  bool declared = true;
  bool exclusive = true;  // If not, asks without a label may borrow its idle room.
  Resource total = {};    // Of the types that count.

  bool lends() const { return declared && !exclusive; }
};

}  // namespace heddle::rm
