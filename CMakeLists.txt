cmake_minimum_required(VERSION 3.25)
project(Heddle LANGUAGES C CXX)

option(HEDDLE_TESTS "Build the tests and the load generator" OFF)
option(HEDDLE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)

# A folder's target links only to those that its includes may point to.
add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(state)
add_subdirectory(rm)
add_subdirectory(nm)
add_subdirectory(client)
add_subdirectory(packaging)
if(HEDDLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
