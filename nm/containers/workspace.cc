#include "nm/containers/workspace.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "common/files.h"
#include "common/text.h"
#include "nm/logs/log_files.h"

namespace heddle::nm {
namespace {

constexpr size_t kMaxVariables = 4096;
constexpr int64_t kQuotedLogBytes = 4096;

// The first flag lets Java 8 pass over the others, so the node need not know the Java version.
constexpr std::string_view kAddOpens =
    "-XX:+IgnoreUnrecognizedVMOptions --add-opens=java.base/java.lang=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.dns=ALL-UNNAMED "
    "--add-exports=java.base/sun.net.util=ALL-UNNAMED";

bool IsNameCharacter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::string ReplaceMarkers(std::string_view text, const std::string& log_dir) {
  const std::initializer_list<std::pair<std::string_view, std::string_view>> markers = {
      {"<LOG_DIR>", log_dir}, {"<CPS>", ":"}, {"<ADD_OPENS>", kAddOpens}, {"{{", "$"}, {"}}", ""}};
  std::string replaced;
  while (!text.empty()) {
    const auto* marker = std::ranges::find_if(
        markers, [&](const auto& each) { return text.starts_with(each.first); });
    replaced += marker == markers.end() ? text.substr(0, 1) : marker->second;
    text.remove_prefix(marker == markers.end() ? 1 : marker->first.size());
  }
  return replaced;
}

// The names after each $ or ${.
std::vector<std::string> References(std::string_view value) {
  std::vector<std::string> names;
  for (size_t dollar = value.find('$'); dollar != std::string::npos; dollar = value.find('$')) {
    value.remove_prefix(dollar + 1);
    if (value.starts_with('{')) value.remove_prefix(1);
    names.emplace_back(value.begin(), std::ranges::find_if_not(value, IsNameCharacter));
  }
  return names;
}

}  // namespace

Result<> CheckLaunchSpec(const LaunchSpec& spec) {
  const auto has_nul = [](std::string_view text) { return text.find('\0') != std::string::npos; };
  if (const auto image = spec.environment.find(kImageVariable);
      image != spec.environment.end() && spec.environment.contains(kRuntimeVariable) &&
      spec.environment.at(kRuntimeVariable) == "docker") {
    return Invalid(
        "this node has no image runtime, so it cannot run the image {}; `heddle submit --no-image` "
        "runs a job on the host",
        image->second);
  }
  if (spec.command.empty() || std::ranges::any_of(spec.command, has_nul)) {
    return Invalid("the command is empty, or holds a NUL byte");
  }
  if (spec.environment.size() > kMaxVariables)
    return Invalid("there are over {} variables", kMaxVariables);
  for (const auto& [name, value] : spec.environment) {
    if (!IsVariableName(name) || has_nul(value))
      return Invalid("a shell cannot export the variable '{}'", name);
  }
  for (const auto& [name, source] : spec.files) {
    if (!StaysInside(name))
      return Invalid("the resource name '{}' leads out of the working directory", name);
  }
  return {};
}

std::string LaunchScript(const LaunchSpec& spec, const fs::path& log_dir,
                         const std::set<std::string>& reserved) {
  std::string script = "#!/bin/bash\nset -e -o pipefail\nexport JVM_PID=$$\n";
  std::set<std::string> done = reserved;
  // A variable follows those that it refers to.
  const std::function<void(const std::string&)> export_variable = [&](const std::string& name) {
    const auto found = spec.environment.find(name);
    if (found == spec.environment.end() || !done.insert(name).second) return;
    const std::string value = ReplaceMarkers(found->second, log_dir);
    for (const std::string& needed : References(value)) export_variable(needed);
    script += fmt::format("export {}=\"{}\"\n", name, value);
  };
  for (const auto& [name, value] : spec.environment) export_variable(name);
  if (!spec.prologue.empty()) script += spec.prologue + "\n";
  const std::string command = fmt::format("{}", fmt::join(spec.command, " "));
  return script + fmt::format("exec /bin/bash -c \"{}\"\n", ReplaceMarkers(command, log_dir));
}

Result<> CreateWorkspace(const Workspace& workspace) {
  for (const fs::path& directory : workspace.application_dirs) {
    HEDDLE_TRY(MakeDirectories(directory));
    if (chmod(directory.c_str(), 0700) != 0) return SystemFailure("protect", directory);
  }
  HEDDLE_TRY(MakeDirectories(workspace.log_dir));
  HEDDLE_TRY(MakeDirectories(workspace.work_dir / (workspace.links.contains("tmp") ? "" : "tmp")));
  HEDDLE_TRY(WriteFile(workspace.work_dir / kLaunchScript, workspace.script, 0700));
  HEDDLE_TRY(WriteFile(workspace.work_dir / kTokenFile, workspace.credentials, 0600));
  // Every folder is made before any link, so that no name can lead through another's link.
  for (const auto& [name, target] : workspace.links) {
    HEDDLE_TRY(MakeDirectories((workspace.work_dir / name).parent_path()));
  }
  for (const auto& [name, target] : workspace.links) {
    if (symlink(target.c_str(), (workspace.work_dir / name).c_str()) != 0)
      return SystemFailure("link the resource", name);
  }
  return {};
}

std::string DescribeFailure(int status, const fs::path& log_dir) {
  std::string text = fmt::format("Container exited with a non-zero exit code {}.", status);
  for (const LogFile& file : ListLogFiles(log_dir)) {
    if (!file.name.ends_with("err") || file.size == 0) continue;
    const Result<LogSlice> slice = OpenLogSlice(log_dir, file.name, -kQuotedLogBytes, std::nullopt);
    if (!slice) continue;
    std::string tail(slice->bytes, '\0');
    tail.resize(std::max<ssize_t>(read(slice->file.get(), tail.data(), tail.size()), 0));
    text += fmt::format("\nThe end of {}:\n{}", file.name, Trim(tail));
  }
  return Shorten(text, 4 * kQuotedLogBytes);
}

}  // namespace heddle::nm
