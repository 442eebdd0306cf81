#include "rm/scheduler/queue_choice.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "common/text.h"

namespace heddle::rm {
namespace {

using Variables = std::map<std::string, std::string>;

std::string AsQueueName(const std::string& name) {
  return boost::replace_all_copy(name, ".", "_dot_");
}

bool Concerns(const PlacementRule& rule, const Identity& identity, const std::string& name) {
  if (rule.subject == PlacementRule::Subject::kUser) return rule.match == identity.user;
  if (rule.subject == PlacementRule::Subject::kName) return rule.match == name;
  return rule.subject == PlacementRule::Subject::kAnyone ||
         std::ranges::find(identity.groups, rule.match) != identity.groups.end();
}

// Replaces whole parts of the path, so that a user's name is never read as a variable.
Result<std::string> Fill(const QueueTree& queues, const std::string& target,
                         const Identity& identity, const Variables& variables) {
  std::string path;
  for (const std::string& part : SplitList(target, ".")) {
    if (!path.empty()) path += '.';
    if (part == "%secondary_group") {
      const auto has_queue = [&](const std::string& group) {
        return queues.Find(path + AsQueueName(group)).has_value();
      };
      const auto group = std::find_if(identity.groups.begin() + (identity.groups.empty() ? 0 : 1),
                                      identity.groups.end(), has_queue);
      if (group == identity.groups.end())
        return Invalid("no secondary group of {} has a queue", identity.user);
      path += AsQueueName(*group);
    } else if (const auto variable = variables.find(part); variable == variables.end()) {
      path += part;
    } else if (variable->second.empty()) {
      return Invalid("there is no {} for {}", part, identity.user);
    } else {
      path += variable->second;
    }
  }
  return queues.Resolve(path);
}

}  // namespace

Result<std::string> ChooseQueue(const QueueTree& queues, const Identity& identity,
                                const std::string& specified, const std::string& name) {
  const Variables variables{
      {"%specified", specified},
      {"%user", AsQueueName(identity.user)},
      {"%primary_group", identity.groups.empty() ? "" : AsQueueName(identity.groups[0])},
      {"%application", AsQueueName(name)}};
  const auto attempt = [&](const PlacementRule& rule) -> Result<std::string> {
    HEDDLE_ASSIGN(std::string path, Fill(queues, rule.target, identity, variables));
    HEDDLE_TRY(queues.CheckLeaf(path, rule.create ? (rule.create_parent ? 2 : 1) : 0));
    return path;
  };
  std::string causes;
  for (const PlacementRule& rule : queues.plan().rules) {
    const bool unspecified =
        rule.target == "%specified" && (specified.empty() || specified == "default");
    if (unspecified || !Concerns(rule, identity, name)) continue;
    if (rule.target.empty()) break;
    Result<std::string> path = attempt(rule);
    if (path || rule.otherwise == PlacementRule::Otherwise::kReject) return path;
    if (rule.otherwise == PlacementRule::Otherwise::kDefaultQueue)
      return attempt({.target = "default"});
    causes += "; " + path.error().message;
  }
  return Invalid("the placement rules give {} no queue{}", identity.user, causes);
}

bool MayAdminister(const Queue& queue, const Identity& identity) {
  return queue.spec.administrators.Allows(identity) ||
         (queue.parent != nullptr && MayAdminister(*queue.parent, identity));
}

bool MaySubmit(const Queue& queue, const Identity& identity) {
  return queue.spec.submitters.Allows(identity) || queue.spec.administrators.Allows(identity) ||
         (queue.parent != nullptr && MaySubmit(*queue.parent, identity));
}

Result<> CheckOpen(const Queue& queue) {
  if (queue.closed())
    return Invalid("queue {} is closed (STOPPED), and takes no applications", queue.path());
  if (queue.applications >= queue.spec.max_applications) {
    return Invalid("queue {} has {} applications, which is its limit (maximum-applications)",
                   queue.path(), queue.applications);
  }
  return {};
}

}  // namespace heddle::rm
