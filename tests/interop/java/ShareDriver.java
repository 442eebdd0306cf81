import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivilegedAction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.GetApplicationReportRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetClusterNodesRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.ipc.YarnRPC;
import org.apache.hadoop.yarn.server.api.ResourceTracker;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerResponse;
import org.apache.hadoop.yarn.server.api.records.NodeAction;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/**
 * Usage: ShareDriver PLAN FOLDER... Plays nodes and masters against the manager that each
 * FOLDER/conf describes, and writes what happened to FOLDER/results.tsv.
 *
 * <p>Each line of the plan is a user and a queue to submit to. The first application to be accepted
 * in a queue stays, and asks for more than the cluster has.
 *
 * <p>Time goes in rounds: some containers end, the manager refills the cluster, and the holdings
 * are noted. So the shares do not depend on how fast the manager or the machine is.
 */
final class ShareDriver {
  private static final int NODES = 5;
  private static final int SLOTS_PER_NODE = 40;
  private static final int SLOTS = NODES * SLOTS_PER_NODE;
  private static final int LONGEST_LIFE = 6;
  private static final int WARM_UP_ROUNDS = LONGEST_LIFE + 2;
  private static final int MEASURED_ROUNDS = 8;
  private static final int QUIET_STEPS = 2;
  private static final long STEP_MS = 15;
  private static final long TOKEN_WAIT_MS = 3000;

  private record Task(ContainerId id, Tenant owner, int lastRound) {}

  private final Configuration conf = new YarnConfiguration();
  private final Map<NodeId, Node> nodes = new HashMap<>();
  private final Map<String, Tenant> tenants = new TreeMap<>();
  private final Map<String, ApplicationClientProtocol> clients = new HashMap<>();
  private final List<String> results = new ArrayList<>();
  private final Random random = new Random(1);
  private final List<String[]> plan;
  private final Path folder;
  private int round;

  public static void main(String[] args) throws Exception {
    List<String[]> plan =
        Files.readAllLines(Path.of(args[0])).stream().map(line -> line.split("\t")).toList();
    var threads = Executors.newCachedThreadPool();
    List<Future<?>> runs = new ArrayList<>();
    for (String folder : List.of(args).subList(1, args.length)) {
      runs.add(threads.submit(new ShareDriver(plan, Path.of(folder))::run));
    }
    threads.shutdown();
    for (Future<?> run : runs) {
      run.get();
    }
  }

  private ShareDriver(List<String[]> plan, Path folder) {
    this.plan = plan;
    this.folder = folder;
    conf.addResource(new org.apache.hadoop.fs.Path(folder.resolve("conf/yarn-site.xml").toUri()));
  }

  private Path run() throws Exception {
    try {
      addNodes();
      for (String[] line : plan) {
        submit(line[0], line[1]);
      }
      measure("all");
      int index = 0;
      for (Tenant tenant : tenants.values()) {
        tenant.wanted = index++ % 2 == 0 ? SLOTS : 0;
      }
      measure("some");
    } catch (Exception | AssertionError error) {
      throw new IllegalStateException("while driving " + folder.getFileName(), error);
    }
    return Files.write(folder.resolve("results.tsv"), results);
  }

  private InetSocketAddress address(String key) {
    return conf.getSocketAddr(key, null, 0);
  }

  private <T> T connect(Class<T> protocol, String key, UserGroupInformation user) {
    PrivilegedAction<Object> open =
        () -> YarnRPC.create(conf).getProxy(protocol, address(key), conf);
    return protocol.cast(user.doAs(open));
  }

  private ApplicationClientProtocol client(String user) {
    return clients.computeIfAbsent(
        user,
        name ->
            connect(
                ApplicationClientProtocol.class,
                YarnConfiguration.RM_ADDRESS,
                UserGroupInformation.createRemoteUser(name)));
  }

