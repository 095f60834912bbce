package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.DatabaseUrl;
import dev.muster.internal.cli.connect.FleetPool;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.RecordedRuns;
import dev.muster.internal.cli.sweep.RecordedSettings;
import dev.muster.internal.cli.sweep.RunOptions;
import dev.muster.internal.cli.sweep.ScheduledWorker;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.cli.sweep.SweepMove;
import dev.muster.internal.cli.sweep.SweepOutcome;
import dev.muster.internal.cli.sweep.SweepWorker;
import dev.muster.internal.cli.sweep.TableChoice;
import dev.muster.internal.text.Texts;
import dev.muster.internal.text.Wording;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.job.RunResult;
import dev.muster.job.RunState;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * A command that works as a node, and keeps a record so that repeating it resumes or joins the
 * work.
 */
abstract class RecordedCommand extends DatabaseCommand {
  /** Beside one for each thread: a node's own two, one kept free, and one for the progress bar. */
  private static final int SPARE_CONNECTIONS = 4;

  // Options without an order show in the order of their fields.
  @Mixin TableChoice tables = new TableChoice();

  @Option(
      names = "--name",
      paramLabel = "NAME",
      order = 700,
      description = "Tells this work from other. Default: ${COMMAND-NAME}-DATABASE.")
  @Nullable String name;

  @Option(
      names = "--dry-run",
      order = 701,
      description = "Show the tables and what would be done, and change nothing.")
  boolean dryRun;

  @Option(
      names = "--again",
      order = 702,
      description = "Do finished work once more, with these --param values.")
  boolean again;

  @Option(
      names = "--accept-tables",
      order = 703,
      description = "After a restore or an upgrade: these are the tables that the sweep began on.")
  boolean acceptTables;

  @Mixin RunOptions running = new RunOptions();
  @Mixin PublicationOption publication = new PublicationOption();
  @Mixin StateOptions state = new StateOptions();

  /** The sessions of the database that was given and of Muster's, and the databases to work on. */
  private record Site(
      Session swept, Session home, Databases databases, SweepLedger ledger, String name) {}

  /** Adds the options that say what is done. Called before any connection is made. */
  abstract void identify(Map<String, String> identity);

  /** Adds what only a connection can tell. */
  void identify(Map<String, String> identity, Session swept) {}

  abstract Job.Builder job(String name, Databases databases, Map<String, String> settings);

  /** Whether doing it all a second time leaves the first time's rows as they are. */
  abstract boolean isRepeatable();

  abstract Exit dryRun(String name, Databases databases, String standing)
      throws InterruptedException;

  /** Throws if a mistake shows, before it is recorded. */
  abstract void tryFirst(Databases databases, boolean begun) throws InterruptedException;

  /** Checks the command's own text. */
  void review(boolean resuming) {}

  /** Checks what every process must, whether it plans or joins. */
  void checkAccess(Databases databases) {}

  boolean amends() {
    return false;
  }

  @Override
  Exit run() throws InterruptedException {
    Map<String, String> identity = new LinkedHashMap<>();
    identify(identity);
    tables.identify(identity);
    state.identify(identity);
    identity.put(SweepLedger.SCHEDULE, running.schedule().isPresent() ? "on" : "");
    if (Stream.of(again, amends(), running.schedule().isPresent()).filter(given -> given).count()
        > 1) {
      throw new IllegalArgumentException(
          "--again, --amend and --schedule do not go together; keep one");
    }
    Optional<DatabaseUrl> elsewhere = state.database(tables.isFleet());
    int poolSize = running.threads() + SPARE_CONNECTIONS;
    try (Session swept = Session.open(database(), schema(), poolSize);
        FleetPool fleet = new FleetPool(this::database, running.threads() + 1);
        Session other = elsewhere.map(url -> Session.open(url, schema(), poolSize)).orElse(null)) {
      swept.notes().forEach(Terminal::note);
      identity.put(SweepMove.DATABASE, other == null ? "" : SweepMove.place(swept));
      identify(identity, swept);
      Session home = Objects.requireNonNullElse(other, swept);
      Databases databases =
          state.fenced(tables.databases(swept, fleet), other != null || tables.isFleet());
      String command = getClass().getAnnotation(Command.class).name();
      String usual = command + "-" + swept.doctor().server().database();
      String job =
          running.build(job(Objects.requireNonNullElse(name, usual), databases, Map.of())).name();
      return resume(new Site(swept, home, databases, new SweepLedger(home, job), job), identity);
    }
  }

