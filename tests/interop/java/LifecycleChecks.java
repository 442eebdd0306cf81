import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptReport;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;

/** The ways in which an application starts, changes and ends. */
record LifecycleChecks(Work work, Cluster cluster, YarnClient client) {
  void managedMaster() throws Exception {
    ApplicationSubmissionContext submission =
        cluster.managed("containers", work.java(ContainerChecks.class));
    submission.setApplicationType("interop");
    submission.setApplicationTags(Set.of("one", "two"));
    long before = System.currentTimeMillis();

    ApplicationReport report = cluster.awaitSuccess(client.submitApplication(submission));

    Expect.equal("name", "containers", report.getName());
    Expect.equal("type", "interop", report.getApplicationType());
    Expect.equal("tags", Set.of("one", "two"), report.getApplicationTags());
    Expect.equal("user", UserGroupInformation.getCurrentUser().getUserName(), report.getUser());
    // YARN's versions differ on whether this is the name or the path.
    Expect.equal("queue", "default", report.getQueue().replace("root.", ""));
    Expect.equal("diagnostics", ContainerChecks.FAREWELL, report.getDiagnostics());
    Expect.equal("progress", 1f, report.getProgress());
    Expect.that("it started after the submission", report.getStartTime() >= before);
    Expect.that("it finished after it started", report.getFinishTime() > report.getStartTime());
  }

  void unmanagedMaster() throws Exception {
    ApplicationId id = client.submitApplication(cluster.unmanaged("unmanaged"));
    Master master = Master.unmanaged(cluster, id);
    master.awaitExit(master.start(work.shell("exit 3"), Cluster.small()), 3);
    master.start(work.held("abandoned", 0), Cluster.small());
    ProcessHandle abandoned = work.awaitStart("abandoned");
    Expect.equal("node count", 2, master.heartbeat().getNumClusterNodes());

    ApplicationReport report = client.getApplicationReport(id);
    Expect.that("it is unmanaged", report.isUnmanagedApp());
    Expect.equal("state", YarnApplicationState.RUNNING, report.getYarnApplicationState());
    Expect.equal("status", FinalApplicationStatus.UNDEFINED, report.getFinalApplicationStatus());
    Expect.equal("progress", 0.5f, report.getProgress());
    Expect.equal("host", Master.HOST, report.getHost());
    Expect.equal("port", Master.PORT, report.getRpcPort());

    master.finish(FinalApplicationStatus.FAILED, "gave up");
    report = cluster.awaitEnd(id, YarnApplicationState.FINISHED, FinalApplicationStatus.FAILED);
    Expect.equal("diagnostics", "gave up", report.getDiagnostics());
    Expect.eventually("the container left behind is killed", () -> !abandoned.isAlive());
  }

  void priorityUpdate() throws Exception {
    ApplicationSubmissionContext submission = cluster.unmanaged("urgent");
    submission.setPriority(Priority.newInstance(2));
    ApplicationId id = client.submitApplication(submission);
    Master master = Master.unmanaged(cluster, id);
    Expect.equal("at first", 2, client.getApplicationReport(id).getPriority().getPriority());

    Priority raised = Priority.newInstance(7);
    Expect.equal("in the reply", raised, client.updateApplicationPriority(id, raised));
    Expect.equal("in the report", raised, client.getApplicationReport(id).getPriority());
    Expect.equal("for the master", raised, master.heartbeat().getApplicationPriority());
    Expect.equal(
        "capped at the cluster's maximum",
        Priority.newInstance(10),
        client.updateApplicationPriority(id, Priority.newInstance(99)));
  }

  void kill() throws Exception {
    ApplicationId id = client.submitApplication(cluster.managed("doomed", work.held("doomed", 0)));
    ProcessHandle master = work.awaitStart("doomed");

    client.killApplication(id, "no longer wanted");

    ApplicationReport report =
        cluster.awaitEnd(id, YarnApplicationState.KILLED, FinalApplicationStatus.KILLED);
    Expect.contains("diagnostics", "no longer wanted", report.getDiagnostics());
    Expect.eventually("the master's process is gone", () -> !master.isAlive());
    client.killApplication(id, "a second time");
    Expect.equal(
        "diagnostics after a second kill",
        report.getDiagnostics(),
        client.getApplicationReport(id).getDiagnostics());
  }

