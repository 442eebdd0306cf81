import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;

/** What Hadoop's command-line classes print, and what they change. */
record CliChecks(Work work, Cluster cluster) {
  void applicationListStatusKill() throws Exception {
    ApplicationId id = cluster.submitTo("default", "listed");
    Master.unmanaged(cluster, id);
    Expect.eventually(
        id + " runs", () -> report(id).getYarnApplicationState() == YarnApplicationState.RUNNING);
    Cli.yarn("application", "-list").prints(id + " listed YARN", "default RUNNING UNDEFINED");
    Cli.yarn("application", "-status", id)
        .prints("Application-Name : listed", "State : RUNNING", "Unmanaged Application : true");
    Cli.yarn("application", "-kill", id).prints("Killing application " + id);
    cluster.awaitEnd(id, YarnApplicationState.KILLED, FinalApplicationStatus.KILLED);
    Cli.yarn("application", "-list").omits(id.toString());
    Cli.yarn("application", "-list", "-appStates", "KILLED").prints(id.toString());
  }

  void applicationMove() throws Exception {
    ApplicationId id = cluster.submitTo("default", "moved");
    Master.unmanaged(cluster, id).acquire(Cluster.small());
    Cli.yarn("application", "-movetoqueue", id, "-queue", "other")
        .prints("Successfully completed move.");
    Expect.contains("the queue", "other", report(id).getQueue());
    Cli.yarn("queue", "-status", "other").prints("Current Capacity : 12.5");
    Expect.equal(
        "use of the old queue", 0f, cluster.client.getQueueInfo("default").getCurrentCapacity());
  }

  void applicationPriority() throws Exception {
    ApplicationId id = cluster.submitTo("default", "raised");
    Master.unmanaged(cluster, id);
    Cli.yarn("application", "-appId", id, "-updatePriority", 7).prints("Successfully updated");
    Cli.yarn("application", "-status", id).prints("Application Priority : 7");
  }

  void applicationLifetime() throws Exception {
    ApplicationId id = cluster.submitTo("default", "mortal");
    Master.unmanaged(cluster, id);
    Cli.yarn("application", "-appId", id, "-updateLifetime", 2).prints("Successfully updated");
    cluster.awaitEnd(id, YarnApplicationState.KILLED, FinalApplicationStatus.KILLED);
    Cli.yarn("application", "-status", id).prints("lifetime").omits("ExpiryTime : UNLIMITED");
  }

  void nodeListStatus() throws Exception {
    Container container = master("placed").start(work.held("placed", 0), Cluster.small());
    work.awaitStart("placed");
    Cli list = Cli.yarn("node", "-list").prints("Total Nodes:2");
    for (String host : Cluster.HOSTS) {
      list.prints(cluster.node(host).getNodeId() + " RUNNING");
    }
    Cli.yarn("node", "-status", container.getNodeId())
        .prints("Node-State : RUNNING", "Rack : /default-rack", "Containers : 1")
        .prints("Memory-Used : 1024MB", "Memory-Capacity : 8192MB", "CPU-Capacity : 8 vcores");
  }

  void queueStatusList() throws Exception {
    Cli.yarn("queue", "-status", "other")
        .prints("Queue Name : other", "Queue Path : root.other", "State : RUNNING")
        .prints(" Capacity : 50.0", "Maximum Capacity : 100.0", "Preemption : enabled");
    Cli.yarn("queue", "-list", "all").prints("root.default", "root.other");
    Expect.that("an unknown queue fails", Cli.run("queue", "-status", "absent").status() != 0);
  }

  void groups() throws Exception {
    Cli.yarn("rmadmin", "-getGroups", "ann").prints("ann :", " blue", " red");
  }

  void refreshQueues() throws Exception {
    installQueues("three-queues.xml");
    Cli.yarn("rmadmin", "-refreshQueues");
    Cli.yarn("queue", "-status", "other").prints(" Capacity : 30.0");
    Master.unmanaged(cluster, cluster.submitTo("added", "newcomer")).acquire(Cluster.small());
  }

  void refreshBadQueues() throws Exception {
    float before = cluster.client.getQueueInfo("other").getCapacity();
    installQueues("overfull-queues.xml");
    Cli refusal = Cli.run("rmadmin", "-refreshQueues");
    installQueues("three-queues.xml");
    Expect.that("the refresh fails", refusal.status() != 0);
    refusal.prints("root");
    Expect.equal("the capacity", before, cluster.client.getQueueInfo("other").getCapacity());
  }

  void nodeResource() throws Exception {
    String host = Cluster.HOSTS.get(0);
    Cli.yarn("rmadmin", "-updateNodeResource", cluster.node(host).getNodeId(), 12288, 12);
    Expect.eventually(
        "the node grows",
        () -> cluster.node(host).getCapability().equals(Resource.newInstance(12288, 12)));
    Master master = master("roomy");
    for (int count = 0; count < 2; count++) {
      Container container = master.acquire(Resource.newInstance(5120, 5), host);
      Expect.equal("the host", host, container.getNodeId().getHost());
    }
  }

  void gracefulDecommission() throws Exception {
    String host = Cluster.HOSTS.get(1);
    Master master = master("draining");
    Container container = master.start(work.held("draining", 0), Cluster.small(), host);
    ProcessHandle process = work.awaitStart("draining");
    // YARN drains only the containers that the node has reported.
    Thread.sleep(1000);
    Files.writeString(work.path("excluded-hosts"), host + "\n");
    Cli.yarn("rmadmin", "-refreshNodes", "-g", 600, "-server");
    Expect.eventually(
        "the node drains", () -> cluster.node(host).getNodeState() == NodeState.DECOMMISSIONING);
    Cli.yarn("node", "-list", "-states", "DECOMMISSIONING")
        .prints(container.getNodeId() + " DECOMMISSIONING");
    for (int count = 0; count < 3; count++) {
      Container next = master.acquire(Cluster.small());
      Expect.equal("the host", Cluster.HOSTS.get(0), next.getNodeId().getHost());
    }
    Expect.that("the container runs on", process.isAlive());
    work.end("draining");
    master.awaitExit(container, 0);
    master.finish(FinalApplicationStatus.SUCCEEDED, "");
    Cli.yarn("rmadmin", "-refreshNodes", "-g", 30, "-client")
        .prints("Graceful decommissioning completed");
    Expect.eventually(
        "the node leaves", () -> cluster.node(host).getNodeState() == NodeState.DECOMMISSIONED);
  }

  private Master master(String name) throws Exception {
    return Master.unmanaged(cluster, cluster.submitTo("default", name));
  }

  private ApplicationReport report(ApplicationId id) throws Exception {
    return cluster.client.getApplicationReport(id);
  }

  private void installQueues(String name) throws Exception {
    Path live = work.path("conf/capacity-scheduler.xml");
    Files.writeString(live, Files.readString(work.path(name)));
  }
}
