package dev.muster.demo;

import dev.muster.PostgresDistributeFeature;
import dev.muster.admin.Admin;
import dev.muster.dashboard.Dashboard;
import dev.muster.job.MusterException;
import dev.muster.job.RunResult;
import java.io.IOException;
import java.util.List;
import java.util.Locale;

/**
 * Three processes sweep tables, the leader is killed half-way, and the result is checked against
 * the data. The system property {@code url} names a database to read instead of the demo's own, and
 * {@code dashboard} keeps the dashboard up.
 */
public final class Demo {
  static final String SCHEDULER = "demo";

  private static final int PASSED = 0;
  private static final int FAILED = 1;
  private static final int NOT_STARTED = 2;

  private Demo() {}

  public static void main(String[] arguments) throws IOException, InterruptedException {
    var screen = new Screen();
    int status;
    try {
      status = run(screen, System.getProperty("url"), dashboardPort());
    } catch (IllegalArgumentException | MusterException e) {
      System.err.println("The demo cannot run: " + e.getMessage());
      status = NOT_STARTED;
    }
    // Maven would close the class loader before the shutdown hooks that stop PostgreSQL have run.
    System.exit(status);
  }

  private static int run(Screen screen, String url, Integer port)
      throws IOException, InterruptedException {
    screen.heading("Muster demo");
    try (Scenario scenario =
            url == null ? new Backfill(screen) : new Checksums(screen, url.strip());
        var distribute = PostgresDistributeFeature.connect(scenario.stateUrl())) {
      distribute.migrate();
      Admin admin = distribute.admin(SCHEDULER);
      try (Dashboard dashboard = port == null ? null : Dashboard.start(admin, port);
          var cluster = new DemoCluster(screen, admin)) {
        if (dashboard != null) {
          screen.say("Dashboard: %s", dashboard.uri());
        }
        cluster.start(scenario.nodeEnvironment());
        if (dashboard != null) {
          Showcase.begin(admin);
        }
        RunResult result = cluster.runKillingTheLeader(scenario.job());
        boolean passed = report(screen, result, scenario.check());
        if (dashboard != null) {
          screen.say("The dashboard stays at %s until Enter or Ctrl-C.", dashboard.uri());
          awaitEnter();
        }
        return passed ? PASSED : FAILED;
      }
    }
  }

  private static boolean report(Screen screen, RunResult result, List<Scenario.Finding> findings) {
    screen.heading("Checking every table against the data");
    int width = findings.stream().mapToInt(found -> found.table().length()).max().orElse(1);
    for (Scenario.Finding found : findings) {
      screen.verdict(
          found.right(), ("%-" + width + "s  %s").formatted(found.table(), found.detail()));
    }
    result.failures().forEach(task -> screen.verdict(false, task.task() + ": " + task.error()));
    long wrong = findings.stream().filter(found -> !found.right()).count();
    boolean passed = result.succeeded() && wrong == 0;
    screen.heading(
        String.format(
            Locale.ROOT,
            "%s: %d of %d tables are right. The run %s, and took %.1f s.",
            passed ? "PASSED" : "FAILED",
            findings.size() - wrong,
            findings.size(),
            result.succeeded() ? "succeeded" : "did not succeed",
            result.duration().toMillis() / 1e3));
    return passed;
  }

  /** Null for no dashboard, and 0 for any free port. */
  private static Integer dashboardPort() {
    String value = System.getProperty("dashboard", "false").strip().toLowerCase(Locale.ROOT);
    if (value.equals("false")) {
      return null;
    } else if (value.isEmpty() || value.equals("true")) {
      return 0;
    } else if (value.matches("[0-9]{1,5}")) {
      return Integer.valueOf(value);
    }
    throw new IllegalArgumentException(
        "-Ddashboard is '" + value + "'; give a port number, or no value for any free port");
  }

  private static void awaitEnter() throws IOException, InterruptedException {
    if (System.in.read() < 0) {
      Thread.currentThread().join(); // with no input, only a signal ends it
    }
  }
}