  void oversizedMaster() throws Exception {
    ApplicationSubmissionContext submission = cluster.managed("huge", work.shell("true"));
    submission.setResource(Resource.newInstance(8193, 1));
    Exception refusal =
        Expect.thrown(
            InvalidResourceRequestException.class, () -> client.submitApplication(submission));
    Expect.contains("the refusal", "8192", refusal.getMessage());
  }

  void oversizedAsks() throws Exception {
    expectRefusal(Resource.newInstance(8193, 1), "8192");
    expectRefusal(Cluster.small(Map.of(Cluster.GPU, 3L)), Cluster.GPU);
    expectRefusal(Cluster.small(Map.of(Cluster.LICENCE, 5L)), Cluster.LICENCE);
  }

  private void expectRefusal(Resource size, String named) throws Exception {
    // A master each, because AMRMClient sends a refused ask again with every later call.
    Master master = Master.unmanaged(cluster, client.submitApplication(cluster.unmanaged("big")));
    master.ask(size);
    Exception refusal = Expect.thrown(InvalidResourceRequestException.class, master::heartbeat);
    Expect.contains("the refusal", named, refusal.getMessage());
  }

  void attemptsRunOut() throws Exception {
    ApplicationSubmissionContext submission = cluster.managed("broken", work.held("broken", 113));
    submission.setMaxAppAttempts(2);
    ApplicationId id = client.submitApplication(submission);
    // Only now, because YarnClient throws if its first look finds the application failed.
    work.end("broken");

    ApplicationReport report =
        cluster.awaitEnd(id, YarnApplicationState.FAILED, FinalApplicationStatus.FAILED);

    Expect.contains("diagnostics", "113", report.getDiagnostics());
    expectAttempts(id, YarnApplicationAttemptState.FAILED, YarnApplicationAttemptState.FAILED);
  }

  void secondAttemptKeepsContainers() throws Exception {
    ApplicationSubmissionContext submission =
        cluster.managed("retried", work.java(RetryMaster.class));
    submission.setMaxAppAttempts(2);
    submission.setKeepContainersAcrossApplicationAttempts(true);
    ApplicationId id = client.submitApplication(submission);

    ApplicationReport report = cluster.awaitSuccess(id);

    Expect.equal("last attempt", 2, report.getCurrentApplicationAttemptId().getAttemptId());
    expectAttempts(id, YarnApplicationAttemptState.FAILED, YarnApplicationAttemptState.FINISHED);
    Expect.equal("starts of the kept container", 1, work.starts("kept").size());
  }

  void managerRestart(Path pidFile) throws Exception {
    ApplicationId id =
        client.submitApplication(cluster.managed("patient", work.java(RestartMaster.class)));
    work.await(RestartMaster.READY);

    ProcessHandle manager =
        ProcessHandle.of(Long.parseLong(Files.readString(pidFile).strip())).orElseThrow();
    Expect.that("the manager can be killed", manager.destroyForcibly());
    Expect.eventually("the manager is dead", () -> !manager.isAlive());
    work.signal(RestartMaster.KILLED);

    cluster.awaitSuccess(id);
    expectAttempts(id, YarnApplicationAttemptState.FINISHED);
    Expect.equal("starts of the surviving container", 1, work.starts("survivor").size());
  }

  private void expectAttempts(ApplicationId id, YarnApplicationAttemptState... states)
      throws Exception {
    // An application is reported finished while its master's container is still exiting.
    Expect.eventually(
        "no attempt is finishing",
        () -> !attemptStates(id).contains(YarnApplicationAttemptState.FINISHING));
    Expect.equal("attempts", List.of(states), attemptStates(id));
  }

  private List<YarnApplicationAttemptState> attemptStates(ApplicationId id) throws Exception {
    return client.getApplicationAttempts(id).stream()
        .sorted(Comparator.comparing(ApplicationAttemptReport::getApplicationAttemptId))
        .map(ApplicationAttemptReport::getYarnApplicationAttemptState)
        .toList();
  }
}
