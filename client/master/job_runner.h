#pragma once

#include <deque>
#include <map>
#include <ostream>
#include <vector>

#include "client/master.h"
#include "client/master/job.h"

namespace heddle::client {

// The built-in master's decisions: which task runs where, what runs again, and the verdict.
class JobRunner {
 public:
  // How often the cluster may take one task's container away before that counts as its failure.
  static constexpr int kMaxDisplacements = 20;

  // Asks for the job's containers.
  JobRunner(Job job, Master& master, std::ostream& log);

  void Granted(const Container& container);
  void Ended(const ContainerExit& exit);

 private:
  struct Task {
    int failures = 0;
    int displacements = 0;
  };

  void Conclude(int32_t index, const ContainerExit& exit);

  Job job_;
  Master& master_;
  std::ostream& log_;
  std::vector<Task> tasks_;
  std::deque<int32_t> waiting_;
  std::map<ContainerId, int32_t> running_;
  int32_t done_ = 0;
  int32_t failed_ = 0;
  int exit_code_ = 0;  // Of the first task that failed for good.
  std::string first_failure_;
};

}  // namespace heddle::client
