// Reads the capacity scheduler's queue mappings, in the legacy format or as JSON.

#include <boost/json/parse.hpp>

#include "common/config/keys.h"
#include "common/config/settings_reader.h"
#include "common/json.h"
#include "common/queues/readers.h"
#include "common/text.h"

namespace heddle {
namespace {

using Rules = std::vector<PlacementRule>;

Result<Rules> ReadLegacyRules(const std::vector<std::string>& mappings) {
  Rules rules;
  for (const std::string& mapping : mappings) {
    const std::vector<std::string> parts = SplitList(mapping, ":");
    const std::string kind = parts.empty() ? "" : Lower(parts[0]);
    if (parts.size() != 3 || (kind != "u" && kind != "g"))
      return Invalid("'{}' is not u:USER:QUEUE or g:GROUP:QUEUE", mapping);
    auto subject = kind == "u" ? PlacementRule::Subject::kUser : PlacementRule::Subject::kGroup;
    if (parts[1] == "%user") subject = PlacementRule::Subject::kAnyone;
    rules.push_back({.subject = subject,
                     .match = parts[1],
                     .target = parts[2],
                     .otherwise = PlacementRule::Otherwise::kDefaultQueue});
  }
  return rules;
}

// `default_queue` carries the effect of setDefaultQueue from one rule to the next.
Result<> AddJsonRule(const boost::json::object& json, std::string& default_queue, Rules& rules) {
  const auto text = [&](const char* name) {
    const boost::json::value* value = json.if_contains(name);
    return value != nullptr && value->is_string() ? std::string(value->get_string()) : "";
  };
  using enum PlacementRule::Subject;
  using enum PlacementRule::Otherwise;
  const std::map<std::string, PlacementRule::Subject> subjects{
      {"user", kUser}, {"group", kGroup}, {"application", kName}};
  const std::map<std::string, PlacementRule::Otherwise> fallbacks{
      {"", kNextRule}, {"skip", kNextRule}, {"placeDefault", kDefaultQueue}, {"reject", kReject}};
  const std::map<std::string, std::string> targets{{"specified", "%specified"},
                                                   {"reject", ""},
                                                   {"defaultQueue", default_queue},
                                                   {"user", "%user"},
                                                   {"primaryGroup", "%primary_group"},
                                                   {"secondaryGroup", "%secondary_group"},
                                                   {"primaryGroupUser", "%primary_group.%user"},
                                                   {"secondaryGroupUser", "%secondary_group.%user"},
                                                   {"applicationName", "%application"},
                                                   {"custom", text("customPlacement")}};
  if (text("policy") == "setDefaultQueue" && text("matches") == "*") {
    default_queue = text("value");
    return {};
  }
  if (!subjects.contains(text("type")) || text("matches").empty())
    return Invalid("it needs a type (user, group or application) and matches");
  if (!targets.contains(text("policy")))
    return Invalid("the policy '{}' is not supported", text("policy"));
  if (!fallbacks.contains(text("fallbackResult")))
    return Invalid("fallbackResult is skip, reject or placeDefault");
  const boost::json::value* create = json.if_contains("create");
  if (create != nullptr && !create->is_bool()) return Invalid("create is true or false");
  std::string target = targets.at(text("policy"));
  if (!text("parentQueue").empty() && target.starts_with('%') && target != "%specified" &&
      text("policy") != "custom") {
    target = text("parentQueue") + "." + target;
  }
  rules.push_back({.subject = text("matches") == "*" ? kAnyone : subjects.at(text("type")),
                   .match = text("matches"),
                   .target = std::move(target),
                   .create = create == nullptr || create->get_bool(),
                   .otherwise = fallbacks.at(text("fallbackResult"))});
  return {};
}

Result<Rules> ReadJsonRules(SettingsReader& read) {
  boost::json::value document = boost::json::object{{"rules", boost::json::array()}};
  if (const std::string text = read.Text(keys::kMappingJson); !text.empty()) {
    boost::json::error_code error;
    document = boost::json::parse(text, error);
    if (error) return Invalid("not valid JSON: {}", error.message());
  } else if (const auto file = read.File(keys::kMappingJsonFile); !file.empty()) {
    HEDDLE_ASSIGN(document, ReadJsonFile(file));
  }
  const boost::json::value* list =
      document.is_object() ? document.get_object().if_contains("rules") : nullptr;
  if (list == nullptr || !list->is_array())
    return Invalid("expected an object with a list of rules");
  Rules rules;
  std::string default_queue(kDefaultQueue);
  for (const boost::json::value& rule : list->get_array()) {
    HEDDLE_TRY(AddJsonRule(rule.is_object() ? rule.get_object() : boost::json::object(),
                           default_queue, rules)
                   .In(fmt::format("rule {}", &rule - list->get_array().data() + 1)));
  }
  return rules;
}

}  // namespace

Result<Rules> ReadCapacityRules(const Configuration& config) {
  SettingsReader read(config);
  const bool json = Lower(read.Text(keys::kMappingFormat)) == "json";
  HEDDLE_ASSIGN(Rules rules,
                (json ? ReadJsonRules(read) : ReadLegacyRules(read.List(keys::kMappings)))
                    .In(config.Locate((json ? keys::kMappingFormat : keys::kMappings).name)));
  const PlacementRule specified{.target = "%specified",
                                .otherwise = PlacementRule::Otherwise::kReject};
  rules.insert(read.Boolean(keys::kMappingsOverride) ? rules.end() : rules.begin(), specified);
  rules.push_back({.target = "default", .otherwise = PlacementRule::Otherwise::kReject});
  return read.Finish(std::move(rules));
}

}  // namespace heddle
