import java.nio.file.Path;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;

/** Holds running containers and an open ask while the resource manager is killed. */
final class RestartMaster {
  static final String READY = "ready-for-the-kill";
  static final String KILLED = "manager-killed";

  public static void main(String[] args) throws Exception {
    Work work = new Work(Path.of(args[0]));
    Master master = new Master();
    String busy = Cluster.HOSTS.get(0);
    String other = Cluster.HOSTS.get(1);
    Resource allGpus = Cluster.small(Map.of(Cluster.GPU, 2L));
    Container survivor = master.start(work.held("survivor", 7), allGpus, busy);
    Container leaver = master.start(work.held("leaver", 8), Cluster.small(), other);
    work.awaitStart("survivor");
    work.awaitStart("leaver");
    ContainerRequest waiting = master.ask(allGpus, busy);
    Expect.that("the GPUs are taken", !master.isGranted(waiting));

    work.signal(READY);
    work.await(KILLED);

    work.end("leaver");
    master.awaitExit(leaver, 8);
    Container fresh = master.start(work.shell("exit 9"), Cluster.small(), other);
    Expect.that("ids are not used again", fresh.getId().compareTo(leaver.getId()) > 0);
    master.awaitExit(fresh, 9);
    Expect.that("the GPUs are still taken", !master.isGranted(waiting));
    work.end("survivor");
    master.awaitExit(survivor, 7);
    master.awaitGrant(waiting);
    master.finish(FinalApplicationStatus.SUCCEEDED, "");
  }
}
