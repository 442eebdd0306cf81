#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>

#include "client/cli/commands.h"
#include "client/cli/output.h"
#include "client/master/job.h"
#include "common/version.h"

namespace heddle::cli {
namespace {

constexpr int kUsageStatus = 2;

class CommandLine {
 public:
  CommandLine() {
    root_.set_version_flag("--version", std::string(kVersion));
    root_.require_subcommand(1);
    root_.add_option("--conf", common_.conf, kConfHelp)->type_name("DIR");
    root_.footer(
        "Examples:\n"
        "  heddle local --nodes 2 -- heddle run -n 8 -- hostname\n"
        "  heddle local --nodes 2 -- spark-submit --master yarn job.py\n"
        "  heddle app list");
    AddLocal();
    AddRun();
    AddApp();
    AddNode();
    AddQueue();
    AddConfig();
  }

  int Run(int argc, char** argv) {
    // All that follows the first -- is the user's command, whatever it looks like.
    char** separator = std::find(argv, argv + argc, std::string_view("--"));
    try {
      root_.parse(static_cast<int>(separator - argv), argv);
    } catch (const CLI::ParseError& error) {
      if (argc == 1) return root_.exit(CLI::CallForHelp());
      return root_.exit(error) == 0 ? 0 : kUsageStatus;
    }
    for (auto* command : {&local_.command, &run_.command}) {
      if (!command->empty() && separator != argv + argc) command->emplace_back("--");
      command->insert(command->end(), std::min(separator + 1, argv + argc), argv + argc);
    }
    const Status status = chosen_();
    if (!status) PrintNote(status.error().message);
    return status.value_or(1);
  }

 private:
  static constexpr const char* kConfHelp =
      "Configuration folder; by default HEDDLE_CONF_DIR, YARN_CONF_DIR or HADOOP_CONF_DIR";

  CLI::App& Group(const char* name, const char* help, const char* examples) {
    return *root_.add_subcommand(name, help)
                ->require_subcommand(1)
                ->footer(std::string("Examples:\n") + examples);
  }

  CLI::App& Command(CLI::App& parent, const char* name, const char* help,
                    std::function<Status()> action) {
    CLI::App& command = *parent.add_subcommand(name, help);
    command.callback([this, action = std::move(action)] { chosen_ = action; });
    command.add_option("--conf", common_.conf, kConfHelp)->type_name("DIR");
    return command;
  }

  CLI::App& WithJson(CLI::App& command) {
    command.add_flag("--json", common_.json, "Print JSON");
    return command;
  }

  CLI::App& WithId(CLI::App& command) {
    command.add_option("ID", id_, "Such as application_1700000000000_0001")->required();
    return command;
  }

  void AddLocal() {
    CLI::App& local = Command(root_, "local", "Run a cluster on this machine",
                              [this] { return RunLocalCluster(common_, local_); });
    local.get_option("--conf")->description("Folder whose files override the defaults");
    local.add_option("--nodes", local_.nodes, "How many nodes")
        ->check(CLI::Range(1, 250))
        ->capture_default_str();
    local
        .add_option("--node-resources", local_.node_resources,
                    "Each node's size; by default memory=8G,vcores=8")
        ->type_name("SPEC");
    local
        .add_option("--dir", local_.dir,
                    "Folder for state, logs and pid files; by default a temporary one")
        ->type_name("DIR");
    local.add_option("COMMAND", local_.command, "After --: run this, then stop the cluster");
    local.positionals_at_end();
    local.footer(
        "Examples:\n"
        "  heddle local --nodes 2 -- heddle run -n 8 -- hostname\n"
        "  heddle local --nodes 4 --node-resources memory=16G,vcores=8,gpu=2");
  }

  void AddRun() {
    CLI::App& run = Command(root_, "run", "Run a command as one or more tasks",
                            [this] { return RunCommand(common_, run_); });
    run.add_option("-n,--tasks", run_.tasks, "How many tasks")
        ->check(CLI::Range(1, client::kMaxTasks))
        ->capture_default_str();
    run.add_option("--resources", run_.resources,
                   "Each task's size, such as memory=4G,vcores=2,gpu=1")
        ->type_name("SPEC");
    run.add_option("--queue", run_.queue, "The queue to run in")->capture_default_str();
    run.add_option("--priority", run_.priority, "A higher one goes first");
    run.add_option("--label", run_.label, "Run the tasks on nodes with this label");
    run.add_option("--retries", run_.retries, "Reruns of a task that fails")
        ->check(CLI::Range(0, 10000));
    run.add_option("--name", run_.name, "The application's name; by default the command");
    run.add_option("--file", run_.files,
                   "Put this in each task's folder; nodes read it at the same path")
        ->type_name("PATH")
        ->allow_extra_args(false);
    run.add_flag("--detach", run_.detach, "Print the application's id and return");
    run.add_option("COMMAND", run_.command,
                   "After --: the program and its arguments, which no shell reads");
    run.positionals_at_end();
    run.footer(
        "Tasks get HEDDLE_TASK_INDEX and HEDDLE_TASK_COUNT.\n\nExamples:\n"
        "  heddle run -n 4 -- sh -c 'echo task $HEDDLE_TASK_INDEX'\n"
        "  heddle run --resources memory=4G,gpu=1 --file train.py -- python3 train.py");
  }

