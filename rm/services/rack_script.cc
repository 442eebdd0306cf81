#include "rm/services/rack_script.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "common/address.h"
#include "common/files.h"
#include "common/io/spawn.h"
#include "common/text.h"

namespace heddle::rm {

Result<std::string> RunRackScript(const fs::path& script, const std::string& host) {
  if (!IsHostName(host)) return Invalid("that is not a host name");
  // A file, since a child that the script leaves behind would hold a pipe open.
  const Descriptor output(memfd_create("rack", MFD_CLOEXEC));
  HEDDLE_ASSIGN(const pid_t child,
                Spawn({.arguments = {"timeout", "--signal=KILL", "10", script, host},
                       .descriptors = {{1, output.get()}}}));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  HEDDLE_ASSIGN(const std::string text,
                ReadFile(fmt::format("/proc/self/fd/{}", output.get()), 1024));
  const std::vector<std::string> words = SplitList(text, " \t\r\n");
  if (status != 0 || words.size() != 1) {
    return Invalid("{} exited with {} for {}, and printed {} racks", script.string(),
                   ShellStatus(status), host, words.size());
  }
  return words[0].starts_with('/') ? words[0] : "/" + words[0];
}

}  // namespace heddle::rm
