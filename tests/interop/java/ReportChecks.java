import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptId;
import org.apache.hadoop.yarn.api.records.ApplicationAttemptReport;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerReport;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.NodeState;
import org.apache.hadoop.yarn.api.records.QueueACL;
import org.apache.hadoop.yarn.api.records.QueueInfo;
import org.apache.hadoop.yarn.api.records.QueueState;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceTypeInfo;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.api.records.YarnClusterMetrics;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.exceptions.ApplicationAttemptNotFoundException;
import org.apache.hadoop.yarn.exceptions.ApplicationNotFoundException;
import org.apache.hadoop.yarn.exceptions.ContainerNotFoundException;

/** What YarnClient can list and look up. */
record ReportChecks(Work work, Cluster cluster, YarnClient client) {
  void nodeReports() throws Exception {
    List<NodeReport> nodes = client.getNodeReports(NodeState.RUNNING);
    Expect.equal(
        "hosts",
        Cluster.HOSTS,
        nodes.stream().map(node -> node.getNodeId().getHost()).sorted().toList());
    Resource capacity = Resource.newInstance(8192, 8, Map.of(Cluster.GPU, 2L, Cluster.LICENCE, 4L));
    for (NodeReport node : nodes) {
      Expect.equal("capacity", capacity, node.getCapability());
      Expect.equal("rack", "/default-rack", node.getRackName());
      Expect.equal("state", NodeState.RUNNING, node.getNodeState());
    }
    Expect.equal("nodes in any state", 2, client.getNodeReports().size());
    Expect.equal("lost nodes", List.of(), client.getNodeReports(NodeState.LOST));

    YarnClusterMetrics metrics = client.getYarnClusterMetrics();
    Expect.equal("node count", 2, metrics.getNumNodeManagers());
    Expect.equal("active count", 2, metrics.getNumActiveNodeManagers());
    Expect.equal("lost count", 0, metrics.getNumLostNodeManagers());
  }

  void queueReports() throws Exception {
    ApplicationId id = client.submitApplication(cluster.unmanaged("queued"));
    Master.unmanaged(cluster, id);

    QueueInfo queue = client.getQueueInfo("default");
    Expect.equal("path", "root.default", queue.getQueuePath());
    Expect.equal("state", QueueState.RUNNING, queue.getQueueState());
    Expect.equal("capacity", 1f, queue.getCapacity());
    Expect.equal("maximum capacity", 1f, queue.getMaximumCapacity());
    Expect.equal("applications", Set.of(id), ids(queue.getApplications()));
    Expect.equal(
        "all queues",
        List.of("root.default"),
        client.getAllQueues().stream().map(QueueInfo::getQueuePath).toList());
    Expect.that(
        "the user may submit",
        client.getQueueAclsInfo().stream()
            .anyMatch(rights -> rights.getUserAcls().contains(QueueACL.SUBMIT_APPLICATIONS)));
  }

  void resourceTypes() throws Exception {
    Expect.equal(
        "types and their units",
        Map.of("memory-mb", "Mi", "vcores", "", Cluster.GPU, "", Cluster.LICENCE, ""),
        client.getResourceTypeInfo().stream()
            .collect(toMap(ResourceTypeInfo::getName, ResourceTypeInfo::getDefaultUnit)));
    Expect.equal(
        "largest container",
        Resource.newInstance(8192, 8, Map.of(Cluster.GPU, 2L, Cluster.LICENCE, 4L)),
        client.createApplication().getNewApplicationResponse().getMaximumResourceCapability());
  }

  void unknownIds() throws Exception {
    ApplicationId unknown = ApplicationId.newInstance(1, 1);
    Expect.thrown(ApplicationNotFoundException.class, () -> client.getApplicationReport(unknown));
    Expect.thrown(ApplicationNotFoundException.class, () -> client.getApplicationAttempts(unknown));
    Expect.thrown(ApplicationNotFoundException.class, () -> client.killApplication(unknown));

    ApplicationId known = client.submitApplication(cluster.unmanaged("known"));
    Master.unmanaged(cluster, known);
    Expect.thrown(
        ApplicationAttemptNotFoundException.class,
        () -> client.getApplicationAttemptReport(ApplicationAttemptId.newInstance(known, 9)));
    ContainerId absent = ContainerId.newContainerId(ApplicationAttemptId.newInstance(known, 1), 9);
    Expect.thrown(ContainerNotFoundException.class, () -> client.getContainerReport(absent));
  }

