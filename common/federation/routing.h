#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "common/federation/view.h"
#include "proto/wire/client.pb.h"

namespace heddle::federation {

// The sub-cluster that is to be an application's home. The locality policy may loosen where its
// master runs. A gang goes only where it fits whole, and by choice where it fits now.
Result<std::string> ChooseHome(const View& view, const std::set<std::string>& blacklist,
                               wire::Submission& submission, Random& random);

// Java's String.hashCode.
int32_t JavaHash(std::string_view text);

}  // namespace heddle::federation
