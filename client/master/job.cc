#include "client/master/job.h"

#include "common/rpc/codec.h"
#include "common/rpc/sasl.h"
#include "proto/heddle/job.pb.h"

namespace heddle::client {
namespace {

constexpr const char* kJobVariable = "HEDDLE_JOB";
constexpr size_t kMaxJobText = size_t{120} << 10;  // Linux takes 128 KiB in one variable.

}  // namespace

Result<LaunchSpec> MasterLaunch(const Job& job, const ResourceTypes& types) {
  wire::Job message;
  message.set_tasks(job.tasks);
  message.set_retries(job.retries);
  message.set_label(job.label);
  ToWire(job.resource, types, message.mutable_resource());
  ToWire(job.launch, message.mutable_launch());
  std::string text = rpc::ToBase64(message.SerializeAsString());
  if (text.size() > kMaxJobText) {
    return Invalid("the command and the list of files exceed {} KiB; put them in a script",
                   kMaxJobText * 3 / 4 >> 10);
  }
  // Its output is kept apart from the tasks' stdout and stderr, which `heddle run` prints.
  return LaunchSpec{
      .command = {R"(exec \"\$HEDDLE_BIN_DIR/heddle-master\" 1>'<LOG_DIR>/master.err' 2>&1)"},
      .environment = {{kJobVariable, std::move(text)}}};
}

Result<Job> JobFromEnvironment(const ResourceTypes& types) {
  HEDDLE_ASSIGN(const std::string bytes,
                rpc::FromBase64(Variable(kJobVariable).value_or("")).In(kJobVariable));
  wire::Job message;
  if (!message.ParseFromString(bytes) || message.tasks() < 1 || message.tasks() > kMaxTasks) {
    return Invalid("{} does not describe a job", kJobVariable);
  }
  HEDDLE_ASSIGN(const ResourceSpec size, FromWire(message.resource(), types));
  return Job{message.tasks(), message.retries(), size.amounts, FromWire(message.launch()),
             message.label()};
}

}  // namespace heddle::client
