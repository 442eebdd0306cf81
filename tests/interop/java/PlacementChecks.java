import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.NodeAttributeOpCode;
import org.apache.hadoop.yarn.api.records.PreemptionMessage;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.api.records.UpdateContainerError;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.api.records.UpdatedContainer;
import org.apache.hadoop.yarn.api.resource.PlacementConstraint.AbstractConstraint;
import org.apache.hadoop.yarn.api.resource.PlacementConstraints;
import org.apache.hadoop.yarn.api.resource.PlacementConstraints.PlacementTargets;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;

/** Labels, constraints, resizing and preemption, as a master sees them. */
record PlacementChecks(Work work, Cluster cluster) {
  private static final long SETTLE_MS = 1000;

  void antiAffinity() throws Exception {
    Master master = master("default", "apart");
    var apart =
        PlacementConstraints.targetNotIn(
            PlacementConstraints.NODE, PlacementTargets.allocationTag("server"));
    List<String> hosts = place(master, 1, "server", 3, apart, 2);
    Expect.equal("the hosts", Set.copyOf(Cluster.HOSTS), Set.copyOf(hosts));
    Thread.sleep(SETTLE_MS);
    Expect.equal(
        "grants with no node left", List.of(), master.manager.allocate(0).getAllocatedContainers());
  }

  void affinity() throws Exception {
    Master master = master("default", "together");
    var alone =
        PlacementConstraints.targetNotIn(
            PlacementConstraints.NODE, PlacementTargets.allocationTag("store"));
    String host = place(master, 1, "store", 1, alone, 1).get(0);
    var beside =
        PlacementConstraints.targetIn(
            PlacementConstraints.NODE, PlacementTargets.allocationTag("store"));
    Expect.equal("the hosts", Set.of(host), Set.copyOf(place(master, 2, "reader", 4, beside, 4)));
  }

  void nodeAttributes() throws Exception {
    String slow = Cluster.HOSTS.get(0);
    String fast = Cluster.HOSTS.get(1);
    Cli.yarn("nodeattributes", "-add", "%s:disk=hdd %s:disk=ssd".formatted(slow, fast));
    Cli.yarn("nodeattributes", "-list").prints("rm.yarn.io/disk STRING");
    Cli.yarn("node", "-status", cluster.node(fast).getNodeId())
        .prints("rm.yarn.io/disk(STRING)=ssd");
    var onSsd =
        PlacementConstraints.targetNodeAttribute(
            PlacementConstraints.NODE,
            NodeAttributeOpCode.EQ,
            PlacementTargets.nodeAttribute("disk", "ssd"));
    List<String> hosts = place(master("default", "picky"), 1, "index", 4, onSsd, 4);
    Expect.equal("the hosts", Set.of(fast), Set.copyOf(hosts));
  }

  void nodeLabels() throws Exception {
    String plain = Cluster.HOSTS.get(0);
    String fast = Cluster.HOSTS.get(1);
    Cli.yarn("rmadmin", "-addToClusterNodeLabels", "fast(exclusive=true),spare(exclusive=false)");
    Expect.equal("the labels", Set.of("fast true", "spare false"), labels());
    Cli.yarn("rmadmin", "-replaceLabelsOnNode", fast + "=fast");
    Cli.yarn("node", "-status", cluster.node(fast).getNodeId()).prints("Node-Labels : fast");
    // YARN reads a queue's share of a label only if the label exists at the time.
    Cli.yarn("rmadmin", "-refreshQueues");

    Master master = master("default", "labelled");
    for (int count = 0; count < 2; count++) {
      var ask =
          ContainerRequest.newBuilder().capability(Cluster.small()).nodeLabelsExpression("fast");
      Container labelled = master.awaitGrant(master.ask(ask));
      Expect.equal("the labelled host", fast, labelled.getNodeId().getHost());
      Expect.equal("the other host", plain, master.acquire(Cluster.small()).getNodeId().getHost());
    }
    cluster.killAll();

    Cli.yarn("rmadmin", "-replaceLabelsOnNode", fast + "=");
    Expect.equal("the node's labels", Set.of(), cluster.node(fast).getNodeLabels());
    Cli.yarn("rmadmin", "-removeFromClusterNodeLabels", "spare");
    Expect.equal("the labels", Set.of("fast true"), labels());
    Cli unknown = Cli.run("rmadmin", "-replaceLabelsOnNode", fast + "=spare");
    Expect.that("a removed label is refused", unknown.status() != 0);
  }

  void resize() throws Exception {
    Master master = master("default", "elastic");
    Container container = master.start(work.held("elastic", 0), Cluster.small());
    work.awaitStart("elastic");
    // YARN resizes only a container that the node has reported.
    Thread.sleep(SETTLE_MS);
    container = resize(master, container, ContainerUpdateType.INCREASE_RESOURCE, 3);
    container = resize(master, container, ContainerUpdateType.DECREASE_RESOURCE, 2);
    work.end("elastic");
    master.awaitExit(container, 0);
    Expect.equal("the container's starts", 1, work.starts("elastic").size());
  }

