#pragma once

#include "tests/support/testing.h"

namespace heddle {

// The keys of capacity-scheduler.xml from "root.queues=a,b; root.a.capacity=60", laid over
// `others`. So that user limits bind only where a test sets them, the default factor is unlimited.
Properties Capacity(std::string_view settings, Properties others = {});

// Writes an allocation file, and gives the keys that choose it.
Properties Fair(const TempDir& dir, std::string_view allocations, Properties others = {});

// Preemption between and within queues, checked each second, with 5 s of grace.
Properties Preempting(Properties others = {});

}  // namespace heddle
