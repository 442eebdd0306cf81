// An application with a master of its own: it greets from three containers.
//
//     heddle local -- heddle-example

#include <iostream>

#include "client/cluster.h"
#include "client/master.h"
#include "client/shell.h"
#include "common/files.h"

namespace {

using namespace heddle;
using namespace heddle::client;

// Runs in the application's first container.
Result<> RunMaster(EventLoop& loop) {
  HEDDLE_ASSIGN(const MasterAccess access, AccessFromEnvironment());
  HEDDLE_ASSIGN(const std::unique_ptr<Master> master, Master::Register(loop, access));
  const ResourceSpec size{.amounts = {512, 1}};  // MiB and vcores.
  int left = 3;
  master->Ask({.resource = size, .count = left});

  const auto start = [&](const Container& container) {
    master->Start(container.id, {ShellCommand({"echo", "hello from", container.node.host})});
  };
  const auto count = [&](const ContainerExit& exit) {
    if (IsClustersFault(exit.status)) {
      master->Ask({.resource = size});
    } else if (exit.status != 0) {
      master->Finish(1, exit.diagnostics);
    } else if (--left == 0) {
      master->Finish(0, "three greetings are in the logs");
    }
  };
  return master->Run({.on_granted = start, .on_ended = count});
}

// Runs where the user is, and sends this same program to be the master.
Result<> SubmitAndWait(EventLoop& loop) {
  HEDDLE_ASSIGN(const Configuration config,
                Configuration::Load(FindConfigDirectory("").value_or(".")));
  HEDDLE_ASSIGN(const std::unique_ptr<Cluster> cluster, Cluster::Connect(loop, config));
  ApplicationSpec spec{.name = "greetings", .master = {ShellCommand({"./master", "--master"})}};
  HEDDLE_ASSIGN(spec.master.files["master"], LocalFile(fs::read_symlink("/proc/self/exe")));
  HEDDLE_ASSIGN(const ApplicationId id, cluster->Submit(spec));
  HEDDLE_ASSIGN(const ApplicationReport report, cluster->Wait(id, 5min));
  std::cout << ToString(id) << " " << report.final_status << ": " << report.diagnostics << "\n";
  if (report.exit_code != 0) return Invalid("the application did not succeed");
  return {};
}

}  // namespace

int main(int argc, char** /*argv*/) {
  EventLoop loop;
  const Result<> outcome = argc > 1 ? RunMaster(loop) : SubmitAndWait(loop);
  if (!outcome) std::cerr << outcome.error().message << "\n";
  return outcome ? 0 : 1;
}
