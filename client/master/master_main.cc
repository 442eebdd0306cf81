// heddle-master: the application master behind `heddle run`.

#include <iostream>

#include "client/master/job_runner.h"

namespace heddle::client {
namespace {

Result<> RunJob() {
  EventLoop loop;
  HEDDLE_ASSIGN(const MasterAccess access, AccessFromEnvironment());
  HEDDLE_ASSIGN(const std::unique_ptr<Master> master, Master::Register(loop, access));
  HEDDLE_ASSIGN(Job job, JobFromEnvironment(master->types()));
  JobRunner runner(std::move(job), *master, std::cerr);
  const Master::Callbacks callbacks{[&](const Container& container) { runner.Granted(container); },
                                    [&](const ContainerExit& exit) { runner.Ended(exit); }};
  Result<> outcome = master->Run(callbacks);
  if (outcome || outcome.error().code != Code::kInvalidResourceRequest) return outcome;
  master->Finish(1, "the tasks cannot be placed: " + outcome.error().message);
  return master->Run(callbacks);
}

}  // namespace
}  // namespace heddle::client

int main() {
  const heddle::Result<> outcome = heddle::client::RunJob();
  if (!outcome) std::cerr << outcome.error().message << "\n";
  return outcome ? 0 : 1;
}