  void AddApp() {
    CLI::App& app =
        Group("app", "Look at and control applications",
              "  heddle app list --json\n"
              "  id=$(heddle run --detach -- sleep 5); heddle app wait $id; heddle app logs $id");
    WithJson(
        Command(app, "list", "List applications", [this] { return ListApplications(common_); }));
    WithId(WithJson(Command(app, "status", "Show an application",
                            [this] { return ShowApplication(common_, id_); })));
    WithId(Command(app, "wait", "Wait for its end, and exit as `run` would",
                   [this] { return WaitForApplication(common_, id_); }));
    WithId(WithJson(Command(app, "logs", "Print its containers' logs",
                            [this] { return ShowLogs(common_, id_); })));
    WithId(WithJson(Command(app, "explain", "Say why it waits, and what would let it start",
                            [this] { return ExplainApplication(common_, id_); })));
    WithId(Command(app, "move", "Move it to another queue",
                   [this] { return MoveApplication(common_, id_, queue_.queue); }))
        .add_option("QUEUE", queue_.queue)
        ->required();
    WithId(Command(app, "kill", "Kill it", [this] { return KillApplication(common_, id_); }));
  }

  void AddNode() {
    CLI::App& node = Group("node", "Look at and control nodes",
                           "  heddle node drain worker7 --timeout 600\n"
                           "  heddle node label worker7 gpu model=a100");
    WithJson(Command(node, "list", "List nodes", [this] { return ListNodes(common_); }));
    const auto named = [this](CLI::App& command) -> CLI::App& {
      command.add_option("NODE", node_.node, "A host, or host:port")->required();
      return command;
    };
    named(WithJson(
        Command(node, "status", "Show a node", [this] { return ShowNode(common_, node_); })));
    named(Command(node, "drain", "Place nothing new on it",
                  [this] { return DrainNode(common_, node_, true); }))
        .add_option("--timeout", node_.timeout_seconds,
                    "Seconds after which what still runs there is stopped")
        ->check(CLI::Range(0, INT32_MAX));
    named(Command(node, "resume", "Use it again",
                  [this] { return DrainNode(common_, node_, false); }));
    CLI::App& label = named(Command(node, "label", "Set its label or attributes",
                                    [this] { return LabelNode(common_, node_); }));
    label.add_option("WORD", node_.words,
                     "Its label, or an attribute as NAME=VALUE; NAME= removes one");
    label.add_flag("--remove", node_.remove, "Take its label away");
    label.add_flag_callback(
        "--shared", [this] { node_.exclusive = false; },
        "Let asks without the label borrow its idle nodes");
    label.add_flag_callback(
        "--exclusive", [this] { node_.exclusive = true; },
        "Do not, which is the default for a new label");
  }

  void AddQueue() {
    using enum QueueChange::Kind;
    CLI::App& queue = Group("queue", "Look at and change queues",
                            "  heddle queue create research --weight 2 --cap 80% --order fair\n"
                            "  heddle queue create --file volcano-queue.yaml\n"
                            "  heddle queue reload --dry-run");
    WithJson(Command(queue, "list", "List queues with their shares",
                     [this] { return ListQueues(common_); }));
    const auto change = [&](const char* name, const char* help,
                            std::optional<QueueChange::Kind> kind,
                            const char* state = nullptr) -> CLI::App& {
      CLI::App& command = WithJson(Command(queue, name, help, [this, kind, state] {
        if (state != nullptr) queue_.settings["state"] = state;
        return ChangeQueues(common_, queue_, kind);
      }));
      if (kind)
        command.add_option("QUEUE", queue_.queue, "Such as etl, or root.teams.etl")
            ->required(kind != kCreate);
      command.add_flag("--dry-run", queue_.dry_run,
                       "Show the changed shares and what would be preempted, and change nothing");
      return command;
    };
    CLI::App& create = change("create", "Add a queue", kCreate);
    create
        .add_option("--file", queue_.file,
                    "Volcano's Queue YAML, whose queues are created or updated")
        ->type_name("PATH");
    for (CLI::App* command :
         {&create,
          &change("update", "Change a queue; an empty value gives a setting back to the file",
                  kUpdate)}) {
      for (const QueueSettingHelp& setting : ListQueueSettings()) {
        command->add_option_function<std::string>(
            std::string("--") + setting.name,
            [this, setting](const std::string& value) { queue_.settings[setting.name] = value; },
            setting.help);
      }
    }
    change("close", "Take no more applications; those in it finish", kUpdate, "closed");
    change("open", "Take applications again", kUpdate, "open");
    change("delete", "Remove a queue that has no applications", kDelete);
    change("reload", "Read the queue file again", std::nullopt);
  }

  void AddConfig() {
    CLI::App& config =
        Group("config", "Check configuration files", "  heddle config check /etc/hadoop/conf");
    WithJson(Command(config, "check", "Name the file and line of each error", [this] {
      return CheckConfig(common_, paths_);
    })).add_option("PATH", paths_, "Folders or files");
    WithJson(Command(config, "keys", "List the keys that Heddle honours",
                     [this] { return ListKeys(common_); }));
  }

  CLI::App root_{"Heddle, a cluster resource manager that speaks YARN's protocols.", "heddle"};
  std::function<Status()> chosen_;
  CommonOptions common_;
  LocalOptions local_;
  RunOptions run_;
  QueueOptions queue_;
  NodeOptions node_;
  std::string id_;
  std::vector<std::string> paths_;
};

}  // namespace
}  // namespace heddle::cli

int main(int argc, char** argv) { return heddle::cli::CommandLine().Run(argc, argv); }
