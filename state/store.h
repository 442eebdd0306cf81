#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "common/result.h"

namespace heddle::state {

using Records = std::map<std::string, std::string>;

// By key: the new value, or nothing to erase it.
using Changes = std::map<std::string, std::optional<std::string>>;

// Durable records. One thread at a time may use it.
class Store {
 public:
  virtual ~Store() = default;

  // Makes all of the changes or none, and returns once they would outlive a power cut.
  virtual Result<> Commit(const Changes& changes) = 0;

  virtual Result<Records> Read(std::string_view prefix) = 0;
};

// Forgets everything with the process. It serves tests, and a manager with recovery turned off.
class MemoryStore final : public Store {
 public:
  Result<> Commit(const Changes& changes) override;
  Result<Records> Read(std::string_view prefix) override;

 private:
  Records records_;
};

// Marks a new store with its owner and format, and refuses one that this release cannot read.
Result<> CheckFormat(Store& store, std::string_view owner, int version);

Records WithPrefix(const Records& records, std::string_view prefix);
void ApplyTo(Records& records, const Changes& changes);

// As sealed bytes.
std::string EncodeChanges(const Changes& changes);
Result<Changes> DecodeChanges(std::string_view bytes);

// A record's bytes behind a checksum, since a damaged protobuf message often still parses.
std::string Seal(std::string_view bytes);
Result<std::string_view> Unseal(std::string_view record);

}  // namespace heddle::state
