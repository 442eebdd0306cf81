find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(gflags CONFIG REQUIRED)
find_package(glog CONFIG REQUIRED)
find_package(LibArchive REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Protobuf REQUIRED)
find_package(RocksDB CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected CONFIG REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
pkg_check_modules(Sasl REQUIRED IMPORTED_TARGET libsasl2)

# The headers that nearly every file needs, compiled once. All users must agree on definitions.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/headers.cc CONTENT "")
add_library(heddle_headers OBJECT ${PROJECT_BINARY_DIR}/headers.cc)
target_link_libraries(heddle_headers PUBLIC fmt::fmt)
target_precompile_headers(heddle_headers PRIVATE
  <algorithm> <chrono> <filesystem> <functional> <map> <memory> <optional> <set> <sstream> <string>
  <vector> <fmt/format.h> <tl/expected.hpp>)
