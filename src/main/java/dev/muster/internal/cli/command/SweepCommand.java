package dev.muster.internal.cli.command;

import dev.muster.admin.RunInfo;
import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.RecordedSettings;
import dev.muster.internal.cli.sweep.SweepChange;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.cli.sweep.SweepMove;
import dev.muster.internal.cli.sweep.SweepOutcome;
import dev.muster.internal.cli.sweep.SweepPace;
import dev.muster.internal.cli.sweep.SweepSql;
import dev.muster.internal.cli.sweep.SweepTrial;
import dev.muster.internal.cli.sweep.SweepWorker;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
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
public final class SweepCommand extends DatabaseCommand {
  /** Beside one for each thread: a node's own two, one kept free, and one for the progress bar. */
  private static final int SPARE_CONNECTIONS = 4;

  // Options without an order show in the order of their fields.
  @Mixin SweepChange change = new SweepChange();

  @Mixin PublicationOption publication = new PublicationOption();

  @Option(
      names = "--name",
      paramLabel = "NAME",
      description = "Tells this sweep from others. Default: sweep-DATABASE.")
  @Nullable String name;

  @Option(
      names = "--dry-run",
      description = "Show the tables, keys and query plan, and try one batch and roll it back.")
  boolean dryRun;

  @Option(names = "--again", description = "Apply a finished sweep once more.")
  boolean again;

  @Option(
      names = "--accept-tables",
      description = "After a restore or an upgrade: these are the tables that the sweep began on.")
  boolean acceptTables;

