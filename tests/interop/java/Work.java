import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;

/** The folder through which the scenarios, masters and containers signal to one another. */
record Work(Path folder) {
  /** Runs one check, and leaves its verdict for test_java_clients.py. */
  void check(String name, Expect.Action body) throws IOException {
    long start = System.currentTimeMillis();
    String verdict = "passed";
    try {
      body.run();
    } catch (Exception | AssertionError error) {
      StringWriter trace = new StringWriter();
      error.printStackTrace(new PrintWriter(trace));
      verdict = trace.toString();
    }
    System.out.printf("%s (%d ms): %s%n", name, System.currentTimeMillis() - start, verdict);
    Files.writeString(Files.createDirectories(path("verdicts")).resolve(name), verdict);
  }

  Path path(String name) {
    return folder.resolve(name);
  }

  void signal(String name) throws IOException {
    Files.writeString(path(name), "");
  }

  void await(String name) throws Exception {
    Expect.eventually(name + " appears", () -> Files.exists(path(name)));
  }

  /** A container that runs shell text, with this folder in $WORK. */
  ContainerLaunchContext shell(String text) throws IOException {
    // A file keeps the text clear of the two rounds of expansion that a command goes through.
    Path script = Files.writeString(Files.createTempFile(folder, "container", ".sh"), text);
    return launch("sh " + script, Map.of());
  }

  /** A container that runs a main class, with this folder as its argument. */
  ContainerLaunchContext java(Class<?> main) {
    return launch(
        "{{JAVA_HOME}}/bin/java -Xmx256m -XX:TieredStopAtLevel=1 %s $WORK >>$WORK/masters.log 2>&1"
            .formatted(main.getName()),
        Map.of("CLASSPATH", System.getenv("CLASSPATH")));
  }

  /** A container that notes each of its starts, and exits with `status` once `end` is called. */
  ContainerLaunchContext held(String name, int status) throws IOException {
    return shell(
        """
        echo $$ >>"$WORK/%1$s.pids"
        until [ -e "$WORK/%1$s.end" ]; do sleep 0.05; done
        exit %2$d
        """
            .formatted(name, status));
  }

  void end(String name) throws IOException {
    signal(name + ".end");
  }

  /** The process id of each start of the held container of that name. */
  List<String> starts(String name) throws IOException {
    Path pids = path(name + ".pids");
    return Files.exists(pids) ? Files.readAllLines(pids) : List.of();
  }

  ProcessHandle awaitStart(String name) throws Exception {
    Expect.eventually(name + " starts", () -> !starts(name).isEmpty());
    return ProcessHandle.of(Long.parseLong(starts(name).get(0))).orElseThrow();
  }

  private ContainerLaunchContext launch(String command, Map<String, String> variables) {
    Map<String, String> environment = new HashMap<>(variables);
    environment.put("WORK", folder.toString());
    return ContainerLaunchContext.newInstance(
        Map.of(), environment, List.of(command), null, null, null);
  }
}
