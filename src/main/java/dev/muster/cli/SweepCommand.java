package dev.muster.cli;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.store.Migrations;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.RunResult;
import dev.muster.sweep.BatchHandler;
import dev.muster.sweep.Sweep;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "sweep",
    description = {
      "Run SQL over tables in batches, changing each row once.",
      "",
      "  muster sweep --url postgres://app@db/shop --tables 'orders_*' \\",
      "      --sql 'UPDATE {table} SET cents = amount * 100 WHERE {range}'",
      "",
      "Repeat the command to resume it, or on another machine to join in. Once it has succeeded, repeating it changes nothing. It creates Muster's schema if need be."
    })
final class SweepCommand extends DatabaseCommand {
  /** Beside one for each thread: a node's own two, one kept free, and one for the progress bar. */
  private static final int SPARE_CONNECTIONS = 4;

  @Mixin SweepChange change = new SweepChange();
  @Mixin SweepPace pace = new SweepPace();

  @Option(
      names = "--name",
      paramLabel = "NAME",
      order = 20,
      description = "Tells this sweep from others. Default: sweep-DATABASE.")
  @Nullable String name;

  @Option(
      names = "--dry-run",
      order = 21,
      description = "Show the tables, keys and query plan, and try one batch and roll it back.")
  boolean dryRun;

  @Option(names = "--again", order = 22, description = "Apply a finished sweep once more.")
  boolean again;

  @Option(
      names = "--state-url",
      paramLabel = "URL",
      order = 810,
      description =
          "Keep Muster's schema in this database. The swept one gets only a small progress table. Default: MUSTER_STATE_URL.")
  @Nullable String stateUrl;

  @Option(
      names = "--progress-schema",
      paramLabel = "NAME",
      order = 811,
      description = "The schema for that table. Default: public.")
  @Nullable String progressSchema;

  @Option(
      names = "--at-least-once",
      order = 812,
      description = "Do without that table. A crash may then repeat a batch.")
  boolean atLeastOnce;

  @Override
  Exit run() throws InterruptedException {
    Map<String, String> identity = change.identity();
    Optional<DatabaseUrl> state = stateDatabase();
    int poolSize = pace.threads() + SPARE_CONNECTIONS;
    try (Session swept = Session.open(database(), schema(), poolSize)) {
      swept.notes().forEach(Terminal::note);
      if (state.isEmpty()) {
        return sweep(swept, swept, identity);
      }
      // One state database can serve many, and shards often share a name.
      identity.put(
          "database",
          swept.doctor().server().database()
              + swept.doctor().systemIdentifier().map(id -> " on system " + id).orElse(""));
      try (Session home = Session.open(state.get(), schema(), poolSize)) {
        return sweep(swept, home, identity);
      }
    }
  }

  private Optional<DatabaseUrl> stateDatabase() {
    Optional<DatabaseUrl> state =
        Optional.ofNullable(stateUrl)
            .or(() -> variable("MUSTER_STATE_URL"))
            .map(
                text ->
                    DatabaseUrl.of(
                        stateUrl == null ? "MUSTER_STATE_URL" : "--state-url",
                        text,
                        System.getenv()));
    if ((atLeastOnce || progressSchema != null)
        && (state.isEmpty() || (atLeastOnce && progressSchema != null))) {
      throw new IllegalArgumentException(
          "--progress-schema and --at-least-once go with --state-url, and not with each other");
    }
    return state;
  }