  private void addNodes() throws Exception {
    ResourceTracker tracker =
        connect(
            ResourceTracker.class,
            YarnConfiguration.RM_RESOURCE_TRACKER_ADDRESS,
            UserGroupInformation.getCurrentUser());
    for (int index = 0; index < NODES; index++) {
      NodeId id = NodeId.newInstance("127.0.0." + (index + 2), 1);
      nodes.put(id, new Node(tracker, id));
    }
    Expect.eventually(
        "every node is listed",
        () -> {
          step();
          var listed = client("operator").getClusterNodes(GetClusterNodesRequest.newInstance());
          return listed.getNodeReports().size() == NODES;
        });
  }

  private void submit(String user, String queue) throws Exception {
    ApplicationClientProtocol client = client(user);
    ApplicationId id =
        client.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    ApplicationSubmissionContext submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(id);
    submission.setQueue(queue);
    submission.setUnmanagedAM(true);
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    try {
      client.submitApplication(SubmitApplicationRequest.newInstance(submission));
    } catch (YarnException | IOException refusal) {
      note("submission", user, queue, "refused", refusal.getMessage());
      return;
    }
    ApplicationReport report = awaitVerdict(client, id);
    if (report.getYarnApplicationState() == YarnApplicationState.FAILED) {
      note("submission", user, queue, "refused", report.getDiagnostics());
      return;
    }
    String placed = fullName(report.getQueue());
    note("submission", user, queue, placed, "");
    if (tenants.containsKey(placed)) {
      var kill = KillApplicationRequest.newInstance(id);
      Expect.eventually(id + " ends", () -> client.forceKillApplication(kill).getIsKillCompleted());
    } else {
      tenants.put(placed, new Tenant(report));
    }
  }

  private static ApplicationReport awaitVerdict(ApplicationClientProtocol client, ApplicationId id)
      throws Exception {
    var request = GetApplicationReportRequest.newInstance(id);
    long start = System.currentTimeMillis();
    while (true) {
      ApplicationReport report = client.getApplicationReport(request).getApplicationReport();
      YarnApplicationState state = report.getYarnApplicationState();
      long waited = System.currentTimeMillis() - start;
      // A limit on running applications can keep the token back for ever.
      boolean heldBack = state == YarnApplicationState.ACCEPTED && waited > TOKEN_WAIT_MS;
      if (state == YarnApplicationState.FAILED || report.getAMRMToken() != null || heldBack) {
        return report;
      }
      Expect.that(id + " leaves " + state, waited < 10 * TOKEN_WAIT_MS);
      Thread.sleep(5);
    }
  }

  /** A manager may report a leaf by its short name. */
  private String fullName(String queue) {
    if (queue.startsWith("root.")) {
      return queue;
    }
    return plan.stream()
        .map(line -> line[1])
        .filter(path -> path.endsWith("." + queue))
        .findFirst()
        .orElse("root." + queue);
  }

  private void measure(String phase) throws Exception {
    Map<Tenant, Integer> held = new HashMap<>();
    for (int count = 0; count < WARM_UP_ROUNDS + MEASURED_ROUNDS; count++) {
      round++;
      for (int quiet = 0; quiet < QUIET_STEPS; ) {
        quiet = step() ? 0 : quiet + 1;
      }
      if (count >= WARM_UP_ROUNDS) {
        for (Node node : nodes.values()) {
          node.tasks.forEach(task -> held.merge(task.owner, 1, Integer::sum));
        }
      }
    }
    tenants.forEach(
        (queue, tenant) -> {
          double share = held.getOrDefault(tenant, 0) / (double) (MEASURED_ROUNDS * SLOTS);
          note("share", phase, queue, Double.toString(share), tenant.trouble);
        });
  }

  /** One heartbeat of every node and master. Tells whether a container ended or began. */
  private boolean step() throws Exception {
    boolean changed = false;
    for (Node node : nodes.values()) {
      changed |= node.heartbeat();
    }
    // YARN schedules on another thread, after it has answered the node.
    Thread.sleep(STEP_MS);
    for (Tenant tenant : tenants.values()) {
      changed |= tenant.heartbeat();
    }
    return changed;
  }

