#include "common/rpc/container_calls.h"

#include "common/rpc/codec.h"
#include "common/rpc/exceptions.h"

namespace heddle::rpc {

Error FromWire(const wire::ContainerFailure& failure) {
  return {CodeOfException(failure.exception().class_name()), failure.exception().message()};
}

void ToWire(const ContainerId& id, const Error& error, wire::ContainerFailure* out) {
  heddle::ToWire(id, out->mutable_id());
  out->mutable_exception()->set_message(error.message);
  out->mutable_exception()->mutable_class_name()->assign(ExceptionName(error.code));
}

Result<> StartOutcome(const Result<wire::StartContainersResponse>& response) {
  if (!response) return Failure(response.error());
  if (response->failed().empty()) return {};
  Error error = FromWire(response->failed(0));
  if (error.message.find(kRelaunchText) != std::string::npos) return {};
  return Failure(std::move(error));
}

}  // namespace heddle::rpc
