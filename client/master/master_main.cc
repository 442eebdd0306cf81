// heddle-master: the application master behind `heddle run` and `heddle submit`.
#include <iostream>

#include "client/master/job.h"
#include "client/master/job_runner.h"
#include "common/files.h"

namespace heddle::client {
namespace {

Result<> RunJob() {
  EventLoop loop;
  HEDDLE_ASSIGN(const MasterAccess access, AccessFromEnvironment());
  HEDDLE_ASSIGN(const ContainerId own, ParseContainerId(Variable("CONTAINER_ID").value_or("")));
  HEDDLE_ASSIGN(const std::unique_ptr<Master> master, Master::Register(loop, access));
  HEDDLE_ASSIGN(jobs::Job job, JobFromEnvironment(master->types()));
  HEDDLE_ASSIGN(const auto runner,
                JobRunner::Create(std::move(job), ToString(own.application()), *master, std::cerr));
  Timer linger(loop);
  const auto settle = [&] {
    runner->Settle();
    if (runner->lingers() && !linger.pending())
      linger.After(JobRunner::kLinger, [&] { runner->Finish(); });
  };
  const Master::Callbacks callbacks{[&](const Container& container) { runner->Granted(container); },
                                    [&](const ContainerExit& exit) { runner->Ended(exit); },
                                    settle};
  settle();
  Result<> outcome = master->Run(callbacks);
  if (outcome || outcome.error().code != Code::kInvalidResourceRequest) return outcome;
  runner->GiveUp(1, "the tasks cannot be placed: " + outcome.error().message);
  return master->Run(callbacks);
}

}  // namespace
}  // namespace heddle::client

int main() {
  const heddle::Result<> outcome = heddle::client::RunJob();
  if (!outcome) std::cerr << outcome.error().message << "\n";
  return outcome ? 0 : 1;
}
