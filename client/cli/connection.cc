#include "client/cli/connection.h"

#include "common/files.h"

namespace heddle::cli {

fs::path LocalClusterLink() {
  return fs::path(Variable("HOME").value_or("/nonexistent")) / ".heddle" / "local";
}

namespace {

std::optional<fs::path> ClusterDirectory(const CommonOptions& common) {
  std::optional<fs::path> directory = FindConfigDirectory(common.conf);
  if (std::error_code error; !directory && fs::exists(LocalClusterLink(), error))
    directory = LocalClusterLink();
  return directory;
}

}  // namespace

Result<Configuration> LoadClusterConfig(const CommonOptions& common) {
  const std::optional<fs::path> directory = ClusterDirectory(common);
  return directory ? Configuration::Load(*directory) : Configuration();
}

Result<std::unique_ptr<client::Cluster>> ConnectToCluster(EventLoop& loop,
                                                          const CommonOptions& common) {
  const std::optional<fs::path> directory = ClusterDirectory(common);
  HEDDLE_ASSIGN(const Configuration config, LoadClusterConfig(common));
  Result<std::unique_ptr<client::Cluster>> cluster = client::Cluster::Connect(loop, config);
  if (cluster || cluster.error().code != Code::kUnavailable) return cluster;
  return Fail(
      Code::kUnavailable, "{}\n{}", cluster.error().message,
      directory
          ? fmt::format("Is the resource manager of {} running?", directory->string())
          : "Start a cluster with `heddle local`, or name one with --conf or HADOOP_CONF_DIR.");
}

}  // namespace heddle::cli
