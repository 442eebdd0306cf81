#include "rm/scheduler/preemptor.h"

#include <algorithm>

#include "rm/scheduler/limits.h"
#include "rm/scheduler/placement.h"
#include "rm/scheduler/shares.h"

namespace heddle::rm {
namespace {

// These keep a round to some milliseconds on any cluster. The next one goes on where it stopped.
constexpr int64_t kContainersPerRound = 500'000;
constexpr int kNodesCompared = 32;

}  // namespace

void Preemptor::NoteStarvation(QueueShare& share) const {
  const auto note = [this](std::optional<Time>& since, bool starved) {
    since = starved ? std::optional(since.value_or(books_.now())) : std::nullopt;
  };
  const bool waits = !share.account.demands.empty();
  const Resource& used = share.account.used;
  note(share.below_floor_since,
       waits && share.floor[kMemory] > 0 && UsageOf(used, share.floor) < 1);
  note(share.below_share_since,
       waits && (share.queue.spec.share_threshold >= 1 ||
                 UsageOf(used, share.deserved) < share.queue.spec.share_threshold));
}

bool Preemptor::IsEntitled(const Ask& ask) const {
  const QueueShare& share = *ask.account().share;
  const auto allows = [&](const Amounts& target, std::optional<Time> since,
                          std::optional<Duration> patience) {
    return since && patience && (impatient_ || books_.now() >= *since + *patience) &&
           UsageOf(share.account.Planned() + ask.need(), target, &ask.need()) <= 1 + 1e-9;
  };
  const QueueSpec& spec = share.queue.spec;
  return allows(share.deserved, share.below_share_since, spec.share_patience) ||
         allows(share.floor, share.below_floor_since, spec.floor_patience);
}

std::optional<Claimant> Preemptor::ClaimantFor(const Ask& ask) const {
  const PreemptionSettings& settings = books_.queues().plan().preemption;
  if (!settings.enabled || !ask.waits() || ask.claims >= ask.count || ask.retry.pending())
    return std::nullopt;
  // The master share and constraints see only what has been granted, so these claim one at a time.
  const bool one_at_a_time = ask.key->for_master && ask.tenant.queue->spec.master_share < 1;
  if ((one_at_a_time && ask.account().share->claimed_masters > 0) ||
      (ask.claims > 0 && ask.constraint && ask.tags))
    return std::nullopt;
  const Queue& queue = *ask.tenant.queue;
  const auto lowest = lowest_priority_.find(&queue);
  const Claimant claimant{ask, IsEntitled(ask),
                          settings.within_queues && queue.spec.preempts_within &&
                              lowest != lowest_priority_.end() &&
                              lowest->second < ask.tenant.priority};
  return claimant.between_queues || claimant.within_queue ? std::optional(claimant) : std::nullopt;
}

Preemptor::Outcome Preemptor::Round(bool impatient) {
  impatient_ = impatient;
  budget_ = kContainersPerRound;
  warned_.clear();
  lowest_priority_.clear();
  books_.queues().DivideDeserved();
  for (const auto& [id, tenant] : books_.tenants()) {
    if (tenant.container_count == 0) continue;
    int32_t& lowest = lowest_priority_.try_emplace(tenant.queue, tenant.priority).first->second;
    lowest = std::min(lowest, tenant.priority);
  }
  std::vector<QueueShare*> waiting;
  for (const auto& [path, queue] : books_.queues().all()) {
    if (queue.spec.is_parent) continue;
    for (const std::unique_ptr<QueueShare>& share : queue.shares) {
      NoteStarvation(*share);
      if (!share->account.demands.empty()) waiting.push_back(share.get());
    }
  }
  for (const auto& [number, node] : std::exchange(affected_, {})) Review(*node);
  std::ranges::sort(waiting, {}, [](const QueueShare* share) {
    return std::tuple(UsageOf(share->account.Planned(), share->deserved), share->queue.sequence,
                      share->partition.number);
  });
  for (const QueueShare* share : waiting) ClaimFor(*share);

  Outcome outcome;
  const Duration grace = books_.queues().plan().preemption.grace;
  for (const auto& [number, node] : affected_) {
    for (const Container& container : node->containers) {
      if (!container.doomed_since || container.state == ContainerState::kStopping) continue;
      if (!warned_.contains(container.id)) outcome.warned.push_back(container.id);
      const Time due = *container.doomed_since + grace;
      if (due <= books_.now()) {
        outcome.due.push_back(container.id);
      } else {
        outcome.next_due = std::min(outcome.next_due.value_or(due), due);
      }
    }
  }
  return outcome;
}

// Makes the node's claims again, so that nothing is killed for one that no longer holds.
void Preemptor::Review(Node& node) {
  for (Container& container : node.containers) {
    if (!container.doomed_since || container.state == ContainerState::kStopping) continue;
    warned_[container.id] = *container.doomed_since;
    books_.SetDoomed(container, std::nullopt);
  }
  if (node.reservations.empty() || !node.reservations.front().is_claim) return;
  const std::vector<Reservation> earlier = node.reservations;
  reservations_.Clear(node);
  if (node.quiet || !node.usable) return;
  for (const Reservation& reservation : earlier) {
    Ask& ask = *reservation.ask;
    if (!reservation.is_claim) continue;
    // Without a right to more victims, it still keeps the room of those that are being stopped.
    const std::optional<Claimant> claimant = ClaimantFor(ask);
    if (const auto victims =
            ChooseVictims(books_, claimant ? *claimant : Claimant{ask}, node, warned_))
      Commit(ask, node, *victims);
  }
}

void Preemptor::ClaimFor(const QueueShare& share) {
  std::vector<Ask*> asks;
  for (const auto& [sequence, tenant] : share.queue.tenants) {
    for (auto& [key, ask] : tenant->asks) {
      if (ask.partition == &share.partition && ClaimantFor(ask)) asks.push_back(&ask);
    }
  }
  std::ranges::sort(asks,
                    [](const Ask* a, const Ask* b) { return GoesBefore(a->demand, b->demand); });
  for (Ask* ask : asks) {
    while (budget_ > 0 && ClaimAnywhere(*ask)) {
    }
  }
}

bool Preemptor::ClaimAnywhere(Ask& ask) {
  const std::optional<Claimant> claimant = ClaimantFor(ask);
  if (!claimant) return false;
  const Account* blocker = Blocker(ask);
  if (blocker != nullptr &&
      BoundOf(*blocker, *ask.demand.ask_class, blocker->used) == Bound::kMasterShare)
    return false;
  std::deque<Node>& nodes = books_.nodes();
  std::optional<Victims> best;
  Node* best_node = nullptr;
  int compared = 0;
  for (size_t seen = 0; seen < nodes.size() && compared < kNodesCompared; ++seen) {
    Node& node = nodes[cursor_++ % nodes.size()];
    budget_ -= 1 + node.container_count;
    if (!node.usable || node.quiet || node.partition != ask.partition || !MayUse(ask, node))
      continue;
    std::optional<Victims> victims = ChooseVictims(books_, *claimant, node, warned_);
    if (!victims) continue;
    ++compared;
    if (best && best->cost <= victims->cost) continue;
    best = std::move(victims);
    best_node = &node;
  }
  if (best) Commit(ask, *best_node, *best);
  return best.has_value();
}

void Preemptor::Commit(Ask& ask, Node& node, const Victims& victims) {
  for (Container* container : victims.containers) {
    const auto earlier = warned_.find(container->id);
    books_.SetDoomed(*container, earlier == warned_.end() ? books_.now() : earlier->second);
  }
  reservations_.Claim(ask, node);
  affected_[node.number] = &node;
}

}  // namespace heddle::rm
