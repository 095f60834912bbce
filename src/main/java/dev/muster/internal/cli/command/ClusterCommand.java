package dev.muster.internal.cli.command;

import dev.muster.admin.Admin;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.input.TypedValues;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.RunReport;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.MusterException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A command on a migrated schema's schedulers. It works out which, unless it is told. */
abstract class ClusterCommand extends DatabaseCommand {
  @Option(
      names = {"-s", "--scheduler"},
      paramLabel = "NAME",
      order = 802,
      description = "Needed only if several could be meant. Default: MUSTER_SCHEDULER.")
  @Nullable String scheduler;

  abstract Exit run(Session session) throws InterruptedException;

  @Override
  final Exit run() throws InterruptedException {
    try (Session session = connect()) {
      session.requireSchema();
      return run(session);
    }
  }

  /** The scheduler that was named, or else all of them. */
  final List<Admin> all(Session session) {
    List<String> known = session.schedulers().all();
    Optional<String> named =
        Optional.ofNullable(scheduler)
            .or(() -> variable("MUSTER_SCHEDULER"))
            .map(TypedValues::bare);
    if (named.isPresent() && !known.contains(named.get())) {
      String hint =
          known.isEmpty() ? "no node has joined yet" : "the schema has " + Wording.names(known);
      throw new MusterException("there is no scheduler " + Texts.quote(named.get()) + "; " + hint);
    }
    return named.map(List::of).orElse(known).stream().map(session::admin).toList();
  }

  final Admin withJob(Session session, String job) {
    String name = Checks.name("job name", job);
    return one(session, session.schedulers().withJob(name), "job " + Texts.quote(name), "jobs");
  }

  final Admin withQueue(Session session, String queue) {
    String name = Checks.name("queue name", queue);
    return one(
        session, session.schedulers().withQueue(name), "queue " + Texts.quote(name), "queues");
  }

  /** For an argument that is a run's id or a queue's name. Digits alone are a run's id. */
  static boolean namesQueue(Session session, String text) {
    return !text.matches("\\d+") && !session.schedulers().withQueue(text).isEmpty();
  }

  static long runId(String text) {
    try {
      return TypedValues.number(text);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(e.getMessage() + ", or a queue's name", e);
    }
  }

  final Admin withRun(Session session, long run) {
    return one(session, session.schedulers().withRun(run), "run " + run, "runs");
  }

  final Admin withNode(Session session, String node) {
    String name = Checks.name("node name", node);
    return one(
        session, session.schedulers().withMember(name), "node " + Texts.quote(name), "status");
  }

  static RunReport report(Session session, Admin admin, long run) {
    return RunReport.read(admin, run, job -> SweepLedger.isRecorded(session, admin, job));
  }

  private Admin one(Session session, List<String> owners, String what, String listing) {
    List<Admin> found =
        all(session).stream().filter(admin -> owners.contains(admin.scheduler())).toList();
    if (found.size() > 1) {
      throw new IllegalArgumentException(
          "%s is in schedulers %s; choose one with --scheduler"
              .formatted(what, Wording.names(owners)));
    }
    if (found.isEmpty()) {
      throw new MusterException(
          owners.isEmpty()
              ? "there is no %s; 'muster %s' lists them".formatted(what, listing)
              : "%s is in scheduler %s; name that with --scheduler"
                  .formatted(what, Wording.names(owners)));
    }
    return found.get(0);
  }
}
