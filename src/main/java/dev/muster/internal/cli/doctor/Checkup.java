package dev.muster.internal.cli.doctor;

import dev.muster.admin.Admin;
import dev.muster.admin.JobInfo;
import dev.muster.admin.JobQuery;
import dev.muster.admin.QueueInfo;
import dev.muster.admin.RunInfo;
import dev.muster.admin.TaskQueueInfo;
import dev.muster.internal.admin.DoctorView;
import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.migration.Migrations;
import dev.muster.internal.migration.SchemaCheck;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.RunState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The doctor's checks. They only read. */
public final class Checkup {
  private static final int OLDEST_SERVER = 13;
  private static final int OVERLAPS_WORTH_A_WARNING = 3;

  private final Session session;
  private final DoctorView view;
  private final SchemaCheck.Server server;
  private final Duration longTransaction;
  private final String schema;

  public Checkup(Session session, Duration longTransaction) {
    this.session = session;
    this.view = session.doctor();
    this.server = view.server();
    this.longTransaction = longTransaction;
    this.schema = session.sql().schema();
  }

  public List<Finding> findings() {
    List<Finding> findings = new ArrayList<>(List.of(server(), writable()));
    Optional<Integer> version = view.schemaVersion();
    List<String> missing = view.missingGrants();
    findings.add(schema(version));
    if (!version.equals(Optional.of(0))) {
      findings.add(grants(missing));
    }
    findings.add(pooler());
    findings.addAll(PublicationCheck.findings(session));
    findings.addAll(transactions());
    if (version.orElse(0) >= Migrations.REQUIRED_VERSION
        && missing.stream().noneMatch(grant -> grant.contains("SELECT"))) {
      findings.addAll(jobs());
      findings.addAll(ScheduleCheck.findings(session.sql()));
      findings.addAll(CalendarCheck.findings(session));
    }
    return findings;
  }

  private Finding server() {
    String what = "PostgreSQL " + server.major();
    if (server.major() < OLDEST_SERVER) {
      return Finding.problem(
          "server", what + " is too old.", "upgrade to " + OLDEST_SERVER + " or later.");
    }
    return server.autovacuum()
        ? Finding.ok("server", what + ", database " + server.database() + ".")
        : Finding.warning(
            "server",
            what + " has autovacuum off, so the queue will bloat.",
            "turn it on.",
            "ALTER SYSTEM SET autovacuum = on;",
            "SELECT pg_reload_conf();");
  }

  private Finding writable() {
    if (server.standby()) {
      return Finding.problem(
          "read-only",
          "The server is a standby, on which no node can work.",
          "connect to the primary. If the URL has several hosts, add targetServerType=primary.");
    }
    String role = Identifiers.quote(server.role());
    return server.readOnly()
        ? Finding.problem(
            "read-only",
            "Transactions are read-only, so no node can work.",
            "turn default_transaction_read_only off.",
            "ALTER ROLE " + role + " SET default_transaction_read_only = off;")
        : Finding.ok("read-only", "The server takes writes.");
  }

  private Finding schema(Optional<Integer> found) {
    if (found.isEmpty()) {
      return Finding.warning(
          "schema",
          "The version of schema " + schema + " cannot be read.",
          "grant the rights below, then check again.");
    }
    int version = found.get();
    if (version >= Migrations.REQUIRED_VERSION) {
      String newer = version > Migrations.REQUIRED_VERSION ? ", newer than this release needs" : "";
      return Finding.ok(
          "schema", "Schema %s is at version %s%s.".formatted(schema, version, newer));
    }
    String old =
        "is at version %s and this release needs %s."
            .formatted(version, Migrations.REQUIRED_VERSION);
    return Finding.problem(
        "schema",
        "Schema " + schema + " " + (version == 0 ? "has no Muster tables." : old),
        "migrate it, or check --schema.",
        "muster migrate" + (schema.equals("muster") ? "" : " --schema " + schema));
  }

  private Finding grants(List<String> missing) {
    if (missing.isEmpty()) {
      return Finding.ok("grants", "Role " + server.role() + " has all that a node needs.");
    }
    String target =
        "SCHEMA " + Identifiers.quote(schema) + " TO " + Identifiers.quote(server.role()) + ";";
    String more = ", and rights on " + Wording.count(missing.size() - 1, "more object");
    return Finding.problem(
        "grants",
        "Role %s lacks %s%s."
            .formatted(server.role(), missing.get(0), missing.size() > 1 ? more : ""),
        "run this as the schema's owner.",
        "GRANT USAGE ON " + target,
        "GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN " + target,
        "GRANT USAGE ON ALL SEQUENCES IN " + target);
  }

