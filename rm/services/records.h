#pragma once

// The manager's state as records in a store.

#include <string>
#include <vector>

#include "common/result.h"
#include "rm/manager.h"
#include "state/store.h"

namespace heddle::rm {

std::string RecordKey(const ApplicationId& id);

// Turns the core's effects on the store into writes. No value erases a record.
class RecordWriter : public Effects {
 public:
  void Store(const ApplicationRecord& record) final;
  void Erase(const ApplicationId& id) override { Write(RecordKey(id), std::nullopt); }
  void Store(const Keys& keys) final;
  void Store(const Labels& labels) final;
  void Store(const std::string& node, const NodeRules* rules) final;
  void Store(const std::string& queue, const QueueEdit* edit) final;
  void Store(const std::string& name, const GroupRecord* group) final;
  void Store(const std::string& name, const EnvironmentRecord* environment) final;
  void StoreNote(const ApplicationId& id, const std::string& key, const std::string* value) final;

  void StoreKnown(const NodeId& node, bool known) final;

  virtual const ResourceTypes& types() const = 0;

 private:
  virtual void Write(std::string key, std::optional<std::string> value) = 0;
};

struct Recovery {
  Recovered state;
  std::vector<std::string> damaged;  // Each names a record that was left out, and why.
};

// Reads all that the store holds, and durably begins a new epoch. A damaged application is an
// error unless `skip_damaged` is set; either way its record stays in the store.
Result<Recovery> Recover(state::Store& store, const Settings& settings, Time now,
                         bool skip_damaged);

}  // namespace heddle::rm
