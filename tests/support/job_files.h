#pragma once

#include "common/jobs/job_file.h"
#include "common/jobs/wiring.h"
#include "tests/support/testing.h"

namespace heddle {

inline Result<jobs::JobFile> ReadJobText(std::string_view text) {
  const TempDir dir;
  return jobs::ReadJobFile(dir.Write("job.yaml", text));
}

inline jobs::Job JobOf(std::string_view text) { return Must(ReadJobText(text)).jobs.at(0); }

// These take the insides of YAML flow maps.
inline std::string Experiment(std::string_view framework, std::string_view roles,
                              std::string_view more = "") {
  return fmt::format(
      "meta: {{name: Mnist, namespace: submarine, framework: {}, cmd: python train.py --steps 5,\n"
      "  envVars: {{ENV_1: ENV1}}}}\nenvironment: {{image: 'trainer:1'}}\nspec: {{{}}}\n{}",
      framework, roles, more);
}

inline std::string VolcanoTask(std::string_view fields, std::string_view pod = "") {
  return fmt::format("{{template: {{spec: {{containers: [{{command: [work]}}], {}}}}}, {}}}", pod,
                     fields);
}

inline std::string VolcanoJob(const std::vector<std::string>& tasks, std::string_view spec = "") {
  return fmt::format("kind: Job\nmetadata: {{name: j}}\nspec: {{tasks: [{}],\n  {}}}",
                     fmt::join(tasks, ", "), spec);
}

// The plan of a task of the job "e", if ROLE-INDEX is each task's host and 7000 its port.
inline jobs::TaskPlan PlanOfTask(const jobs::Job& job, std::string_view role, int32_t index = 0) {
  jobs::Endpoints endpoints;
  for (const jobs::Role& each : job.roles()) {
    auto& hosts = endpoints.emplace_back();
    while (std::ssize(hosts) < each.count())
      hosts.push_back({fmt::format("{}-{}", each.name(), hosts.size()), "7000", "7001"});
  }
  return jobs::PlanTask(job, "e", endpoints, jobs::FindRole(job, role), index);
}

inline Properties AmountsOf(const jobs::Role& role) {
  Properties amounts;
  for (const auto& amount : role.resources())
    amounts[amount.name()] = std::to_string(amount.value());
  return amounts;
}

}  // namespace heddle