  @Mixin SweepPace pace = new SweepPace();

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
      identity.put(SweepMove.DATABASE, SweepMove.place(swept));
      try (Session home = Session.open(state.get(), schema(), poolSize)) {
        return sweep(swept, home, identity);
      }
    }
  }

  private Optional<DatabaseUrl> stateDatabase() {
    String source = stateUrl == null ? "MUSTER_STATE_URL" : "--state-url";
    Optional<DatabaseUrl> state =
        Optional.ofNullable(stateUrl)
            .or(() -> variable("MUSTER_STATE_URL"))
            .map(text -> DatabaseUrl.of(source, text, System.getenv()));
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
    identity.putIfAbsent(SweepMove.DATABASE, "");
    // Checkpoints live in one of three places, and a sweep that looked in another would start over.
    identity.put("--at-least-once", atLeastOnce ? "on" : "");
    identity.put(
        "--progress-schema",
        progressSchema == null || progressSchema.equals("public") ? "" : progressSchema);
    identity.put("--allow-row-security", change.allowRowSecurity ? viewer(swept) : "");
    Optional<String> tableSchema =
        home.equals(swept) || atLeastOnce
            ? Optional.empty()
            : Optional.of(Objects.requireNonNullElse(progressSchema, "public"));
    Databases plain = Databases.of(database, swept.pool());
    Databases databases =
        atLeastOnce
            ? plain.withAtLeastOnce()
            : tableSchema.map(plain::withProgressTable).orElse(plain);
    Supplier<Sweep> sweep = () -> pace.apply(change.over(databases));
    Job job =
        pace.build(sweep.get().job(name == null ? "sweep-" + database : name, change.statement()));
    SweepLedger ledger = new SweepLedger(home, job.name());
    SweepSql sql = SweepSql.of(change.statement());
    change.warnOfUnusedParameters(sql);

    Optional<SweepLedger.Entry> last = ledger.find();
    if (acceptTables && last.isEmpty()) {
      // A database that was restored under another name gives its sweep another default name.
      throw new MusterException(
          "--accept-tables is for a sweep that has begun, and none is named %s; give its --name, or leave the option out to start from the first row"
              .formatted(Texts.quote(job.name())));
    }
    SweepMove move = new SweepMove(swept, home, ledger, tableSchema);
    if (last.isPresent() && move.check(last.get(), identity, acceptTables) && !dryRun) {
      last = Optional.of(move.follow(last.get(), identity));
    }
    Optional<SweepLedger.Entry> open = last.filter(entry -> entry.finishedAt().isEmpty());
    if (!dryRun && last.isPresent() && open.isEmpty() && !again) {
      ledger.finish(last.get());
      Instant at = last.get().finishedAt().orElseThrow();
      return show(
          SweepOutcome.alreadyDoneJson(job, at),
          "Sweep %s finished at %s, so nothing was changed. To apply it once more, add --again."
              .formatted(job.name(), Wording.time(at)));
    }
    checkReturning(sql, open.isPresent() && !again);
    if (dryRun) {
      SweepTrial trial = SweepTrial.of(sweep.get(), change);
      String standing = last.isEmpty() ? "new" : open.isEmpty() ? "finished" : "unfinished";
      return show(trial.json(job.name(), standing), () -> trial.print(job.name(), standing));
    }
    boolean oneMore = again && open.isPresent() && followsOpen(ledger, open.get(), sql);
    SweepTrial.checkRole(sweep.get(), swept.pool(), pace.maxReplicaLag != null);
    publication.check(home);
    tableSchema.ifPresent(schema -> publication.checkProgressTable(swept, schema));
    if (last.isEmpty()) {
      tryFirst(sweep, ledger);
    }
    home.feature().migrate();
    if (acceptTables) {
      open.ifPresent(ledger::acceptTables);
    }
    SweepLedger.Entry entry =
        open.isPresent() ? open.get() : ledger.begin(identity, RecordedSettings.of(swept), last);
    RunResult result = worker(swept, home, ledger, sweep.get(), job, entry).work(pace.threads());
    if (oneMore && result.succeeded()) {
      Terminal.note("The earlier application is finished. Now the one that --again asks for.");
      entry = ledger.begin(identity, RecordedSettings.of(swept), Optional.of(entry));
      result = worker(swept, home, ledger, sweep.get(), job, entry).work(pace.threads());
    }
    SweepOutcome outcome = SweepOutcome.read(home, result);
    show(outcome.json(job), outcome.report()::print);
    return outcome.conclude(again && !sql.isRepeatable());
  }

  /** A sweep that 0.1.0 began may still be finished. */
  private static void checkReturning(SweepSql sql, boolean resuming) {
    if (!sql.discardsRows()) {
      return;
    }
    if (!resuming) {
      throw new IllegalArgumentException(
          "the SQL returns the rows that it changes, but a sweep prints none, so they would be lost; leave RETURNING out, or keep them with WITH gone AS (DELETE ... RETURNING *) INSERT INTO archive SELECT * FROM gone");
    }
    Terminal.note("Warning: the rows that the SQL returns are not printed or kept.");
  }

  /**
   * Whether --again needs an application after the open one, whose keys were bounded when it began.
   * Nothing tells the next night's command from a retry of the last, so a second pass is made only
   * where it does no harm.
   */
  private static boolean followsOpen(SweepLedger ledger, SweepLedger.Entry open, SweepSql sql) {
    Optional<RunInfo> run = ledger.run(open);
    if (run.isEmpty() || sql.isRepeatable()) {
      return run.isPresent();
    }
    RunState state = run.get().state();
    String began = Wording.time(open.firing());
    if (state == RunState.SUCCEEDED || (!state.isOver() && ledger.hasProcess())) {
      Terminal.note("--again joins the application of " + began + ", and starts no other.");
      return false;
    }
    throw new MusterException(
        "the application of %s is unfinished, and a further one may change its rows twice. Finish it with the same command without --again; then --again applies the sweep once more"
            .formatted(began));
  }

  private void tryFirst(Supplier<Sweep> sweep, SweepLedger ledger) {
    try {
      SweepTrial.checkFirstRows(sweep, change, pace);
    } catch (MusterException e) {
      // If another process has started meanwhile, the row may have failed for being changed.
      if (ledger.find().isEmpty()) {
        throw e;
      }
    }
  }

  private SweepWorker worker(
      Session swept,
      Session home,
      SweepLedger ledger,
      Sweep sweep,
      Job job,
      SweepLedger.Entry entry) {
    RecordedSettings recorded = entry.recorded().missingFrom(swept);
    Job toRun = job;
    if (!recorded.settings().isEmpty()) {
      Terminal.note(
          "The statement runs with " + recorded.describe() + ", as when the sweep began.");
      toRun = pace.build(sweep.job(job.name(), recorded.handler(change.statement())));
    }
    return new SweepWorker(home, ledger, toRun, entry);
  }

  /** What decides the rows that a policy shows. Processes that differ in it would leave gaps. */
  private String viewer(Session swept) {
    String options = database().properties().get("options");
    return swept.doctor().server().role() + (options == null ? "" : " " + options);
  }
}