  void resizeWithWrongVersion() throws Exception {
    Master master = master("default", "stale");
    Container container = master.start(work.held("stale", 0), Cluster.small());
    work.awaitStart("stale");
    // AMRMClient sends the container's version, whatever the request says.
    container.setVersion(5);
    master.manager.requestContainerUpdate(
        container,
        UpdateContainerRequest.newInstance(
            5, container.getId(), ContainerUpdateType.INCREASE_RESOURCE, slots(2), null));
    UpdateContainerError error = await(master, 1, AllocateResponse::getUpdateErrors).get(0);
    Expect.equal("the reason", "INCORRECT_CONTAINER_VERSION_ERROR", error.getReason());
    Expect.equal("the current version", 0, error.getCurrentContainerVersion());
    Expect.equal("the size", Cluster.small(), master.statusOnNode(container).getCapability());
  }

  void preemption() throws Exception {
    Master borrower = master("default", "borrower");
    List<Container> held = new ArrayList<>();
    for (int count = 0; count < 4; count++) {
      held.add(borrower.start(work.held("borrowed" + count, 0), slots(4)));
      work.awaitStart("borrowed" + count);
    }
    Master owner = master("other", "owner");
    ContainerRequest claim = owner.ask(slots(4));
    Expect.that("the cluster is full", !owner.isGranted(claim));

    Set<ContainerId> warned = new HashSet<>();
    Expect.eventually(
        "the borrower is warned",
        () -> {
          AllocateResponse response = borrower.heartbeat();
          Expect.equal("exits before it", List.of(), response.getCompletedContainersStatuses());
          PreemptionMessage warning = response.getPreemptionMessage();
          if (warning != null && warning.getContract() != null) {
            warning.getContract().getContainers().forEach(victim -> warned.add(victim.getId()));
          }
          return !warned.isEmpty();
        });
    Expect.equal("the number of victims", 1, warned.size());
    Container victim = held.stream().filter(one -> warned.contains(one.getId())).findAny().get();
    borrower.awaitExit(victim, ContainerExitStatus.PREEMPTED);
    Expect.equal("the claimant's node", victim.getNodeId(), owner.awaitGrant(claim).getNodeId());
  }

  private Container resize(Master master, Container old, ContainerUpdateType type, int slots)
      throws Exception {
    Resource size = slots(slots);
    master.manager.requestContainerUpdate(
        old, UpdateContainerRequest.newInstance(old.getVersion(), old.getId(), type, size, null));
    UpdatedContainer update = await(master, 1, AllocateResponse::getUpdatedContainers).get(0);
    Container container = update.getContainer();
    Expect.equal(
        "the update",
        List.of(type, old.getId(), size, old.getVersion() + 1),
        List.of(
            update.getUpdateType(),
            container.getId(),
            container.getResource(),
            container.getVersion()));
    master.nodes.updateContainerResource(container);
    Expect.eventually(
        "the node has " + size, () -> master.statusOnNode(container).getCapability().equals(size));
    String host = container.getNodeId().getHost();
    Expect.eventually(
        "the manager counts " + size, () -> cluster.node(host).getUsed().equals(size));
    return container;
  }

  /** Asks for `count` tagged containers, and gives the hosts of the first `expected`. */
  private static List<String> place(
      Master master, long id, String tag, int count, AbstractConstraint constraint, int expected)
      throws Exception {
    master.manager.addSchedulingRequests(
        List.of(
            SchedulingRequest.newBuilder()
                .allocationRequestId(id)
                .priority(Master.PRIORITY)
                .executionType(ExecutionTypeRequest.newInstance())
                .allocationTags(Set.of(tag))
                .resourceSizing(ResourceSizing.newInstance(count, Cluster.small()))
                .placementConstraintExpression(constraint.build())
                .build()));
    List<Container> granted = await(master, expected, AllocateResponse::getAllocatedContainers);
    for (Container container : granted) {
      Expect.equal("the request id", id, container.getAllocationRequestId());
      Expect.equal("the tags", Set.of(tag), container.getAllocationTags());
    }
    return granted.stream().map(container -> container.getNodeId().getHost()).toList();
  }

  private static <T> List<T> await(
      Master master, int count, Function<AllocateResponse, List<T>> part) throws Exception {
    List<T> found = new ArrayList<>();
    Expect.eventually(
        count + " answers come",
        () -> {
          found.addAll(part.apply(master.manager.allocate(0)));
          return found.size() >= count;
        });
    Expect.equal("the number of answers", count, found.size());
    return found;
  }

  private Set<String> labels() throws Exception {
    Set<String> labels = new HashSet<>();
    for (var label : cluster.client.getClusterNodeLabels()) {
      labels.add(label.getName() + " " + label.isExclusive());
    }
    return labels;
  }

  private static Resource slots(int count) {
    return Resource.newInstance(1024L * count, count);
  }

  private Master master(String queue, String name) throws Exception {
    return Master.unmanaged(cluster, cluster.submitTo(queue, name));
  }
}
