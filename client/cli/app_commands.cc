#include <fmt/format.h>

#include <iostream>

#include "client/cli/connection.h"
#include "client/cli/log_reader.h"
#include "client/cli/output.h"
#include "client/control.h"
#include "common/text.h"

namespace heddle::cli {
namespace {

using client::ApplicationReport;

int64_t Elapsed(const ApplicationReport& report) {
  return std::max<int64_t>(
      (report.ended ? report.finished_ms : Millis(WallTime())) - report.started_ms, 0);
}

boost::json::object ApplicationJson(const ApplicationReport& report) {
  return {{"id", ToString(report.id)},
          {"user", report.user},
          {"name", report.name},
          {"queue", report.queue},
          {"state", report.state},
          {"finalStatus", report.final_status},
          {"progress", static_cast<int>(100 * report.progress)},
          {"trackingUrl", report.tracking_url},
          {"diagnostics", report.diagnostics},
          {"clusterId", report.id.cluster_timestamp},
          {"applicationType", report.type},
          {"applicationTags", fmt::format("{}", fmt::join(report.tags, ","))},
          {"priority", report.priority},
          {"startedTime", report.started_ms},
          {"launchTime", report.launched_ms},
          {"finishedTime", report.finished_ms},
          {"elapsedTime", Elapsed(report)},
          {"allocatedMB", report.used.memory()},
          {"allocatedVCores", report.used.vcores()},
          {"runningContainers", report.containers},
          {"memorySeconds", report.memory_seconds},
          {"vcoreSeconds", report.vcore_seconds},
          {"unmanagedApplication", report.unmanaged}};
}

std::string Percent(float part) { return fmt::format("{:.0f}%", 100 * part); }

}  // namespace

Status ListApplications(const CommonOptions& common) {
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(const std::vector<ApplicationReport> reports, cluster->Applications());
  boost::json::array json;
  Table table{{"ID", "USER", "QUEUE", "STATE", "FINAL", "CONTAINERS", "PROGRESS", "TIME", "NAME"}};
  for (const ApplicationReport& report : reports) {
    json.push_back(ApplicationJson(report));
    table.push_back({ToString(report.id), report.user, report.queue, report.state,
                     report.ended ? report.final_status : "-", std::to_string(report.containers),
                     Percent(report.progress), FormatDuration(Elapsed(report)), report.name});
  }
  Print(common.json, json, table);
  return 0;
}

Status ShowApplication(const CommonOptions& common, const std::string& id) {
  HEDDLE_ASSIGN(const ApplicationId application, ParseApplicationId(id));
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(const ApplicationReport report, cluster->Report(application));
  Table table{{"Id", ToString(report.id)},
              {"Name", report.name},
              {"Type", report.type},
              {"User", report.user},
              {"Queue", report.queue},
              {"Priority", std::to_string(report.priority)},
              {"State", report.state},
              {"Final status", report.final_status},
              {"Attempt", std::to_string(report.attempt)},
              {"Progress", Percent(report.progress)},
              {"Submitted", FormatTime(report.started_ms)},
              {"Finished", FormatTime(report.finished_ms)},
              {"Containers", std::to_string(report.containers)},
              {"Holding", FormatSpec(report.used, cluster->types())},
              {"Tracking URL", report.tracking_url}};
  std::string label = "Diagnostics";
  for (std::string& line : SplitList(report.diagnostics, "\n"))
    table.push_back({std::exchange(label, ""), std::move(line)});
  Print(common.json, ApplicationJson(report), table);
  return 0;
}

Status ShowLogs(const CommonOptions& common, const std::string& id) {
  HEDDLE_ASSIGN(const ApplicationId application, ParseApplicationId(id));
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(const ApplicationReport report, cluster->Report(application));
  LogReader reader(loop);
  const std::vector<LogReader::File> files = reader.List(report);
  boost::json::array json;
  for (const LogReader::File& file : files) {
    if (file.size == 0) continue;
    std::string text;
    if (!common.json)
      std::cout << fmt::format("==> {}/{} on {} <==\n", file.container, Printable(file.name),
                               file.server.host);
    reader.Read(file, 0, [&](std::string_view piece) {
      if (!common.json) std::cout << piece;
      text = common.json ? text.append(piece) : std::string(piece.substr(piece.size() - 1));
    });
    if (!common.json && !text.ends_with('\n')) std::cout << '\n';
    json.push_back({{"containerId", ToString(file.container)},
                    {"fileName", file.name},
                    {"fileSize", file.size},
                    {"content", text}});
  }
  if (common.json) PrintJson(json);
  if (files.empty() && reader.complete()) {
    PrintNote(report.launched_ms == 0 ? "it has not started any container"
                                      : "its nodes hold no logs of it");
  }
  return reader.complete() ? 0 : 1;
}

Status ExplainApplication(const CommonOptions& common, const std::string& id) {
  HEDDLE_ASSIGN(const ApplicationId application, ParseApplicationId(id));
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_ASSIGN(const client::Explanation explanation,
                client::Control(*cluster).Explain(application));
  HEDDLE_ASSIGN(const ApplicationReport report, cluster->Report(application));
  boost::json::object refusals;
  Table details;
  if (explanation.place > 0) {
    details.push_back({"Place", fmt::format("{} of {} waiting in {}", explanation.place,
                                            explanation.waiting, report.queue)});
  }
  std::string title = "Nodes";
  for (const auto& [cause, nodes] : explanation.refusals) {
    refusals[cause] = nodes;
    details.push_back({std::exchange(title, ""), fmt::format("{} {}", nodes, cause)});
  }
  if (!explanation.advice.empty()) details.push_back({"To start", explanation.advice});
  if (!common.json) PrintTable({{explanation.summary}});
  Print(common.json,
        {{"id", ToString(application)},
         {"queue", report.queue},
         {"state", report.state},
         {"reason", explanation.reason},
         {"diagnostics", explanation.summary},
         {"advice", explanation.advice},
         {"place", explanation.place},
         {"waiting", explanation.waiting},
         {"nodesRefused", refusals}},
        details);
  return 0;
}

Status MoveApplication(const CommonOptions& common, const std::string& id,
                       const std::string& queue) {
  HEDDLE_ASSIGN(const ApplicationId application, ParseApplicationId(id));
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_TRY(cluster->Move(application, queue));
  HEDDLE_ASSIGN(const ApplicationReport report, cluster->Report(application));
  std::cout << fmt::format("{} is in {}\n", application, Printable(report.queue));
  return 0;
}

Status KillApplication(const CommonOptions& common, const std::string& id) {
  HEDDLE_ASSIGN(const ApplicationId application, ParseApplicationId(id));
  EventLoop loop;
  HEDDLE_ASSIGN(const auto cluster, ConnectToCluster(loop, common));
  HEDDLE_TRY(cluster->Kill(application));
  HEDDLE_ASSIGN(const ApplicationReport report, cluster->Report(application));
  std::cout << fmt::format("{} is {}\n", application, report.state);
  return 0;
}

}  // namespace heddle::cli
