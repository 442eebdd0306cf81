#pragma once

#include <string_view>

#include "common/ids.h"
#include "common/result.h"
#include "proto/wire/containers.pb.h"

namespace heddle::rpc {

// How Hadoop's nodes and Heddle's refuse a token that has been used.
inline constexpr std::string_view kRelaunchText = "Attempt to relaunch the same container";

Error FromWire(const wire::ContainerFailure& failure);
void ToWire(const ContainerId& id, const Error& error, wire::ContainerFailure* out);

// The outcome of a call that starts one container. A node that has started it already got this
// very call before, over a connection that broke, so that is a success.
Result<> StartOutcome(const Result<wire::StartContainersResponse>& response);

}  // namespace heddle::rpc
