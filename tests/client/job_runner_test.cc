#include "client/master/job_runner.h"

#include <sstream>

#include "tests/support/job_files.h"

namespace heddle::client {
namespace {

// A cluster with endless room, which answers at once.
class Playground final : public Master {
 public:
  explicit Playground(std::string_view text) : job_(JobOf(text)) { RestartMaster(); }

  void RestartMaster() {
    inherited_.clear();
    for (const auto& [name, id] : running) inherited_.push_back({id, {"n", 1}, {}});
    runner_ = Must(JobRunner::Create(job_, "e", *this, log_));
    Deliver();
  }

  void End(const std::string& task, int32_t status) {
    const ContainerId id = running.at(task);
    running.erase(task);
    runner_->Ended({id, status, "the cause"});
    Deliver();
  }

  JobRunner& runner() { return *runner_; }

  std::map<std::string, ContainerId> running;  // By ROLE-INDEX.
  std::map<std::string, int> starts;
  std::optional<int> exit_code;
  std::string verdict;

 private:
  void Deliver() {
    for (runner_->Settle(); !due_.empty(); runner_->Settle()) {
      for (const auto& step : std::exchange(due_, {})) step();
    }
  }

  const ResourceTypes& types() const override { return types_; }
  const Profiles& profiles() const override { return profiles_; }
  const std::vector<Container>& inherited() const override { return inherited_; }
  const std::vector<Container>& admitted() const override { return admitted_; }
  const Notes& notes() const override { return notes_; }
  void Save(Notes notes, std::function<void()> on_saved) override {
    notes.merge(notes_);
    notes_ = std::move(notes);
    due_.push_back(std::move(on_saved));
  }
  void Reclaim(const ContainerId& /*id*/) override {}
  void SetSettled(const std::map<std::string, int32_t>& /*settled*/) override {}
  void FindPort(const ContainerId& /*id*/,
                std::function<void(const Result<int32_t>&)> done) override {
    due_.emplace_back([done = std::move(done)] { done(7000); });
  }
  RequestId Ask(const Request& request) override {
    ++last_request_;
    for (int32_t count = 0; count < request.count; ++count) {
      ++last_container_.number;
      due_.emplace_back([this, granted = Container{last_container_, {"n", 1}, {}, last_request_}] {
        runner_->Granted(granted);
      });
    }
    return last_request_;
  }
  void Cancel(RequestId /*request*/) override {}
  void Start(const ContainerId& id, const LaunchSpec& spec) override {
    const std::string name =
        spec.environment.at("HEDDLE_ROLE") + "-" + spec.environment.at("HEDDLE_TASK_INDEX");
    EXPECT_TRUE(running.emplace(name, id).second) << name << " runs twice at once";
    ++starts[name];
  }
  void Stop(const ContainerId& id) override { Release(id); }
  void Release(const ContainerId& id) override {
    std::erase_if(running, [&](const auto& entry) { return entry.second == id; });
  }
  void SetProgress(float /*progress*/) override {}
  void Finish(int code, const std::string& diagnostics) override {
    exit_code = code;
    verdict = diagnostics;
  }
  Result<> Run(Callbacks /*callbacks*/) override { return {}; }

