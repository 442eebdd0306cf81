#pragma once

#include <sys/types.h>

#include "common/result.h"

namespace heddle {

// The account that holds the other end of a TCP connection, if that is on this machine and still
// open.
Result<uid_t> PeerAccount(int socket);

// Whether this kernel tells that.
Result<> CheckPeersAreKnown();

// From now on, every listener of this process drops whoever is not its own account or root.
void AdmitOnlyOwnAccount();
bool IsAdmitted(int socket);

}  // namespace heddle
