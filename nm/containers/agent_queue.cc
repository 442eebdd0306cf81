// The part of Agent that decides when a container that is ready may run.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "nm/containers/agent.h"

namespace heddle::nm {
namespace {

constexpr int64_t kMostNumberedDevices = 4096;

}  // namespace

// Under the memory-only calculator the manager hands out more vcores than the node has.
Resource Agent::RoomOf(const Container& container) const {
  Resource room = container.ticket.size.amounts;
  room.Set(kVcores, 0);
  return room;
}

std::vector<Device> Agent::WorkingDevices() const {
  if (devices_) return *devices_;
  std::vector<Device> numbered(
      std::min(settings_.capacity[*settings_.gpu_slot], kMostNumberedDevices));
  for (size_t number = 0; number < numbered.size(); ++number)
    numbered[number].id = std::to_string(number);
  return numbered;
}

void Agent::Enqueue(const Container& container) { queue_[container.arrival] = container.ticket.id; }

// The manager frees the room of a container that it has not seen running as soon as it revokes it,
// so its successor can arrive early. It waits here until the processes are really gone.
void Agent::ServeQueue() {
  while (!queue_.empty() && TryToRun(memory_.containers.at(queue_.begin()->second))) {
  }
}

// Gives whether it has left the queue.
bool Agent::TryToRun(Container& container) {
  const int64_t gpus = settings_.gpu_slot ? container.ticket.size.amounts[*settings_.gpu_slot] : 0;
  const std::vector<Device> working = gpus > 0 ? WorkingDevices() : std::vector<Device>();
  if (gpus > std::ssize(working)) {
    Stop(container, kExitAborted,
         fmt::format("Container needs {} GPUs, but only {} of its node's work.", gpus,
                     working.size()));
    return true;
  }
  if (!used_.empty() && !RoomOf(container).FitsIn(settings_.capacity - used_)) return false;
  if (gpus > 0) {
    std::set<std::string> taken;
    for (const auto& [id, other] : memory_.containers)
      taken.insert(other.devices.begin(), other.devices.end());
    std::vector<const Device*> free;
    for (const Device& device : working) {
      if (!taken.contains(device.id)) free.push_back(&device);
    }
    std::optional<std::vector<std::string>> picked = PickDevices(free, gpus);
    if (!picked) return false;
    container.devices = std::move(*picked);
  }
  Move(container, ContainerEvent::kRoomFound);
  to_spawn_.push_back(container.ticket.id);
  return true;
}

}  // namespace heddle::nm
