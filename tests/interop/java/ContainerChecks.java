import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.apache.hadoop.security.token.SecretManager.InvalidToken;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerExitStatus;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerRetryContext;
import org.apache.hadoop.yarn.api.records.ContainerRetryPolicy;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceInformation;
import org.apache.hadoop.yarn.api.records.SignalContainerCommand;
import org.apache.hadoop.yarn.api.records.Token;
import org.apache.hadoop.yarn.api.records.URL;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;
import org.apache.hadoop.yarn.exceptions.InvalidAuxServiceException;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.proto.YarnSecurityTokenProtos.ContainerTokenIdentifierProto;

/** A managed master that takes containers through everything that can happen to them. */
record ContainerChecks(Work work, Master master) {
  static final String FAREWELL = "every check has run";

  public static void main(String[] args) throws Exception {
    Work work = new Work(Path.of(args[0]));
    ContainerChecks checks = new ContainerChecks(work, new Master());
    work.check("devicesAreGranted", checks::devicesAreGranted);
    work.check("tagsAndAttributesComeBack", checks::tagsAndAttributesComeBack);
    work.check("hostLocality", checks::hostLocality);
    work.check("filesAndArchives", checks::filesAndArchives);
    work.check("exitStatuses", checks::exitStatuses);
    work.check("stoppedContainer", checks::stoppedContainer);
    work.check("releasedContainer", checks::releasedContainer);
    work.check("signals", checks::signals);
    work.check("memoryLimit", checks::memoryLimit);
    work.check("retryPolicy", checks::retryPolicy);
    work.check("unknownService", checks::unknownService);
    work.check("forgedToken", checks::forgedToken);
    work.check("reusedToken", checks::reusedToken);
    checks.master.finish(FinalApplicationStatus.SUCCEEDED, FAREWELL);
  }

  private void devicesAreGranted() throws Exception {
    // A node has four licences, so it holds only one of these.
    Resource size = Cluster.small(Map.of(Cluster.GPU, 1L, Cluster.LICENCE, 3L));
    Container first = master.start(work.held("licensed", 0), size);
    Container second = master.acquire(size);
    Expect.equal("granted size", size, first.getResource());
    Expect.equal("granted priority", Master.PRIORITY, first.getPriority());
    Expect.that("the two are on different nodes", !first.getNodeId().equals(second.getNodeId()));

    ContainerRequest waiting = master.ask(size);
    Expect.that("a third must wait", !master.isGranted(waiting));
    work.end("licensed");
    master.awaitExit(first, 0);
    Container third = master.awaitGrant(waiting);
    Expect.equal("node of the third", first.getNodeId(), third.getNodeId());
    master.release(second);
    master.release(third);
  }

  private void tagsAndAttributesComeBack() throws Exception {
    Set<String> tags = Set.of("floating", "trial");
    Map<String, String> attributes = Map.of("vendor", "example", "version", "7");
    Resource size = Cluster.small(Map.of(Cluster.GPU, 1L, Cluster.LICENCE, 1L));
    size.getResourceInformation(Cluster.LICENCE).setTags(tags);
    size.getResourceInformation(Cluster.LICENCE).setAttributes(attributes);

    Container container = master.start(work.shell("true"), size);
    master.awaitExit(container, 0);

    ResourceInformation granted = container.getResource().getResourceInformation(Cluster.LICENCE);
    Expect.equal("licences", 1L, granted.getValue());
    Expect.equal("tags", tags, granted.getTags());
    Expect.equal("attributes", attributes, granted.getAttributes());
  }

  private void hostLocality() throws Exception {
    // Each host twice running, which neither packing nor spreading would give.
    for (int index : new int[] {1, 1, 0, 0}) {
      String host = Cluster.HOSTS.get(index);
      ContainerLaunchContext launch = work.shell("echo $NM_HOST $CONTAINER_ID >$WORK/where");
      Container container = master.start(launch, Cluster.small(), host);
      master.awaitExit(container, 0);
      Expect.equal("granted host", host, container.getNodeId().getHost());
      Expect.equal(
          "what the container saw",
          List.of(host + " " + container.getId()),
          Files.readAllLines(work.path("where")));
    }
  }

