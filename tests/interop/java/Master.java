import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterResponse;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.UpdatedContainer;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.NMTokenCache;

/** A registered application master, with blocking calls on top of AMRMClient and NMClient. */
final class Master {
  static final String HOST = "127.0.0.1";
  static final int PORT = 4321;
  static final Priority PRIORITY = Priority.newInstance(3);

  final AMRMClient<ContainerRequest> manager = AMRMClient.createAMRMClient();
  final NMClient nodes;
  final RegisterApplicationMasterResponse registration;

  // The default cache is shared by the whole JVM, and so by all of its unmanaged masters.
  private final NMTokenCache nodeTokens = new NMTokenCache();
  private final Map<Long, ContainerRequest> asks = new HashMap<>();
  private final Map<Long, Container> grants = new HashMap<>();
  private final Map<ContainerId, ContainerStatus> exits = new HashMap<>();
  final List<UpdatedContainer> updates = new ArrayList<>();
  private long lastRequestId;

  /** Registers with the current user's token. */
  Master() throws Exception {
    manager.setNMTokenCache(nodeTokens);
    manager.init(Cluster.configuration());
    manager.start();
    nodes = newNodeClient();
    registration = manager.registerApplicationMaster(HOST, PORT, "");
  }

  static Master unmanaged(Cluster cluster, ApplicationId id) throws Exception {
    Expect.eventually(id + " has a token", () -> cluster.client.getAMRMToken(id) != null);
    UserGroupInformation user = UserGroupInformation.createRemoteUser(id.toString());
    user.addToken(cluster.client.getAMRMToken(id));
    return user.doAs((PrivilegedExceptionAction<Master>) Master::new);
  }

  NMClient newNodeClient() {
    NMClient client = NMClient.createNMClient();
    client.setNMTokenCache(nodeTokens);
    client.init(Cluster.configuration());
    client.start();
    return client;
  }

  /** Asks for one container, on one of `hosts` if any are given. */
  ContainerRequest ask(Resource size, String... hosts) {
    return ask(
        ContainerRequest.newBuilder()
            .capability(size)
            .nodes(hosts.length == 0 ? null : hosts)
            .relaxLocality(hosts.length == 0));
  }

  ContainerRequest ask(ContainerRequest.ContainerRequestBuilder builder) {
    ContainerRequest request =
        builder.priority(PRIORITY).allocationRequestId(++lastRequestId).build();
    asks.put(lastRequestId, request);
    manager.addContainerRequest(request);
    return request;
  }

  AllocateResponse heartbeat() throws Exception {
    AllocateResponse response = manager.allocate(0.5f);
    for (Container container : response.getAllocatedContainers()) {
      ContainerRequest request = asks.remove(container.getAllocationRequestId());
      Expect.that(container + " answers an open ask", request != null);
      manager.removeContainerRequest(request);
      grants.put(container.getAllocationRequestId(), container);
    }
    for (ContainerStatus status : response.getCompletedContainersStatuses()) {
      exits.putIfAbsent(status.getContainerId(), status);
    }
    updates.addAll(response.getUpdatedContainers());
    return response;
  }

  boolean isGranted(ContainerRequest request) throws Exception {
    heartbeat();
    return grants.containsKey(request.getAllocationRequestId());
  }

  Container awaitGrant(ContainerRequest request) throws Exception {
    Expect.eventually(request + " is granted", () -> isGranted(request));
    return grants.get(request.getAllocationRequestId());
  }

  Container acquire(Resource size, String... hosts) throws Exception {
    return awaitGrant(ask(size, hosts));
  }

  Container start(ContainerLaunchContext launch, Resource size, String... hosts) throws Exception {
    Container container = acquire(size, hosts);
    nodes.startContainer(container, launch);
    return container;
  }

  ContainerStatus statusOnNode(Container container) throws Exception {
    return nodes.getContainerStatus(container.getId(), container.getNodeId());
  }

  void release(Container container) {
    manager.releaseAssignedContainer(container.getId());
  }

  void awaitExit(Container container, int expected) throws Exception {
    Expect.eventually(
        container.getId() + " is reported complete",
        () -> {
          heartbeat();
          return exits.containsKey(container.getId());
        });
    ContainerStatus status = exits.get(container.getId());
    Expect.equal("exit status of " + status, expected, status.getExitStatus());
  }

  void finish(FinalApplicationStatus status, String diagnostics) throws Exception {
    manager.unregisterApplicationMaster(status, diagnostics, "");
    manager.stop();
  }
}
