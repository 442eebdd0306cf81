import java.nio.file.Path;
import java.security.PrivilegedExceptionAction;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerUpdateType;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.UpdateContainerRequest;
import org.apache.hadoop.yarn.client.api.AMRMClient.ContainerRequest;

/** Usage: OpportunisticChecks WORK_FOLDER. It submits itself as a master, which makes the checks. */
record OpportunisticChecks(Work work, Master master) {
  public static void main(String[] args) throws Exception {
    Work work = new Work(Path.of(args[0]));
    if (System.getenv("CONTAINER_ID") == null) {
      Cluster cluster = new Cluster();
      cluster.awaitSuccess(
          cluster.client.submitApplication(
              cluster.managed("opportunist", work.java(OpportunisticChecks.class))));
      return;
    }
    OpportunisticChecks checks = new OpportunisticChecks(work, new Master());
    work.check("promotion", checks::promotion);
    work.check("ownChainOnly", checks::ownChainOnly);
    checks.master.finish(FinalApplicationStatus.SUCCEEDED, "");
  }

  private Container acquire() throws Exception {
    ExecutionTypeRequest type = ExecutionTypeRequest.newInstance(ExecutionType.OPPORTUNISTIC, true);
    return master.awaitGrant(
        master.ask(
            ContainerRequest.newBuilder().capability(Cluster.small()).executionTypeRequest(type)));
  }

  private void promotion() throws Exception {
    Container far = acquire();
    while (far.getNodeId().getHost().equals(System.getenv("NM_HOST"))) {
      far = acquire();
    }
    Expect.equal("type", ExecutionType.OPPORTUNISTIC, far.getExecutionType());
    Expect.that("its id was minted on the node", far.getId().getContainerId() > 1L << 39);
    master.nodes.startContainer(far, work.held("far", 0));
    work.awaitStart("far");
    Expect.equal("type", ExecutionType.OPPORTUNISTIC, master.statusOnNode(far).getExecutionType());

    master.manager.requestContainerUpdate(
        far,
        UpdateContainerRequest.newInstance(
            0,
            far.getId(),
            ContainerUpdateType.PROMOTE_EXECUTION_TYPE,
            null,
            ExecutionType.GUARANTEED));
    Expect.eventually(
        "it is promoted", () -> master.heartbeat() != null && !master.updates.isEmpty());
    Container promoted = master.updates.get(0).getContainer();
    Expect.equal(
        "the update",
        List.of(far.getId(), ExecutionType.GUARANTEED, 1),
        List.of(promoted.getId(), promoted.getExecutionType(), promoted.getVersion()));
    master.nodes.updateContainerResource(promoted);
    Expect.equal("type", ExecutionType.GUARANTEED, master.statusOnNode(far).getExecutionType());
    work.end("far");
    master.awaitExit(far, 0);
    Expect.equal("starts", 1, work.starts("far").size());
  }

  /** Neither the manager's token for another application, nor one altered to name it, gets in. */
  private void ownChainOnly() throws Exception {
    Cluster cluster = new Cluster();
    ApplicationId other = cluster.submitTo("default", "other");
    Expect.thrown(Exception.class, () -> Master.unmanaged(cluster, other));

    var own =
        UserGroupInformation.getCurrentUser().getTokens().stream()
            .filter(token -> token.getKind().toString().equals("YARN_AM_RM_TOKEN"))
            .findFirst()
            .orElseThrow();
    var theirs = cluster.client.getAMRMToken(other);
    theirs.setID(own.getIdentifier());
    UserGroupInformation thief = UserGroupInformation.createRemoteUser("thief");
    thief.addToken(theirs);
    Exception refusal =
        Expect.thrown(
            Exception.class, () -> thief.doAs((PrivilegedExceptionAction<Master>) Master::new));
    Expect.contains("the refusal", "password is wrong", refusal + " " + refusal.getCause());
  }
}