  private Exit resume(Site site, Map<String, String> identity) throws InterruptedException {
    Optional<SweepLedger.Entry> last = findOwn(site, identity);
    boolean scheduled = running.schedule().isPresent();
    Optional<SweepLedger.Entry> open =
        last.filter(
            entry -> entry.finishedAt().isEmpty() && entry.option(SweepLedger.SCHEDULE).isEmpty());
    if (amends() && open.isEmpty()) {
      throw new MusterException(
          "--amend is for unfinished work, and none is named "
              + Texts.quote(site.name())
              + "; give its --name, or leave the option out");
    }
    if (!dryRun && last.isPresent() && open.isEmpty() && !again && !scheduled) {
      site.ledger().finish(last.get());
      Instant at = last.get().finishedAt().orElseThrow();
      return show(
          SweepOutcome.alreadyDoneJson(site.name(), at),
          "Sweep %s finished at %s, so nothing was changed. To apply it once more, add --again."
              .formatted(site.name(), Wording.time(at)));
    }
    review(open.isPresent() && !again && !amends());
    boolean isNew = last.filter(entry -> !scheduled || isSame(entry, identity)).isEmpty();
    if (dryRun || isNew) {
      tables.refuseMistypedExclusion(site.databases());
    }
    if (dryRun) {
      return dryRun(
          site.name(),
          site.databases(),
          isNew || scheduled ? "new" : open.isEmpty() ? "finished" : "unfinished");
    }
    boolean oneMore = again && open.isPresent() && followsOpen(site.ledger(), open.get());
    prepare(site, isNew || amends(), last);
    if (acceptTables) {
      open.ifPresent(site.ledger()::acceptTables);
    }
    SweepLedger.Entry entry =
        open.isPresent() || (scheduled && !isNew)
            ? last.orElseThrow()
            : site.ledger().begin(identity, RecordedSettings.of(site.swept()), last);
    return work(
        site, identity, amends() ? site.ledger().amendSql(entry, identity) : entry, oneMore);
  }

  /** The record of that name. Throws unless it is this command's, but for what may change now. */
  private Optional<SweepLedger.Entry> findOwn(Site site, Map<String, String> identity) {
    Optional<SweepLedger.Entry> found = site.ledger().find();
    if (found.isEmpty()) {
      if (acceptTables) {
        // A database that was restored under another name gives its sweep another default name.
        throw new MusterException(
            "--accept-tables is for a sweep that has begun, and none is named %s; give its --name, or leave the option out to start from the first row"
                .formatted(Texts.quote(site.name())));
      }
      return found;
    }
    SweepLedger.Entry last = found.get();
    boolean finished = last.finishedAt().isPresent();
    boolean replaces =
        running.schedule().isPresent()
            && (finished || !last.option(SweepLedger.SCHEDULE).isEmpty())
            && !site.ledger().hasProcess()
            && !site.ledger().hasOpenRun();
    Predicate<String> mayChange =
        option ->
            (replaces && !option.equals(SweepMove.DATABASE))
                || (amends() && option.equals(SweepLedger.SQL))
                || (again && finished && option.equals("--param"));
    Map<String, String> expected = new LinkedHashMap<>(identity);
    expected.replaceAll((option, value) -> mayChange.test(option) ? last.option(option) : value);
    Optional<String> progress = state.tableSchema(!site.home().equals(site.swept()));
    SweepMove move = new SweepMove(site.swept(), site.home(), site.ledger(), progress);
    return move.check(last, expected, acceptTables) && !dryRun
        ? Optional.of(move.follow(last, expected))
        : found;
  }

  private static boolean isSame(SweepLedger.Entry entry, Map<String, String> identity) {
    return identity.entrySet().stream()
        .allMatch(one -> entry.option(one.getKey()).equals(one.getValue()));
  }

  private void prepare(Site site, boolean untried, Optional<SweepLedger.Entry> last)
      throws InterruptedException {
    checkAccess(site.databases());
    publication.check(site.home());
    site.databases()
        .progressSchema()
        .ifPresent(
            schema ->
                site.databases()
                    .current()
                    .values()
                    .forEach(pool -> publication.checkTable(pool, schema, "muster_progress")));
    try {
      if (untried) {
        tryFirst(site.databases(), amends());
      }
    } catch (MusterException e) {
      // If another process has started meanwhile, the row may have failed for being changed.
      if (last.isPresent() || site.ledger().find().isEmpty()) {
        throw e;
      }
    }
    if (site.home().doctor().schemaVersion().equals(Optional.of(0))) {
      Terminal.note(
          "Creating the schema %s in database %s, where Muster keeps its progress. --state-url puts it elsewhere."
              .formatted(
                  Texts.quote(schema()), Texts.quote(site.home().doctor().server().database())));
    }
    site.home().feature().migrate();
  }

  private Exit work(
      Site site, Map<String, String> identity, SweepLedger.Entry entry, boolean oneMore)
      throws InterruptedException {
    RecordedSettings recorded = entry.recorded().missingFrom(site.swept());
    if (!recorded.settings().isEmpty()) {
      Terminal.note(
          "The statement runs with " + recorded.describe() + ", as when the sweep began.");
    }
    Job job = running.build(job(site.name(), site.databases(), recorded.settings()));
    if (job.schedule().isPresent()) {
      new ScheduledWorker(site.home(), job, result -> report(site, result)).work(running.threads());
    }
    RunResult result =
        new SweepWorker(site.home(), site.ledger(), job, entry).work(running.threads());
    if (oneMore && result.succeeded()) {
      Terminal.note("The earlier application is finished. Now the one that --again asks for.");
      return work(
          site,
          identity,
          site.ledger().begin(identity, RecordedSettings.of(site.swept()), Optional.of(entry)),
          false);
    }
    return report(site, result).conclude(again && !isRepeatable());
  }

  private SweepOutcome report(Site site, RunResult result) {
    SweepOutcome outcome = SweepOutcome.read(site.home(), result);
    show(outcome.json(site.name()), outcome.report()::print);
    return outcome;
  }

  /**
   * Whether --again needs an application after the open one, whose keys were bounded when it began.
   * Nothing tells the next night's command from a retry of the last, so a second pass is made only
   * where it does no harm.
   */
  private boolean followsOpen(SweepLedger ledger, SweepLedger.Entry open) {
    Optional<RecordedRuns.Brief> run = ledger.brief(open);
    if (run.isEmpty() || isRepeatable()) {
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
}
