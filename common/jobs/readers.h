// The parts of ReadJobFile. Each reads one document, and leaves its complaints with the field.
#pragma once

#include "common/jobs/field.h"
#include "common/jobs/job_file.h"

namespace heddle::jobs {

Job ReadExperiment(const Field& document);
wire::Environment ReadEnvironment(const Field& document);

Job ReadVolcanoJob(const Field& document);
NamedGroup ReadPodGroup(const Field& document);
// Fills in a role's size, image, commands and variables.
void ReadPod(const Field& pod, Role& role);
// A Kubernetes resource list, by Heddle's names: memory in MiB, and cpu in thousandths.
std::map<std::string, int64_t> ReadQuantities(const Field& list);
void SetAmounts(const std::map<std::string, int64_t>& quantities, Role& role);

void ReadVariable(const Field& origin, const std::string& name, const std::string& value,
                  Role& role);
void ReadRestartPolicy(const Field& field, Role::Restart fallback, Role& role);

}  // namespace heddle::jobs
