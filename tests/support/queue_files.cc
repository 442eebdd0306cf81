#include "tests/support/queue_files.h"

#include "common/text.h"

namespace heddle {

Properties Capacity(std::string_view settings, Properties others) {
  others.try_emplace("yarn.scheduler.capacity.user-limit-factor", "-1");
  for (const std::string& setting : SplitList(settings, ";")) {
    const size_t equals = setting.find('=');
    others["yarn.scheduler.capacity." + setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  return others;
}

Properties Fair(const TempDir& dir, std::string_view allocations, Properties others) {
  others["yarn.resourcemanager.scheduler.class"] = "FairScheduler";
  others["yarn.scheduler.fair.allocation.file"] =
      dir.Write("fair.xml", fmt::format("<allocations>\n{}</allocations>", allocations));
  return others;
}

Properties Preempting(Properties others) {
  const std::string prefix = "yarn.resourcemanager.monitor.capacity.preemption.";
  others.merge(Properties{{"yarn.resourcemanager.scheduler.monitor.enable", "true"},
                          {"yarn.scheduler.fair.preemption", "true"},
                          {"yarn.scheduler.fair.waitTimeBeforeKill", "5000"},
                          {"yarn.cluster.max-application-priority", "10"},
                          {prefix + "intra-queue-preemption.enabled", "true"},
                          {prefix + "monitoring_interval", "1000"},
                          {prefix + "max_wait_before_kill", "5000"}});
  return others;
}

}  // namespace heddle
