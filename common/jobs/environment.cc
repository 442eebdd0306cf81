#include "common/jobs/environment.h"

#include <boost/url.hpp>

#include "common/text.h"

namespace heddle::jobs {
namespace {

Result<> CheckOperand(std::string_view what, const std::string& text) {
  if (!Trim(text).empty() && !Trim(text).starts_with('-') && Printable(text) == text) return {};
  return Invalid("the {} '{}' is empty, begins with -, or holds a control character", what,
                 Printable(text));
}

std::vector<int64_t> VersionNumbers(std::string_view version) {
  std::vector<int64_t> numbers;
  for (const std::string& part : SplitList(version, ".")) {
    numbers.push_back(
        ParseInteger(part.substr(0, part.find_first_not_of("0123456789"))).value_or(0));
  }
  while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
  return numbers;
}

}  // namespace

Result<> CheckEnvironment(const wire::Environment& environment) {
  const std::string& name = environment.name();
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || name.size() > 200 || !std::ranges::all_of(name, is_plain)) {
    return Invalid("an environment's name has 1 to 200 letters, digits and . _ -");
  }
  for (const std::string& channel : environment.channels())
    HEDDLE_TRY(CheckOperand("channel", channel));
  for (const std::string& package : environment.conda_packages())
    HEDDLE_TRY(CheckOperand("package", package));
  for (const std::string& package : environment.pip_packages())
    HEDDLE_TRY(CheckOperand("package", package));
  return {};
}

boost::json::object EnvironmentJson(const wire::Environment& environment) {
  const auto list = [](const auto& texts) {
    return boost::json::array(texts.begin(), texts.end());
  };
  return {{"name", environment.name()},
          {"description", environment.description()},
          {"dockerImage", environment.image()},
          {"kernelSpec",
           {{"name", environment.kernel()},
            {"channels", list(environment.channels())},
            {"condaDependencies", list(environment.conda_packages())},
            {"pipDependencies", list(environment.pip_packages())}}}};
}

Result<> CheckCondaVersion(std::string_view version, std::string_view least,
                           std::string_view greatest) {
  const std::vector<int64_t> numbers = VersionNumbers(version);
  if (numbers >= VersionNumbers(least) && (greatest.empty() || numbers <= VersionNumbers(greatest)))
    return {};
  return Invalid("Conda version should be between {} and {}, but it is {}",
                 least.empty() ? "any" : least, greatest.empty() ? "any" : greatest, version);
}

Result<> CleanGitSource(wire::GitSource& source) {
  // The text is not quoted, since it may hold a password.
  const auto parsed = boost::urls::parse_uri(source.url());
  const std::set<std::string> schemes{"http", "https", "ssh", "git", "file"};
  if (!parsed || !schemes.contains(Lower(std::string(parsed->scheme()))) ||
      parsed->host().starts_with('-') || parsed->user().starts_with('-')) {
    return Invalid(
        "the URL is malformed; write https://HOST/PATH, ssh://USER@HOST/PATH or file:///PATH");
  }
  boost::urls::url url(*parsed);
  url.normalize_scheme();
  // Over HTTP, a user name alone is often a token.
  if (url.has_userinfo() && url.scheme().starts_with("http")) {
    if (source.user().empty()) source.set_user(url.user());
    if (source.password().empty()) source.set_password(url.password());
    url.remove_userinfo();
  }
  url.remove_password();
  source.set_url(std::string(url.buffer()));
  if (Printable(source.user() + source.password()) != source.user() + source.password())
    return Invalid("the user or the password holds a control character");
  if (Trim(source.branch()).empty()) source.set_branch("main");
  source.set_branch(std::string(Trim(source.branch())));
  return CheckOperand("branch", source.branch());
}

}  // namespace heddle::jobs
