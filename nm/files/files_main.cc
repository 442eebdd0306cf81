// heddle-files: does one piece of work on a user's files, as that user. It reads a FilesRequest and
// writes a FilesReply. So the daemon neither loads libcurl nor parses an archive.

#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <string>
#include <tuple>

#include "common/rpc/codec.h"
#include "nm/files/fetch.h"
#include "nm/files/log_archive.h"
#include "proto/heddle/files.pb.h"

namespace heddle::nm {
namespace {

Result<> Become(const wire::Account& account) {
  const pid_t parent = getppid();
  if (setgroups(account.groups_size(), account.groups().data()) != 0 ||
      setgid(account.group()) != 0 || setuid(account.user()) != 0) {
    return SystemFailure("become", std::to_string(account.user()));
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A change of account clears it.
  if (getppid() != parent) return Invalid("the node manager is gone");
  return {};
}

Result<> Work(const wire::FilesRequest& request, wire::FilesReply& reply) {
  using Logs = wire::FilesRequest::Logs;
  Configuration config;
  for (const wire::TextPair& pair : request.settings()) config.Set(pair.key(), pair.value());
  const std::string own_name = Variable("HADOOP_USER_NAME").value_or(AccountName());
  const Logs& logs = request.logs();
  // If this fails, an operator may have made it, and otherwise the upload says so.
  if (request.has_logs() && logs.action() == Logs::GATHER)
    std::ignore = LogArchive::MakeRoot(config, own_name);
  if (request.has_account()) HEDDLE_TRY(Become(request.account()));

  if (request.has_fetch()) {
    const wire::FilesRequest::Fetch& fetch = request.fetch();
    HEDDLE_ASSIGN(const Fetched fetched, Fetch(FromWire(fetch.source()), fetch.folder(),
                                               {config, request.user(), fetch.max_bytes()}));
    reply.set_path(fetched.path);
    reply.set_bytes(fetched.bytes);
    return {};
  }
  const bool reads = logs.action() == Logs::UNPACK;
  HEDDLE_ASSIGN(LogArchive archive, LogArchive::Open(config, reads ? own_name : request.user(),
                                                     request.user(), FromWire(logs.application())));
  if (logs.action() == Logs::REMOVE) return archive.Remove();
  if (reads && logs.folders_size() == 1) return archive.Unpack(logs.folders(0));
  return archive.Gather(FromWire(logs.node()), {logs.folders().begin(), logs.folders().end()});
}

}  // namespace
}  // namespace heddle::nm

int main() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  umask(022);
  std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive converts entries' names to this.
  heddle::wire::FilesRequest request;
  if (isatty(STDIN_FILENO) != 0 || !request.ParseFromFileDescriptor(STDIN_FILENO) ||
      request.work_case() == 0) {
    std::fputs("heddle-files is run by heddle-nm and by heddle\n", stderr);
    return 2;
  }
  heddle::wire::FilesReply reply;
  if (const heddle::Result<> done = heddle::nm::Work(request, reply); !done)
    reply.set_failure(done.error().message);
  return reply.SerializeToFileDescriptor(STDOUT_FILENO) ? 0 : 1;
}
