import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerId;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;

/** Starts a container and dies; in its second attempt, takes that container over. */
final class RetryMaster {
  public static void main(String[] args) throws Exception {
    Work work = new Work(Path.of(args[0]));
    Master master = new Master();
    ContainerId self = ContainerId.fromString(System.getenv("CONTAINER_ID"));
    if (self.getApplicationAttemptId().getAttemptId() == 1) {
      Container container = master.start(work.held("kept", 7), Cluster.small());
      work.awaitStart("kept");
      Files.writeString(work.path("kept.id"), container.getId().toString());
      System.exit(1);
    }

    List<Container> inherited = master.registration.getContainersFromPreviousAttempts();
    Expect.equal(
        "inherited containers",
        List.of(Files.readString(work.path("kept.id"))),
        inherited.stream().map(container -> container.getId().toString()).toList());
    Container kept = inherited.get(0);
    // Nothing has been allocated yet, so the node's token must have come with the registration.
    Expect.equal("state", ContainerState.RUNNING, master.statusOnNode(kept).getState());
    work.end("kept");
    master.awaitExit(kept, 7);
    master.awaitExit(master.start(work.shell("true"), Cluster.small()), 0);
    master.finish(FinalApplicationStatus.SUCCEEDED, "");
  }
}
