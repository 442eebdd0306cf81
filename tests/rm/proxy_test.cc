#include "rm/web/proxy.h"

#include "tests/support/testing.h"

namespace heddle::web {
namespace {

TEST(WebProxy, ReachesOnlyTheMastersNode) {
  EXPECT_EQ(Must(FindMastersPages("192.0.2.7", {"192.0.2.7", 4040})), (Address{"192.0.2.7", 4040}));
  for (const char* elsewhere : {"192.0.2.8", "127.0.0.1", "0.0.0.0", "::1"})
    EXPECT_EQ(Refusal(FindMastersPages("192.0.2.7", {elsewhere, 4040})).code, Code::kAccessDenied);
  EXPECT_EQ(Must(FindMastersPages("127.0.0.2", {"127.0.0.1", 4040})).host, "127.0.0.1");
  EXPECT_EQ(Must(FindMastersPages("127.0.0.2", {"192.0.2.8", 4040})).host, "127.0.0.2");
}

}  // namespace

}  // namespace heddle::web