  void attemptAndContainerReports() throws Exception {
    ApplicationId id = client.submitApplication(cluster.unmanaged("reported"));
    Master master = Master.unmanaged(cluster, id);
    Resource size = Resource.newInstance(2048, 2, Map.of(Cluster.GPU, 1L));
    Container container = master.start(work.held("reported", 0), size);
    work.awaitStart("reported");

    ApplicationAttemptId attemptId = ApplicationAttemptId.newInstance(id, 1);
    ApplicationAttemptReport attempt = client.getApplicationAttemptReport(attemptId);
    Expect.equal(
        "state", YarnApplicationAttemptState.RUNNING, attempt.getYarnApplicationAttemptState());
    Expect.equal("host", Master.HOST, attempt.getHost());
    Expect.equal("port", Master.PORT, attempt.getRpcPort());

    Expect.equal(
        "containers",
        List.of(container.getId()),
        client.getContainers(attemptId).stream().map(ContainerReport::getContainerId).toList());
    ContainerReport report = client.getContainerReport(container.getId());
    Expect.equal("state", ContainerState.RUNNING, report.getContainerState());
    Expect.equal("node", container.getNodeId(), report.getAssignedNode());
    Expect.equal("size", size, report.getAllocatedResource());
    Expect.equal("priority", Master.PRIORITY, report.getPriority());
    Expect.contains("log URL", container.getNodeHttpAddress(), report.getLogUrl());

    var usage = client.getApplicationReport(id).getApplicationResourceUsageReport();
    Expect.equal("containers in use", 1, usage.getNumUsedContainers());
    Expect.equal("used by the application", size, usage.getUsedResources());
    Expect.equal("use on the nodes", List.of(size), nodeUse());
  }

  void applicationFilters() throws Exception {
    ApplicationId red = submitAs("paint", "red");
    ApplicationId blue = submitAs("paint", "blue");
    ApplicationId ink = submitAs("ink", "red");
    client.killApplication(blue);
    Set<String> paint = Set.of("paint");
    Set<String> me = Set.of(UserGroupInformation.getCurrentUser().getShortUserName());
    EnumSet<YarnApplicationState> any = EnumSet.allOf(YarnApplicationState.class);
    EnumSet<YarnApplicationState> killed = EnumSet.of(YarnApplicationState.KILLED);

    Expect.that(
        "all are listed", ids(client.getApplications()).containsAll(Set.of(red, blue, ink)));
    Expect.equal("by type", Set.of(red, blue), ids(client.getApplications(paint)));
    Expect.equal("by type and state", Set.of(blue), ids(client.getApplications(paint, killed)));
    Expect.equal("by tag", Set.of(red, ink), ids(client.getApplications(null, any, Set.of("red"))));
    Expect.equal("by user", Set.of(red, blue), ids(client.getApplications(null, me, paint, any)));
    Expect.equal(
        "by another user", Set.of(), ids(client.getApplications(null, Set.of("x"), paint, any)));
    Set<String> queue = Set.of(client.getApplicationReport(red).getQueue());
    Expect.equal(
        "by queue", Set.of(ink), ids(client.getApplications(queue, null, Set.of("ink"), any)));
    Expect.equal(
        "by another queue", Set.of(), ids(client.getApplications(Set.of("x"), null, paint, any)));
  }

  void nothingLeaks() throws Exception {
    Expect.eventually(
        "both nodes are running", () -> client.getNodeReports(NodeState.RUNNING).size() == 2);
    Expect.eventually("no node has anything in use", () -> nodeUse().isEmpty());
  }

  /** What is in use on each node that is not idle. */
  private List<Resource> nodeUse() throws Exception {
    Resource nothing = Resource.newInstance(0, 0);
    return client.getNodeReports(NodeState.RUNNING).stream()
        .filter(node -> node.getNumContainers() != 0 || !nothing.equals(node.getUsed()))
        .map(NodeReport::getUsed)
        .toList();
  }

  private ApplicationId submitAs(String type, String tag) throws Exception {
    ApplicationSubmissionContext submission = cluster.unmanaged(tag + " " + type);
    submission.setApplicationType(type);
    submission.setApplicationTags(Set.of(tag));
    return client.submitApplication(submission);
  }

  private static Set<ApplicationId> ids(List<ApplicationReport> reports) {
    return reports.stream().map(ApplicationReport::getApplicationId).collect(toSet());
  }
}
