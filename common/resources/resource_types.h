#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/resources/resource.h"
#include "common/result.h"

namespace heddle {

inline constexpr std::string_view kMemoryName = "memory-mb";
inline constexpr std::string_view kVcoresName = "vcores";
inline constexpr std::string_view kGpuName = "yarn.io/gpu";
inline constexpr std::string_view kFpgaName = "yarn.io/fpga";

// What a node says of its GPUs, and the application tags that choose by it.
inline constexpr const char* kGpuModelAttribute = "nm.yarn.io/gpu-model";
inline constexpr const char* kGpuMemoryAttribute = "nm.yarn.io/gpu-memory-mb";
inline constexpr std::string_view kGpuModelTag = "heddle.gpu-model";
inline constexpr std::string_view kGpuMemoryTag = "heddle.gpu-memory";

// Its words in lower case, joined by dashes: nvidia-a100-sxm4-80gb.
std::string PlainModelName(std::string_view name);

struct ResourceType {
  std::string name;
  std::string unit = {};
  std::set<std::string> tags = {};

  // Devices count even where the configuration says to count memory alone.
  bool is_device() const { return name.ends_with("/gpu") || name.ends_with("/fpga"); }
};

bool IsResourceName(std::string_view name);

// The name that `memory`, `gpu` or `fpga` is short for; any other name as it is.
std::string_view FullResourceName(std::string_view name);

// Names the slots of a Resource. Memory and vcores are always the first two.
class ResourceTypes {
 public:
  ResourceTypes();

  Result<> Declare(ResourceType type);

  size_t size() const { return types_.size(); }
  const ResourceType& operator[](size_t slot) const { return types_[slot]; }
  auto begin() const { return types_.begin(); }
  auto end() const { return types_.end(); }

  std::optional<size_t> Find(std::string_view name) const;

  // For a name that a person wrote: short names count, and a failure lists the choices.
  Result<size_t> Lookup(std::string_view name) const;

  // As YARN prints it: <memory:1024, vCores:3, resource1: 4000G>.
  std::string Format(const Resource& resource) const;

  // One amount, for a sentence: "1024 MB", "3 vcores", "2 yarn.io/gpu".
  std::string FormatAmount(size_t slot, int64_t amount) const;

 private:
  std::vector<ResourceType> types_;
};

}  // namespace heddle
