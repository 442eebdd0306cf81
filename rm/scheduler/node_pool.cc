#include "rm/scheduler/node_pool.h"

namespace heddle::rm {

void NodePool::Add(Node& node) {
  node.pool_slot = index_.Add(node);
  node.rack_index = &racks_.try_emplace(node.rack, types_).first->second;
  node.rack_slot = node.rack_index->Add(node);
  hosts_[node.id.host].push_back(&node);
  total_ += node.capacity;
  largest_ = Max(largest_, node.capacity);
  ++capacities_[node.capacity];
  ++size_;
  Refresh(node);
}

void NodePool::Remove(Node& node) {
  index_.Remove(node.pool_slot);
  node.rack_index->Remove(node.rack_slot);
  node.room = {};
  std::erase(hosts_[node.id.host], &node);
  total_ -= node.capacity;
  --size_;
  if (--capacities_[node.capacity] > 0) return;
  capacities_.erase(node.capacity);
  largest_ = {};
  for (const auto& [capacity, count] : capacities_) largest_ = Max(largest_, capacity);
}

void NodePool::Refresh(Node& node) {
  node.room = node.capacity;
  node.room -= node.used;
  node.room -= node.reserved;
  // Memory on a node without a free vcore would lure searches into branches that cannot serve them.
  if (node.quiet || !smallest_.FitsIn(node.room)) node.room = {};
  for (size_t type = 0; type < node.room.size(); ++type) {
    if (node.room[type] < 0) node.room.Set(type, 0);
  }
  index_.Update(node.pool_slot, node.room);
  node.rack_index->Update(node.rack_slot, node.room);
}

const NodeIndex* NodePool::FindRack(const std::string& rack) const {
  const auto found = racks_.find(rack);
  return found == racks_.end() ? nullptr : &found->second;
}

std::span<Node* const> NodePool::NodesOn(const std::string& host) const {
  const auto found = hosts_.find(host);
  if (found == hosts_.end()) return {};
  return found->second;
}

}  // namespace heddle::rm
