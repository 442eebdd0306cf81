#include "client/master/job.h"

#include "common/files.h"
#include "common/rpc/sasl.h"

namespace heddle::client {
namespace {

constexpr const char* kJobVariable = "HEDDLE_JOB";
constexpr size_t kMaxJobText = size_t{120} << 10;  // Linux takes 128 KiB in one variable.
constexpr int32_t kMasterAttempts = 5;

}  // namespace

Result<ApplicationSpec> ApplicationFor(const jobs::Job& job, const ResourceTypes& types) {
  std::string text = rpc::ToBase64(job.SerializeAsString());
  if (text.size() > kMaxJobText) {
    return Invalid(
        "the job's commands, variables and list of files exceed {} KiB; put them in a script",
        kMaxJobText * 3 / 4 >> 10);
  }
  // Its output is kept apart from the tasks' stdout and stderr, which `heddle run` prints.
  ApplicationSpec spec{
      .name = job.name(),
      .master =
          {.command = {R"(exec \"\$HEDDLE_BIN_DIR/heddle-master\" 1>'<LOG_DIR>/master.err' 2>&1)"},
           .environment = {{kJobVariable, std::move(text)}}},
      .queue = job.queue(),
      .tags = {job.tags().begin(), job.tags().end()},
      .max_attempts = kMasterAttempts,
      .keep_containers = true};
  if (job.has_type()) spec.type = job.type();
  if (job.minimum() > 0) {
    HEDDLE_ASSIGN(spec.gang, jobs::GangOf(job, types));
  }
  return spec;
}

Result<jobs::Job> JobFromEnvironment(const ResourceTypes& types) {
  HEDDLE_ASSIGN(const std::string bytes,
                rpc::FromBase64(Variable(kJobVariable).value_or("")).In(kJobVariable));
  jobs::Job job;
  if (!job.ParseFromString(bytes)) return Invalid("{} does not describe a job", kJobVariable);
  HEDDLE_TRY(jobs::AddPlainRole(job, types));
  HEDDLE_TRY(jobs::CheckJob(job));
  return job;
}

}  // namespace heddle::client