  private Finding pooler() {
    return view.isBehindPooler()
        ? Finding.warning(
            "pooler",
            "The connection goes through a pooler. Muster works, but a killed node is noticed only when its lease ends, and new work may wait for the next poll.",
            "if that is too slow, connect nodes to the server itself, or shorten the lease.")
        : Finding.ok("pooler", "The connection goes straight to the server.");
  }

  private List<Finding> transactions() {
    List<Finding> findings = new ArrayList<>();
    for (var open : view.longTransactions(longTransaction)) {
      findings.add(
          Finding.warning(
              "transactions",
              "Process %s (role %s, %s) has had a transaction open for %s. Vacuum cannot clean the queue until it ends."
                  .formatted(open.pid(), open.role(), open.state(), Wording.duration(open.age())),
              "let it finish, or end it.",
              "SELECT pg_terminate_backend(" + open.pid() + ");"));
    }
    String scope =
        view.seesAllTransactions() ? "." : ", among this role's. With pg_monitor it would see all.";
    return Finding.orOk(
        findings, "transactions", "None is older than " + Texts.duration(longTransaction) + scope);
  }

  private List<Finding> jobs() {
    List<Finding> nodes = new ArrayList<>();
    List<Finding> overlaps = new ArrayList<>();
    for (String scheduler : session.schedulers().all()) {
      Admin admin = session.feature().admin(scheduler);
      Set<String> open = new HashSet<>();
      for (QueueInfo work : admin.queues()) {
        if (!(work instanceof TaskQueueInfo queue)) {
          open.add(work.job());
        } else if (queue.liveNodes() == 0 && !queue.paused() && queue.waitingTasks() > 0) {
          nodes.add(
              Finding.problem(
                  "nodes",
                  "Queue %s of %s has tasks waiting, but no live node has the queue."
                      .formatted(queue.job(), scheduler),
                  "start a node that has it, or check the name that its producers use."));
        }
      }
      for (JobInfo job : Session.jobs(admin, JobQuery.all())) {
        if (job.liveNodes() == 0
            && !job.paused()
            && (job.schedule().isPresent() || open.contains(job.name()))) {
          nodes.add(withoutNode(scheduler, job));
        }
        long overlapped =
            job.recentRuns().stream().filter(run -> overlapped(run, job.recentRuns())).count();
        if (overlapped >= OVERLAPS_WORTH_A_WARNING) {
          overlaps.add(
              Finding.warning(
                  "overlap",
                  "In %s of its last %s runs, job %s of %s fired while an earlier run was still going."
                      .formatted(overlapped, job.recentRuns().size(), job.name(), scheduler),
                  "fire it less often, use a fixed delay, or add threads or nodes."));
        }
      }
    }
    return Stream.concat(
            Finding.orOk(nodes, "nodes", "No job is waiting for a node.").stream(),
            Finding.orOk(overlaps, "overlap", "No schedule keeps overlapping.").stream())
        .toList();
  }

  private Finding withoutNode(String scheduler, JobInfo job) {
    if (scheduler.equals(SweepLedger.SCHEDULER) && job.schedule().isEmpty()) {
      return Finding.warning(
          "nodes",
          "Sweep " + job.name() + " is unfinished, and no process is working on it.",
          "repeat its 'muster sweep' command.");
    }
    return Finding.problem(
        "nodes",
        "Job %s of %s has %s, but no live node has the job."
            .formatted(
                job.name(), scheduler, job.schedule().isPresent() ? "a schedule" : "an open run"),
        "start a node that has it. If it is gone for good, use 'muster remove'.");
  }

  /** Whether it was skipped for overlap, or fired while another run was open. */
  private static boolean overlapped(RunInfo run, List<RunInfo> recent) {
    Predicate<RunInfo> stillOpen =
        earlier ->
            earlier.id() < run.id()
                && earlier.state() != RunState.SKIPPED
                && earlier.fireTime().isBefore(run.fireTime())
                && earlier.finishedAt().map(run.fireTime()::isBefore).orElse(true);
    return run.cause() == RunInfo.Cause.SCHEDULE
        && (run.state() == RunState.SKIPPED || recent.stream().anyMatch(stillOpen));
  }
}
