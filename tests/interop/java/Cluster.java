import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationReport;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.NodeReport;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.YarnApplicationState;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** The cluster that a test starts, as a submitter sees it. */
final class Cluster {
  static final List<String> HOSTS = List.of("127.0.0.2", "127.0.0.3");
  static final String GPU = "yarn.io/gpu";
  static final String LICENCE = "example.com/licence";

  private static final Set<YarnApplicationState> ENDED =
      EnumSet.of(
          YarnApplicationState.FINISHED, YarnApplicationState.FAILED, YarnApplicationState.KILLED);

  final YarnClient client = YarnClient.createYarnClient();

  Cluster() {
    client.init(configuration());
    client.start();
  }

  static YarnConfiguration configuration() {
    YarnConfiguration conf = new YarnConfiguration();
    // By default a client sleeps for 30 s after a dropped connection, and persists for 15 minutes.
    conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_RETRY_INTERVAL_MS, 100);
    conf.setLong(YarnConfiguration.RESOURCEMANAGER_CONNECT_MAX_WAIT_MS, 30_000);
    conf.setLong(YarnConfiguration.CLIENT_NM_CONNECT_RETRY_INTERVAL_MS, 100);
    conf.setLong(YarnConfiguration.CLIENT_NM_CONNECT_MAX_WAIT_MS, 10_000);
    conf.setInt("ipc.client.connect.max.retries", 0);
    return conf;
  }

  /** The minimum allocation, with further types. */
  static Resource small(Map<String, Long> extras) {
    Resource resource = Resource.newInstance(1024, 1);
    extras.forEach(resource::setResourceValue);
    return resource;
  }

  static Resource small() {
    return small(Map.of());
  }

  ApplicationSubmissionContext managed(String name, ContainerLaunchContext master)
      throws Exception {
    ApplicationSubmissionContext submission =
        client.createApplication().getApplicationSubmissionContext();
    submission.setApplicationName(name);
    submission.setAMContainerSpec(master);
    submission.setResource(small());
    submission.setMaxAppAttempts(1);
    return submission;
  }

  ApplicationSubmissionContext unmanaged(String name) throws Exception {
    ApplicationSubmissionContext submission =
        client.createApplication().getApplicationSubmissionContext();
    submission.setApplicationName(name);
    submission.setAMContainerSpec(
        ContainerLaunchContext.newInstance(null, null, null, null, null, null));
    submission.setUnmanagedAM(true);
    return submission;
  }

  /** Submits an application with an unmanaged master. */
  ApplicationId submitTo(String queue, String name) throws Exception {
    ApplicationSubmissionContext submission = unmanaged(name);
    submission.setQueue(queue);
    return client.submitApplication(submission);
  }

  NodeReport node(String host) throws Exception {
    return client.getNodeReports().stream()
        .filter(node -> node.getNodeId().getHost().equals(host))
        .findFirst()
        .orElseThrow();
  }

  private boolean hasEnded(ApplicationId id) throws Exception {
    return ENDED.contains(client.getApplicationReport(id).getYarnApplicationState());
  }

  ApplicationReport awaitEnd(
      ApplicationId id, YarnApplicationState state, FinalApplicationStatus status)
      throws Exception {
    Expect.eventually(id + " ends", () -> hasEnded(id));
    ApplicationReport report = client.getApplicationReport(id);
    Expect.equal(
        "the end of %s (%s)".formatted(id, report.getDiagnostics()),
        List.of(state, status),
        List.of(report.getYarnApplicationState(), report.getFinalApplicationStatus()));
    return report;
  }

  ApplicationReport awaitSuccess(ApplicationId id) throws Exception {
    return awaitEnd(id, YarnApplicationState.FINISHED, FinalApplicationStatus.SUCCEEDED);
  }

  void killAll() throws Exception {
    for (ApplicationReport report : client.getApplications()) {
      if (!ENDED.contains(report.getYarnApplicationState())) {
        client.killApplication(report.getApplicationId());
      }
    }
  }
}