  private void filesAndArchives() throws Exception {
    Path file = Files.writeString(work.path("a note.txt"), "from the file\n");
    Path archive = work.path("bundle.zip");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(archive))) {
      zip.putNextEntry(new ZipEntry("inner/entry.txt"));
      zip.write("from the archive\n".getBytes(StandardCharsets.UTF_8));
    }
    ContainerLaunchContext launch = work.shell("cat notes/one data/inner/entry.txt >$WORK/read");
    launch.setLocalResources(
        Map.of(
            "notes/one", resource(file, LocalResourceType.FILE),
            "data", resource(archive, LocalResourceType.ARCHIVE)));

    master.awaitExit(master.start(launch, Cluster.small()), 0);

    Expect.equal(
        "what the container read",
        List.of("from the file", "from the archive"),
        Files.readAllLines(work.path("read")));
  }

  private static LocalResource resource(Path path, LocalResourceType type) throws Exception {
    return LocalResource.newInstance(
        URL.newInstance("file", null, -1, path.toString()),
        type,
        LocalResourceVisibility.APPLICATION,
        Files.size(path),
        Files.getLastModifiedTime(path).toMillis());
  }

  private void exitStatuses() throws Exception {
    for (int status : new int[] {0, 42}) {
      String name = "exit" + status;
      Container container = master.start(work.held(name, status), Cluster.small());
      work.awaitStart(name);
      Expect.equal("state", ContainerState.RUNNING, master.statusOnNode(container).getState());
      work.end(name);
      // The node may forget a container once its master has heard of the end, so it is asked first.
      Expect.eventually(
          "the node reports the end",
          () -> master.statusOnNode(container).getState() == ContainerState.COMPLETE);
      Expect.equal("status on the node", status, master.statusOnNode(container).getExitStatus());
      master.awaitExit(container, status);
    }
  }

  private void signals() throws Exception {
    ContainerLaunchContext launch = work.shell("");
    launch.setCommands(List.of("trap ': >$WORK/dumped' QUIT; : >$WORK/listening; while :; do sleep 0.05; done"));
    Container container = master.start(launch, Cluster.small());
    work.await("listening");
    Cluster cluster = new Cluster();
    cluster.client.signalToContainer(container.getId(), SignalContainerCommand.OUTPUT_THREAD_DUMP);
    work.await("dumped");
    cluster.client.signalToContainer(container.getId(), SignalContainerCommand.FORCEFUL_SHUTDOWN);
    master.awaitExit(container, 137);
  }

  private void memoryLimit() throws Exception {
    String greedy = "(head -c 1500M /dev/zero; sleep 1000) | tail";
    master.awaitExit(
        master.start(work.shell(greedy), Cluster.small()),
        ContainerExitStatus.KILLED_EXCEEDED_PMEM);
  }

  private void retryPolicy() throws Exception {
    ContainerLaunchContext launch = work.held("retried", 7);
    launch.setContainerRetryContext(
        ContainerRetryContext.newInstance(
            ContainerRetryPolicy.RETRY_ON_SPECIFIC_ERROR_CODES, Set.of(7), 2, 0));
    work.end("retried");
    master.awaitExit(master.start(launch, Cluster.small()), 7);
    Expect.equal("runs", 3, work.starts("retried").size());
  }

  private void unknownService() throws Exception {
    ContainerLaunchContext launch = work.shell("");
    launch.setServiceData(Map.of("spark_shuffle", ByteBuffer.allocate(0)));
    Container container = master.acquire(Cluster.small());
    Expect.thrown(
        InvalidAuxServiceException.class, () -> master.nodes.startContainer(container, launch));
    master.release(container);
  }

  private void stoppedContainer() throws Exception {
    Container container = master.start(work.held("stopped", 0), Cluster.small());
    ProcessHandle process = work.awaitStart("stopped");
    master.nodes.stopContainer(container.getId(), container.getNodeId());
    master.awaitExit(container, ContainerExitStatus.KILLED_BY_APPMASTER);
    Expect.eventually("its process is gone", () -> !process.isAlive());
  }

  private void releasedContainer() throws Exception {
    Container unused = master.acquire(Cluster.small());
    Container running = master.start(work.held("released", 0), Cluster.small());
    ProcessHandle process = work.awaitStart("released");
    master.release(unused);
    master.release(running);
    master.awaitExit(unused, ContainerExitStatus.ABORTED);
    master.awaitExit(running, ContainerExitStatus.ABORTED);
    Expect.eventually("its process is gone", () -> !process.isAlive());
  }

  private void forgedToken() throws Exception {
    Container container = master.acquire(Cluster.small());
    Token genuine = container.getContainerToken();
    byte[] identifier = genuine.getIdentifier().array();
    byte[] password = genuine.getPassword().array();
    byte[] wrongPassword = password.clone();
    wrongPassword[0] ^= 1;
    ContainerTokenIdentifierProto.Builder larger =
        ContainerTokenIdentifierProto.parseFrom(identifier).toBuilder();
    larger.getResourceBuilder().setMemory(4096);

    String kind = genuine.getKind();
    String service = genuine.getService();
    for (Token forged :
        List.of(
            Token.newInstance(identifier, kind, wrongPassword, service),
            Token.newInstance(larger.build().toByteArray(), kind, password, service))) {
      container.setContainerToken(forged);
      Expect.thrown(
          InvalidToken.class, () -> master.nodes.startContainer(container, work.held("forged", 0)));
    }

    container.setContainerToken(genuine);
    master.nodes.startContainer(container, work.shell("exit 5"));
    master.awaitExit(container, 5);
    Expect.equal("starts with a forged token", List.of(), work.starts("forged"));
  }

  private void reusedToken() throws Exception {
    ContainerLaunchContext launch = work.held("reused", 0);
    Container container = master.start(launch, Cluster.small());
    work.awaitStart("reused");
    // The client that started it would refuse by itself, without asking the node.
    Expect.Action startAgain = () -> master.newNodeClient().startContainer(container, launch);

    Expect.thrown(YarnException.class, startAgain);
    work.end("reused");
    master.awaitExit(container, 0);
    // Meanwhile the node has the chance to forget the container, but must remember its token.
    master.awaitExit(
        master.start(work.shell("true"), Cluster.small(), container.getNodeId().getHost()), 0);
    Expect.thrown(YarnException.class, startAgain);
    Expect.equal("starts", 1, work.starts("reused").size());
  }
}
