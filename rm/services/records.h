#pragma once

// The manager's state as records in a store.

#include <string>
#include <vector>

#include "common/result.h"
#include "rm/manager.h"
#include "state/store.h"

namespace heddle::rm {

inline constexpr std::string_view kKeysRecord = "keys";

std::string RecordKey(const ApplicationId& id);
std::string Encode(const ApplicationRecord& record, const ResourceTypes& types);
std::string Encode(const Keys& keys);

struct Recovery {
  Recovered state;
  std::vector<std::string> damaged;  // Each names a record that was left out, and why.
};

// Reads all that the store holds, and durably begins a new epoch. A damaged application is an
// error unless `skip_damaged` is set; either way its record stays in the store.
Result<Recovery> Recover(state::Store& store, const ResourceTypes& types, Time now,
                         bool skip_damaged);

}  // namespace heddle::rm
