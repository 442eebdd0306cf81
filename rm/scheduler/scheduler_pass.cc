// The part of Scheduler that hands out room.

#include <algorithm>

#include "rm/scheduler/scheduler.h"

namespace heddle::rm {

void Scheduler::Run() {
  if (!changed_) return;
  OfferFreedRoom();
  while (Ask* ask = NextAsk()) Serve(*ask);
  changed_ = false;
}

void Scheduler::OfferFreedRoom() {
  if (freed_.empty()) return;
  for (auto& [key, ask_class] : classes_) {
    if (!ask_class.parked) continue;
    const Resource& need = ask_class.need;
    ask_class.parked =
        std::ranges::none_of(freed_, [&](const Node* node) { return need.FitsIn(node->room); });
  }
  for (auto entry = sidelined_.begin(); entry != sidelined_.end();) {
    Ask& ask = *entry++->second;
    const auto serves = [&](const Node* node) {
      return ask.demand.ask_class->need.FitsIn(node->room) && MayUse(ask, *node);
    };
    if (std::ranges::any_of(freed_, serves)) Recall(ask);
  }
  freed_.clear();
}

// The first ask of the class that no limit holds back. Those that one does are taken out of line.
Ask* Scheduler::FirstAdmitted(AskClass& ask_class) {
  Demand* demand = ask_class.root;
  while (demand->ask == nullptr) {
    if (demand->held || demand->line.empty()) return nullptr;  // Only the root can be.
    if (queues_.Admits(*demand->account, ask_class, pool_.total())) {
      demand = &*demand->line.begin();
    } else {
      SetHeld(*demand, true);
      demand = ask_class.root;
    }
  }
  return demand->ask;
}

Ask* Scheduler::NextAsk() {
  Ask* best = nullptr;
  for (auto& [key, ask_class] : classes_) {
    Ask* first = ask_class.parked ? nullptr : FirstAdmitted(ask_class);
    if (first == nullptr) continue;
    if (best == nullptr || GoesBefore(*ask_class.root, *best->demand.ask_class->root)) best = first;
  }
  return best;
}

void Scheduler::Serve(Ask& ask) {
  const Placement placement =
      pool_.size() == 0 ? Placement() : Place(ask, pool_, settings_.delays, timeline_.now());
  if (placement.node == nullptr) {
    AskClass& ask_class = *ask.demand.ask_class;
    ask_class.parked =
        pool_.index().Find(ask_class.need, [](const Node&) { return true; }) == nullptr;
    if (!ask_class.parked) Sideline(ask, placement.retry_at);
    return;
  }
  Tenant& tenant = ask.tenant;
  Container& container = Book({.id = tenant.next_container,
                               .tenant = &tenant,
                               .node = placement.node,
                               .size = ask.size,
                               .request_id = ask.key->request_id,
                               .priority = ask.key->priority,
                               .is_master = ask.key->for_master,
                               .created = timeline_.now()});
  ++tenant.next_container.number;
  CountGrant(ask, placement);
  if (ask.count == 0) Reconsider(ask);
  on_grant_(container);
}

}  // namespace heddle::rm