  jobs::Job job_;
  ResourceTypes types_;
  Profiles profiles_;
  std::vector<Container> inherited_;
  std::vector<Container> admitted_;
  Notes notes_;
  std::ostringstream log_;
  std::vector<std::function<void()>> due_;
  RequestId last_request_ = 0;
  ContainerId last_container_;
  std::unique_ptr<JobRunner> runner_;
};

using Starts = std::map<std::string, int>;

constexpr std::string_view kTwoWorkers = "Worker: {replicas: 2, resources: cpu=1}";

TEST(JobRunner, TensorFlowSucceedsWithItsFirstWorker) {
  Playground job(
      Experiment("TensorFlow", fmt::format("Ps: {{resources: cpu=1}}, {}", kTwoWorkers)));
  job.End("worker-0", 0);
  ASSERT_TRUE(job.runner().lingers());
  job.runner().Finish();
  EXPECT_EQ(job.exit_code, 0);
  EXPECT_THAT(job.running, IsEmpty());
}

TEST(JobRunner, PyTorchAndXgboostSucceedOnlyWithTheirMaster) {
  for (const char* framework : {"PyTorch", "XGBoost"}) {
    Playground job(
        Experiment(framework, fmt::format("Master: {{resources: cpu=1}}, {}", kTwoWorkers)));
    job.End("worker-0", 0);
    job.End("worker-1", 0);
    EXPECT_EQ(job.exit_code, std::nullopt);
    job.End("master-0", 0);
    EXPECT_EQ(job.exit_code, 0);
  }
}

TEST(JobRunner, TrainingStartsAgainTogetherUntilItsBackoffLimit) {
  Playground job(Experiment("PyTorch", kTwoWorkers));
  for (int run = 0; run < 4; ++run) job.End("worker-1", 5);
  EXPECT_EQ(job.starts, (Starts{{"worker-0", 4}, {"worker-1", 4}}));
  EXPECT_EQ(job.exit_code, 5);
  EXPECT_THAT(job.verdict,
              AllOf(HasSubstr("task worker-1 exited with code 5"), HasSubstr("after 4 tries")));
}

TEST(JobRunner, TheExitCodePolicyRetriesOnlySignals) {
  Playground job(Experiment("XGBoost", "Master: {resources: cpu=1, restartPolicy: ExitCode}"));
  job.End("master-0", 137);
  EXPECT_EQ(job.starts.at("master-0"), 2);
  job.End("master-0", 1);
  EXPECT_EQ(job.exit_code, 1);
}

TEST(JobRunner, RestartJobGivesMaxRetryRuns) {
  Playground job(VolcanoJob({VolcanoTask("name: a, replicas: 2")},
                            "maxRetry: 3, policies: [{event: PodFailed, action: RestartJob}]"));
  for (int run = 0; run < 3; ++run) job.End("a-0", 1);
  EXPECT_EQ(job.starts, (Starts{{"a-0", 3}, {"a-1", 3}}));
  EXPECT_THAT(job.verdict, HasSubstr("It failed in 3 run(s); in the last, task a-0 exited"));
}

TEST(JobRunner, ARolesPolicyGoesBeforeTheJobs) {
  const std::string text =
      VolcanoJob({VolcanoTask("name: a, policies: [{exitCode: 3, action: RestartPod}, "
                              "{event: TaskCompleted, action: CompleteJob}]"),
                  VolcanoTask("name: b")},
                 "policies: [{event: '*', action: AbortJob}]");
  Playground job(text);
  job.End("a-0", 3);
  job.End("a-0", 0);
  EXPECT_EQ(job.starts, (Starts{{"a-0", 2}, {"b-0", 1}}));
  EXPECT_EQ(job.exit_code, 0);

  Playground evicted(text);
  evicted.End("b-0", kExitPreempted);
  EXPECT_THAT(evicted.verdict, HasSubstr("Aborted by its policy: task b-0 failed: the cause"));
}

TEST(JobRunner, ARoleWaitsForThoseThatItDependsOn) {
  Playground job(VolcanoJob({VolcanoTask("name: late, dependsOn: {name: [early]}"),
                             VolcanoTask("name: early, replicas: 2")}));
  EXPECT_GT(job.running.at("late-0"), job.running.at("early-1"));
}

TEST(JobRunner, MinimumsOfSuccessesDecide) {
  for (const int failures : {1, 2}) {
    Playground job(VolcanoJob({VolcanoTask("name: a, replicas: 3")}, "minAvailable: 2"));
    for (int task = 0; task < 3; ++task)
      job.End(fmt::format("a-{}", task), task < failures ? 9 : 0);
    EXPECT_EQ(job.exit_code, failures == 1 ? 0 : 9);
  }
  Playground job(VolcanoJob({VolcanoTask("name: a, replicas: 3")}, "minSuccess: 1"));
  job.End("a-2", 0);
  EXPECT_EQ(job.exit_code, 0);
}

TEST(JobRunner, ASuccessorRerunsNothingAndKeepsCountingFailures) {
  Playground job(
      VolcanoJob({VolcanoTask("name: a, replicas: 3, maxRetry: 1", "restartPolicy: OnFailure")}));
  job.End("a-0", 0);
  job.End("a-1", 1);
  job.RestartMaster();
  job.End("a-1", 1);
  job.End("a-2", 0);
  EXPECT_EQ(job.starts, (Starts{{"a-0", 1}, {"a-1", 2}, {"a-2", 1}}));
  EXPECT_THAT(job.verdict, HasSubstr("1 of 3 tasks failed; task a-1"));
}

}  // namespace
}  // namespace heddle::client
