import java.time.Duration;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.Callable;

/** Assertions, and waiting for a condition. */
final class Expect {
  interface Action {
    void run() throws Exception;
  }

  private static final Duration PATIENCE = Duration.ofSeconds(60);
  private static final long POLL_MS = 25;

  static void that(String claim, boolean holds) {
    if (!holds) {
      throw new AssertionError("expected that " + claim);
    }
  }

  static void equal(String what, Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("%s: expected <%s>, got <%s>".formatted(what, expected, actual));
    }
  }

  static void contains(String what, String part, String text) {
    that("%s contains <%s>: <%s>".formatted(what, part, text), text != null && text.contains(part));
  }

  static <T extends Exception> T thrown(Class<T> type, Action action) {
    try {
      action.run();
    } catch (Exception error) {
      if (type.isInstance(error)) {
        return type.cast(error);
      }
      throw new AssertionError("expected " + type.getName() + ", got " + error, error);
    }
    throw new AssertionError("expected " + type.getName() + ", but the call succeeded");
  }

  static void eventually(String claim, Callable<Boolean> condition) throws Exception {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (!condition.call()) {
      that(claim + " within " + PATIENCE.toSeconds() + " s", Instant.now().isBefore(deadline));
      Thread.sleep(POLL_MS);
    }
  }
}