  private void note(String kind, String first, String second, String outcome, String detail) {
    String firstLine = String.valueOf(detail).lines().findFirst().orElse("").replace('\t', ' ');
    results.add(String.join("\t", kind, first, second, outcome, firstLine));
  }

  private final class Node {
    final List<Task> tasks = new ArrayList<>();
    private final ResourceTracker tracker;
    private final NodeId id;
    private final RegisterNodeManagerResponse registration;
    private int responseId;

    Node(ResourceTracker tracker, NodeId id) throws Exception {
      this.tracker = tracker;
      this.id = id;
      Resource size = Resource.newInstance(1024L * SLOTS_PER_NODE, SLOTS_PER_NODE);
      registration =
          tracker.registerNodeManager(
              RegisterNodeManagerRequest.newInstance(
                  id, 2, size, YarnVersionInfo.getVersion(), List.of(), List.of()));
      Expect.equal("the answer to " + id, NodeAction.NORMAL, registration.getNodeAction());
    }

    boolean heartbeat() throws Exception {
      List<ContainerStatus> statuses = new ArrayList<>();
      for (Task task : tasks) {
        var state = task.lastRound < round ? ContainerState.COMPLETE : ContainerState.RUNNING;
        ContainerStatus status = ContainerStatus.newInstance(task.id, state, "", 0);
        status.setCapability(Cluster.small());
        statuses.add(status);
      }
      var health = NodeHealthStatus.newInstance(true, "", System.currentTimeMillis());
      var response =
          tracker.nodeHeartbeat(
              NodeHeartbeatRequest.newInstance(
                  NodeStatus.newInstance(
                      id, responseId, statuses, List.of(), health, null, null, null),
                  registration.getContainerTokenMasterKey(),
                  registration.getNMTokenMasterKey(),
                  null));
      Expect.equal("the answer to " + id, NodeAction.NORMAL, response.getNodeAction());
      responseId = response.getResponseId();
      return tasks.removeIf(task -> task.lastRound < round);
    }
  }

  private final class Tenant {
    int wanted = SLOTS;
    String trouble = "";
    private ApplicationMasterProtocol manager;
    private int responseId;

    Tenant(ApplicationReport report) throws Exception {
      if (report.getAMRMToken() == null) {
        trouble = "never started";
        return;
      }
      String key = YarnConfiguration.RM_SCHEDULER_ADDRESS;
      var user = UserGroupInformation.createRemoteUser(report.getApplicationId().toString());
      user.addToken(ConverterUtils.convertFromYarn(report.getAMRMToken(), address(key)));
      manager = connect(ApplicationMasterProtocol.class, key, user);
      manager.registerApplicationMaster(
          RegisterApplicationMasterRequest.newInstance(Master.HOST, 0, ""));
    }

    boolean heartbeat() throws Exception {
      if (!trouble.isEmpty()) {
        return false;
      }
      Resource size = Cluster.small();
      var ask = ResourceRequest.newInstance(Master.PRIORITY, ResourceRequest.ANY, size, wanted);
      AllocateResponse response;
      try {
        response =
            manager.allocate(
                AllocateRequest.newInstance(responseId, 0, List.of(ask), List.of(), null));
      } catch (YarnException refusal) {
        // The fair scheduler has an exception of its own, and wraps it.
        boolean invalid =
            refusal instanceof InvalidResourceRequestException
                || refusal.getMessage().contains("SchedulerInvalidResoureRequestException");
        if (!invalid) {
          throw refusal;
        }
        trouble = refusal.getMessage().lines().findFirst().orElse("refused");
        return false;
      }
      responseId = response.getResponseId();
      for (Container container : response.getAllocatedContainers()) {
        Task task = new Task(container.getId(), this, round + random.nextInt(LONGEST_LIFE));
        nodes.get(container.getNodeId()).tasks.add(task);
      }
      return !response.getAllocatedContainers().isEmpty();
    }
  }
}