  private Exit sweep(Session swept, Session home, Map<String, String> identity)
      throws InterruptedException {
    String database = swept.doctor().server().database();
    identity.putIfAbsent("database", "");
    // Checkpoints live in one of three places, and a sweep that looked in another would start over.
    identity.put("--at-least-once", atLeastOnce ? "on" : "");
    identity.put(
        "--progress-schema",
        progressSchema == null || progressSchema.equals("public") ? "" : progressSchema);
    identity.put("--allow-row-security", change.allowRowSecurity ? viewer(swept) : "");
    Databases databases = fenced(Databases.of(database, swept.pool()), !home.equals(swept));
    Supplier<Sweep> sweep = () -> pace.apply(change.over(databases));
    Job job =
        pace.build(sweep.get().job(name == null ? "sweep-" + database : name, change.statement()));
    SweepLedger ledger = new SweepLedger(home, job.name());
    Supplier<Optional<SweepLedger.Entry>> recorded =
        () ->
            home.doctor().schemaVersion().orElse(0) < Migrations.REQUIRED_VERSION
                ? Optional.empty()
                : ledger.read().map(ledger::settled);

    Optional<SweepLedger.Entry> last = recorded.get();
    last.ifPresent(entry -> ledger.requireSame(entry, identity));
    if (dryRun) {
      SweepTrial trial = SweepTrial.of(sweep.get(), change);
      String standing =
          last.map(entry -> entry.finishedAt().isPresent() ? "finished" : "unfinished")
              .orElse("new");
      show(() -> trial.json(job.name(), standing), () -> trial.print(job.name(), standing));
      return Exit.DONE;
    }
    if (last.isPresent() && last.get().finishedAt().isPresent() && !again) {
      return alreadyDone(ledger, job, last.get());
    }
    SweepTrial.checkRole(sweep.get(), swept.pool(), pace.maxReplicaLag != null);
    if (last.isEmpty()) {
      try {
        SweepTrial.checkOneRow(sweep.get(), change, pace.skipBadRows != null);
      } catch (MusterException e) {
        // If another process has started meanwhile, the row may have failed for being changed.
        if (recorded.get().isEmpty()) {
          throw e;
        }
      }
    }
    home.feature().migrate();
    String zone = SweepZone.of(swept);
    SweepLedger.Entry entry =
        last.filter(found -> found.finishedAt().isEmpty())
            .orElseGet(() -> ledger.begin(identity, zone, last));
    if (!entry.zone().equals(zone)) {
      Terminal.note(
          "The statement runs in time zone " + entry.zone() + ", as when the sweep began.");
      BatchHandler inZone = SweepZone.handler(entry.zone(), change.statement());
      return work(home, ledger, pace.build(sweep.get().job(job.name(), inZone)), entry);
    }
    return work(home, ledger, job, entry);
  }

  private Exit work(Session home, SweepLedger ledger, Job job, SweepLedger.Entry entry)
      throws InterruptedException {
    // The outcome is the result's: by the time of the report, another process may have reopened the
    // run.
    RunResult result = new SweepWorker(home, ledger, job, entry).work(pace.threads());
    RunReport report = RunReport.read(home.feature().admin(SweepLedger.SCHEDULER), result.runId());
    show(
        () ->
            result(job, Wording.word(result.state()), report.progress().run().finishedAt())
                .set("run", report.json()),
        report::print);
    if (result.succeeded()) {
      return Exit.DONE;
    }
    Terminal.note("Finished batches are kept. Repeat the command to go on from there.");
    return Exit.FAILED;
  }

  /** What decides the rows that a policy shows. Processes that differ in it would leave gaps. */
  private String viewer(Session swept) {
    String options = database().properties().get("options");
    return swept.doctor().server().role() + (options == null ? "" : " " + options);
  }

  private Databases fenced(Databases databases, boolean apart) {
    if (!apart) {
      return databases;
    }
    return atLeastOnce
        ? databases.withAtLeastOnce()
        : databases.withProgressTable(Objects.requireNonNullElse(progressSchema, "public"));
  }

  private Exit alreadyDone(SweepLedger ledger, Job job, SweepLedger.Entry entry) {
    ledger.finish(entry);
    show(
        () -> result(job, "already_done", entry.finishedAt()).putNull("run"),
        () ->
            Terminal.print(
                "Sweep %s finished at %s, so nothing was changed. To apply it once more, add --again."
                    .formatted(job.name(), Wording.time(entry.finishedAt().orElseThrow()))));
    return Exit.DONE;
  }

  private static ObjectNode result(Job job, String outcome, Optional<Instant> finishedAt) {
    return JsonShapes.object()
        .put("name", job.name())
        .put("outcome", outcome)
        .put("finishedAt", finishedAt.map(Instant::toString).orElse(null));
  }
}
