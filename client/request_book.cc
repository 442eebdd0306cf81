#include "client/request_book.h"

#include "common/rpc/codec.h"

namespace heddle::client {

RequestId RequestBook::Add(const Request& request) {
  requests_[++last_id_] = request;
  changed_.insert(last_id_);
  return last_id_;
}

void RequestBook::Cancel(RequestId id) {
  const auto found = requests_.find(id);
  if (found == requests_.end()) return;
  found->second.count = 0;
  changed_.insert(id);
}

bool RequestBook::Take(RequestId id) {
  const auto found = requests_.find(id);
  if (found == requests_.end() || found->second.count == 0) return false;
  // The last rows go out with a count of 0, which clears those for places that got no grant.
  if (--found->second.count == 0) changed_.insert(id);
  return true;
}

void RequestBook::SendAllAgain() {
  for (const auto& [id, request] : requests_) changed_.insert(id);
}

void RequestBook::WriteChanges(const ResourceTypes& types, wire::AllocateRequest& out) {
  for (const RequestId id : std::exchange(changed_, {})) {
    const Request& request = requests_.at(id);
    const auto add_row = [&](const std::string& location, bool relax_locality) {
      wire::Ask& ask = *out.add_asks();
      ask.set_request_id(id);
      ask.mutable_priority()->set_value(request.priority);
      ToWire(request.resource, types, ask.mutable_resource());
      ask.set_location(location);
      ask.set_count(request.count);
      ask.set_relax_locality(relax_locality);
      if (request.opportunistic) ask.mutable_execution()->set_type(wire::OPPORTUNISTIC);
    };
    for (const std::string& host : request.hosts) add_row(host, true);
    for (const std::string& rack : request.racks) add_row(rack, true);
    add_row("*", !request.only_there);
    if (!request.label.empty()) out.mutable_asks()->rbegin()->set_label(request.label);
    out.mutable_asks()->rbegin()->mutable_tags()->Add(request.tags.begin(), request.tags.end());
    if (request.count == 0) requests_.erase(id);
  }
}

}  // namespace heddle::client
