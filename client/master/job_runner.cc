#include "client/master/job_runner.h"

#include <numeric>

namespace heddle::client {

JobRunner::JobRunner(Job job, Master& master, std::ostream& log)
    : job_(std::move(job)), master_(master), log_(log), tasks_(job_.tasks), waiting_(job_.tasks) {
  std::iota(waiting_.begin(), waiting_.end(), 0);
  job_.launch.environment["HEDDLE_TASK_COUNT"] = std::to_string(job_.tasks);
  master_.Ask({.resource = {job_.resource}, .count = job_.tasks, .label = job_.label});
}

void JobRunner::Granted(const Container& container) {
  const int32_t index = running_[container.id] = waiting_.front();
  waiting_.pop_front();
  log_ << fmt::format("task {} starts in {} on {}\n", index, container.id, container.node);
  job_.launch.environment["HEDDLE_TASK_INDEX"] = std::to_string(index);
  master_.Start(container.id, job_.launch);
}

void JobRunner::Ended(const ContainerExit& exit) {
  const auto entry = running_.extract(exit.id);
  if (!entry) return;
  const int32_t index = entry.mapped();
  Task& task = tasks_[index];
  const bool again =
      IsClustersFault(exit.status)
          ? exit.status == kExitPreempted || ++task.displacements <= kMaxDisplacements
          : exit.status != 0 && ++task.failures <= job_.retries;
  log_ << fmt::format("task {} ended with status {}{}{}\n", index, exit.status,
                      again ? ", and runs again" : "",
                      exit.status < 0 ? ": " + exit.diagnostics : "");
  if (again) {
    waiting_.push_back(index);
    master_.Ask({.resource = {job_.resource}, .label = job_.label});
  } else {
    Conclude(index, exit);
  }
}

// The other tasks run on after a failure: they do not depend on one another.
void JobRunner::Conclude(int32_t index, const ContainerExit& exit) {
  if (exit.status != 0 && failed_++ == 0) {
    exit_code_ = exit.status > 0 ? exit.status : 1;
    first_failure_ = exit.status > 0 ? fmt::format("task {} exited with code {} in {}", index,
                                                   exit.status, exit.id)
                                     : fmt::format("task {} failed: {}", index, exit.diagnostics);
  }
  master_.SetProgress(static_cast<float>(++done_) / static_cast<float>(job_.tasks));
  if (done_ < job_.tasks) return;
  master_.Finish(exit_code_, failed_ == 0 ? ""
                                          : fmt::format("{} of {} tasks failed; {}", failed_,
                                                        job_.tasks, first_failure_));
}

}  // namespace heddle::client
