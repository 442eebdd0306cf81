#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <string>

namespace heddle {

// Checks a property with a fixed seed. RC_PARAMS overrides it, as in "seed=7 max_success=10000".
template <typename Property>
void CheckProperty(const Property& property) {
  setenv("RC_PARAMS", "seed=1 max_success=60", 0);
  EXPECT_TRUE(rc::check(property));
}

// A number from `low` to `high`, both included, whatever the size of the test case.
inline int Pick(int low, int high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}

}  // namespace heddle
