#include "common/rpc/exceptions.h"

#include <array>

namespace heddle::rpc {
namespace {

// Never java.io.IOException, which makes a client sleep and try again for 15 minutes.
constexpr std::string_view kPlainException = "org.apache.hadoop.yarn.exceptions.YarnException";

constexpr auto kExceptions = std::to_array<std::pair<Code, std::string_view>>({
    {Code::kUnavailable, "org.apache.hadoop.ipc.RetriableException"},
    {Code::kStandby, "org.apache.hadoop.ipc.StandbyException"},
    {Code::kUnsupported, "org.apache.hadoop.ipc.RpcNoSuchMethodException"},
    {Code::kUnsupported, "org.apache.hadoop.ipc.RpcNoSuchProtocolException"},
    {Code::kNotEnabled, "org.apache.hadoop.yarn.exceptions.YARNFeatureNotEnabledException"},
    {Code::kAccessDenied, "org.apache.hadoop.security.AccessControlException"},
    {Code::kInvalidToken, "org.apache.hadoop.security.token.SecretManager$InvalidToken"},
    {Code::kInvalidToken, "javax.security.sasl.SaslException"},
    {Code::kApplicationNotFound, "org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException"},
    {Code::kAttemptNotFound,
     "org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException"},
    {Code::kContainerNotFound, "org.apache.hadoop.yarn.exceptions.ContainerNotFoundException"},
    {Code::kMasterNotRegistered,
     "org.apache.hadoop.yarn.exceptions.ApplicationMasterNotRegisteredException"},
    {Code::kInvalidMasterRequest,
     "org.apache.hadoop.yarn.exceptions.InvalidApplicationMasterRequestException"},
    {Code::kInvalidResourceRequest,
     "org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException"},
    {Code::kInvalidContainer, "org.apache.hadoop.yarn.exceptions.InvalidContainerException"},
    {Code::kInvalidService, "org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException"},
    {Code::kNodeNotReady, "org.apache.hadoop.yarn.exceptions.NMNotYetReadyException"},
});

}  // namespace

std::string_view ExceptionName(Code code) {
  for (const auto& [known, name] : kExceptions) {
    if (known == code) return name;
  }
  return kPlainException;
}

Code CodeOfException(std::string_view name) {
  for (const auto& [code, known] : kExceptions) {
    if (known == name) return code;
  }
  return Code::kInvalid;
}

}  // namespace heddle::rpc
