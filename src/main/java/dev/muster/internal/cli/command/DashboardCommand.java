package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.dashboard.Dashboard;
import dev.muster.dashboard.DashboardBuilder;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "dashboard", description = "Serve the dashboard until stopped.")
public final class DashboardCommand extends ClusterCommand {
  private static final String PASSWORD = "MUSTER_DASHBOARD_PASSWORD";

  @Option(names = "--port", paramLabel = "N", description = "Default: 8080. With 0, any free one.")
  int port = 8080;

  @Option(
      names = "--address",
      paramLabel = "ADDRESS",
      description = "Default: 127.0.0.1. Any but loopback needs a password.")
  String address = "127.0.0.1";

  @Option(
      names = "--user",
      paramLabel = "NAME",
      description =
          "Ask for this user, and the password in "
              + PASSWORD
              + ". Default: muster, if that is set.")
  @Nullable String user;

  @Option(
      names = "--allowed-host",
      paramLabel = "NAME",
      split = ",",
      description = "A host name that browsers may use, besides localhost.")
  List<String> hosts = new ArrayList<>();

  @Option(
      names = "--path-prefix",
      paramLabel = "PATH",
      description = "Serve under this path, such as /muster.")
  String prefix = "";

  @Option(names = "--read-only", description = "Hide and refuse every action.")
  boolean readOnly;

  @Override
  Exit run(Session session) throws InterruptedException {
    Admin admin = only(all(session));
    DashboardBuilder builder =
        Dashboard.builder(admin)
            .address(address)
            .port(port)
            .pathPrefix(prefix)
            .readOnly(readOnly)
            .allowedHosts(hosts.toArray(String[]::new));
    Optional<String> password = variable(PASSWORD);
    if (user != null && password.isEmpty()) {
      throw new IllegalArgumentException("--user needs a password; set " + PASSWORD);
    }
    password.ifPresent(
        secret -> builder.basicAuth(Objects.requireNonNullElse(user, "muster"), secret));
    try (Dashboard dashboard = builder.start()) {
      String uri = dashboard.uri().toString();
      show(
          JsonShapes.object().put("scheduler", admin.scheduler()).put("url", uri),
          "The dashboard of " + admin.scheduler() + " is at " + uri);
      Terminal.note("Press Ctrl-C to stop.");
      new CountDownLatch(1).await();
    }
    return Exit.DONE;
  }

  private static Admin only(List<Admin> admins) {
    if (admins.isEmpty()) {
      throw new MusterException(
          "no node has joined yet, so there is no scheduler to show; start one first");
    }
    if (admins.size() > 1) {
      throw new IllegalArgumentException(
          "the schema has schedulers %s; choose one with --scheduler"
              .formatted(Wording.names(admins.stream().map(Admin::scheduler).toList())));
    }
    return admins.get(0);
  }
}
