#include "rm/services/audit_log.h"

#include <fcntl.h>
#include <glog/logging.h>

#include <boost/json/serialize.hpp>
#include <string>
#include <string_view>

#include "common/iso_time.h"
#include "common/json.h"
#include "common/text.h"

namespace heddle::rm {

void AuditLog::Record(std::string_view user, std::string_view call, std::string_view target,
                      const Result<>& outcome) const {
  constexpr size_t kLongestText = 512;
  const char* result = "done";
  if (!outcome) result = outcome.error().code == Code::kAccessDenied ? "denied" : "refused";
  boost::json::object entry{{"time", FormatIsoTime(WallTime())},
                            {"user", user},
                            {"call", call},
                            {"target", Shorten(target, kLongestText)},
                            {"result", result}};
  if (!outcome) entry["cause"] = Shorten(outcome.error().message, kLongestText);
  const std::string line = JsonText(entry);
  if (!file_.empty()) {
    const Result<Descriptor> out = OpenFile(file_, O_WRONLY | O_CREAT | O_APPEND, 0640);
    const Result<> written = out ? WriteAll(out->get(), line + '\n', file_) : Failure(out.error());
    if (written) return;
    LOG_EVERY_T(ERROR, 10) << written.error().message;
  }
  LOG(INFO) << "audit: " << line;
}

}  // namespace heddle::rm
