#pragma once

// What the simulated nodes and masters share. They speak to the resource manager over its real
// protocols, and to one another through memory.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/address.h"
#include "common/io/event_loop.h"
#include "common/resources/resource.h"
#include "common/result.h"

namespace heddle::bench {

class LoadNode;

struct Workload {
  int nodes = 0;
  int applications = 0;
  int queues = 1;
  Resource node_size;
  Resource container_size{1024, 1};
  int window = 0;  // The containers that a master has or waits for, at all times.
  Duration master_interval{};
};

struct World {
  EventLoop loop;
  Workload workload;
  std::vector<Address> client_addresses;
  std::vector<Address> master_addresses;
  std::vector<Address> node_addresses;
  std::map<std::string, LoadNode*> nodes;  // By host.

  int ready = 0;
  int64_t allocations = 0;  // Granted, reported running, and seen by the master to have completed.
  int64_t node_calls = 0;
  int64_t master_calls = 0;
  std::vector<int64_t> grant_micros;  // From an ask to its grant.
  int64_t newest_epoch = 0;           // Of any grant.
  bool fails_over = false;            // Else being told to register again is a fault.
  Result<> outcome;

  void Abort(const Error& error) {
    if (outcome) outcome = Failure(error);
  }
};

}  // namespace heddle::bench
