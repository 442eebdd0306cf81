import java.nio.file.Path;

/** Usage: Scenarios WORK_FOLDER RM_PID_FILE. Makes every check, leaving a verdict for each. */
record Scenarios(Work work, Cluster cluster) {
  public static void main(String[] args) throws Exception {
    new Scenarios(new Work(Path.of(args[0])), new Cluster()).runAll(Path.of(args[1]));
  }

  private void runAll(Path pidFile) throws Exception {
    ReportChecks reports = new ReportChecks(work, cluster, cluster.client);
    LifecycleChecks lifecycle = new LifecycleChecks(work, cluster, cluster.client);
    run("nodeReports", reports::nodeReports);
    run("resourceTypes", reports::resourceTypes);
    // These two count everything on the cluster, so they go before anything can linger on it.
    run("queueReports", reports::queueReports);
    run("attemptAndContainerReports", reports::attemptAndContainerReports);
    run("unknownIds", reports::unknownIds);
    run("applicationFilters", reports::applicationFilters);
    run("managedMaster", lifecycle::managedMaster);
    run("unmanagedMaster", lifecycle::unmanagedMaster);
    run("priorityUpdate", lifecycle::priorityUpdate);
    run("kill", lifecycle::kill);
    run("oversizedMaster", lifecycle::oversizedMaster);
    run("oversizedAsks", lifecycle::oversizedAsks);
    run("attemptsRunOut", lifecycle::attemptsRunOut);
    run("secondAttemptKeepsContainers", lifecycle::secondAttemptKeepsContainers);
    run("managerRestart", () -> lifecycle.managerRestart(pidFile));
    run("nothingLeaks", reports::nothingLeaks);
  }

  private void run(String name, Expect.Action check) throws Exception {
    work.check(name, check);
    cluster.killAll();
  }
}
