import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.Arrays;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;
import org.apache.hadoop.yarn.client.cli.ApplicationCLI;
import org.apache.hadoop.yarn.client.cli.NodeAttributesCLI;
import org.apache.hadoop.yarn.client.cli.NodeCLI;
import org.apache.hadoop.yarn.client.cli.QueueCLI;
import org.apache.hadoop.yarn.client.cli.RMAdminCLI;
import org.apache.hadoop.yarn.client.cli.YarnCLI;

/** One run of a `yarn` subcommand's class. Each run of blanks in the output is made one space. */
record Cli(int status, String output) {
  static Cli run(String command, Object... words) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    PrintStream capture = new PrintStream(bytes, true);
    PrintStream out = System.out;
    PrintStream err = System.err;
    System.setOut(capture);
    System.setErr(capture);
    int status;
    try {
      Tool tool = tool(command);
      if (tool instanceof YarnCLI cli) {
        cli.setSysOutPrintStream(capture);
        cli.setSysErrPrintStream(capture);
      }
      // ApplicationCLI serves several subcommands, so it alone is told which.
      String line = tool instanceof ApplicationCLI ? command + "\n" : "";
      line += String.join("\n", Arrays.stream(words).map(String::valueOf).toList());
      status = ToolRunner.run(Cluster.configuration(), tool, line.split("\n"));
    } finally {
      System.setOut(out);
      System.setErr(err);
    }
    Cli result = new Cli(status, bytes.toString().replaceAll("[ \t]+", " "));
    System.out.printf("yarn %s %s: %s%n", command, Arrays.toString(words), result);
    return result;
  }

  /** Runs a command that has to succeed. */
  static Cli yarn(String command, Object... words) throws Exception {
    Cli result = run(command, words);
    Expect.equal("the status after <%s>".formatted(result.output), 0, result.status);
    return result;
  }

  Cli prints(String... parts) {
    for (String part : parts) {
      Expect.contains("the output", part, output);
    }
    return this;
  }

  Cli omits(String part) {
    Expect.that("<%s> is not in <%s>".formatted(part, output), !output.contains(part));
    return this;
  }

  private static Tool tool(String command) {
    return switch (command) {
      case "application" -> new ApplicationCLI();
      case "node" -> new NodeCLI();
      case "queue" -> new QueueCLI();
      case "rmadmin" -> new RMAdminCLI();
      case "nodeattributes" -> new NodeAttributesCLI();
      default -> throw new IllegalArgumentException(command);
    };
  }
}
