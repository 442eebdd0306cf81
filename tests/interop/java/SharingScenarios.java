import java.nio.file.Path;
import org.apache.hadoop.yarn.api.records.NodeState;

/** Usage: SharingScenarios WORK_FOLDER. Makes every check, leaving a verdict for each. */
record SharingScenarios(Work work, Cluster cluster) {
  public static void main(String[] args) throws Exception {
    new SharingScenarios(new Work(Path.of(args[0])), new Cluster()).runAll();
  }

  private void runAll() throws Exception {
    CliChecks cli = new CliChecks(work, cluster);
    PlacementChecks placement = new PlacementChecks(work, cluster);
    run("applicationListStatusKill", cli::applicationListStatusKill);
    run("applicationMove", cli::applicationMove);
    run("applicationPriority", cli::applicationPriority);
    run("applicationLifetime", cli::applicationLifetime);
    run("nodeListStatus", cli::nodeListStatus);
    run("queueStatusList", cli::queueStatusList);
    run("groups", cli::groups);
    run("antiAffinity", placement::antiAffinity);
    run("affinity", placement::affinity);
    run("resize", placement::resize);
    run("resizeWithWrongVersion", placement::resizeWithWrongVersion);
    run("preemption", placement::preemption);
    // The rest change the cluster, so a failure among them cannot spoil the checks above.
    run("nodeAttributes", placement::nodeAttributes);
    run("refreshQueues", cli::refreshQueues);
    run("refreshBadQueues", cli::refreshBadQueues);
    run("nodeLabels", placement::nodeLabels);
    run("nodeResource", cli::nodeResource);
    run("gracefulDecommission", cli::gracefulDecommission);
  }

  private void run(String name, Expect.Action check) throws Exception {
    work.check(name, check);
    cluster.killAll();
    Expect.eventually(
        "the nodes are empty after " + name,
        () ->
            cluster.client.getNodeReports(NodeState.RUNNING).stream()
                .allMatch(node -> node.getNumContainers() == 0));
  }
}
