#include "common/jobs/job_file.h"

#include "common/jobs/readers.h"

namespace heddle::jobs {

Result<JobFile> ReadJobFile(const std::filesystem::path& path) {
  JobFile file;
  const auto read = [&](const Field& document) {
    enum Kind : int8_t { kJob, kPodGroup, kQueue, kExperiment };
    const Field kind = document["kind"];
    if (!kind.present() && !document["meta"].present()) {
      document.Refuse(
          "expected a Submarine experiment, which has meta, or a Volcano object, which has kind");
      return;
    }
    const int chosen = kind.present()
                           ? kind.Choice({"Job", "PodGroup", "Queue"}, "there is no kind")
                           : kExperiment;
    if (chosen == kJob || chosen == kExperiment) {
      const Job& job = file.jobs.emplace_back(chosen == kJob ? ReadVolcanoJob(document)
                                                             : ReadExperiment(document));
      if (job.roles_size() > 0) document["spec"].Accept(CheckJob(job));
    }
    if (chosen == kPodGroup) file.groups.push_back(ReadPodGroup(document));
    if (chosen == kQueue) file.has_queues = true;
  };
  HEDDLE_TRY(ReadDocuments(path, file.warnings, read));
  return file;
}

Result<wire::Environment> ReadEnvironmentFile(const std::filesystem::path& path,
                                              std::vector<std::string>& warnings) {
  std::optional<wire::Environment> environment;
  HEDDLE_TRY(ReadDocuments(path, warnings, [&](const Field& document) {
    if (environment) document.Refuse("a file describes one environment");
    environment = ReadEnvironment(document);
  }));
  return environment.value_or(wire::Environment());
}

}  // namespace heddle::jobs
