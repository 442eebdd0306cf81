#pragma once

#include <cstdint>
#include <string>

#include "common/ids.h"

namespace heddle {

// YARN's exit statuses for containers that did not end by themselves.
inline constexpr int32_t kExitNeverRan = -1000;
inline constexpr int32_t kExitAborted = -100;  // Released, expired, or lost with its node.
inline constexpr int32_t kExitDisksFailed = -101;
inline constexpr int32_t kExitPreempted = -102;
inline constexpr int32_t kExitVirtualMemory = -103;
inline constexpr int32_t kExitPhysicalMemory = -104;
inline constexpr int32_t kExitKilledByMaster = -105;
inline constexpr int32_t kExitKilledByManager = -106;
inline constexpr int32_t kExitKilledAfterApplication = -107;
inline constexpr int32_t kExitDisplaced = -108;  // It was opportunistic, and its node had no room.
inline constexpr int32_t kExitExcessLogs = -109;

// Whether the cluster took the container away, through no fault of what ran in it.
constexpr bool IsClustersFault(int32_t status) {
  return status == kExitAborted || status == kExitDisksFailed || status == kExitPreempted ||
         status == kExitKilledByManager || status == kExitDisplaced;
}

// How a container ended.
struct ContainerExit {
  ContainerId id;
  int32_t status = 0;
  std::string diagnostics;
};

}  // namespace heddle
