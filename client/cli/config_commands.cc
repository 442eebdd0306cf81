#include <iostream>

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "common/config/check.h"
#include "common/config/key.h"
#include "common/text.h"

namespace heddle::cli {

Status CheckConfig(const CommonOptions& common, const std::vector<std::string>& paths) {
  std::vector<std::string> targets = paths;
  if (const auto directory = FindConfigDirectory(common.conf); directory && targets.empty())
    targets = {*directory};
  if (targets.empty()) return Invalid("name a configuration folder or file");
  boost::json::array json;
  bool valid = true;
  for (const std::string& path : targets) {
    const Findings findings = CheckPath(path);
    valid = valid && findings.errors.empty();
    json.push_back(
        {{"path", path},
         {"valid", findings.errors.empty()},
         {"errors", boost::json::array(findings.errors.begin(), findings.errors.end())},
         {"warnings", boost::json::array(findings.warnings.begin(), findings.warnings.end())}});
    if (common.json) continue;
    for (const std::string& warning : findings.warnings)
      std::cout << "warning: " << Printable(warning) << '\n';
    for (const std::string& error : findings.errors)
      std::cout << "error: " << Printable(error) << '\n';
    std::cout << fmt::format("{}: {} (errors: {}, warnings: {})\n", path,
                             findings.errors.empty() ? "ok" : "not valid", findings.errors.size(),
                             findings.warnings.size());
  }
  if (common.json) PrintJson(json);
  return valid ? 0 : 1;
}

Status ListKeys(const CommonOptions& common) {
  boost::json::array json;
  for (const Key* key : AllKeys()) {
    json.push_back({{"name", key->name}, {"default", key->fallback}, {"description", key->help}});
    if (!common.json)
      std::cout << fmt::format("{} = {}\n    {}\n", key->name, key->fallback, key->help);
  }
  if (common.json) PrintJson(json);
  return 0;
}

}  // namespace heddle::cli
