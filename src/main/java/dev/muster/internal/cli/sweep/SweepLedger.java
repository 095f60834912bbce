package dev.muster.internal.cli.sweep;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.admin.Admin;
import dev.muster.admin.RunInfo;
import dev.muster.admin.RunQuery;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.store.shared.DataStore;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import dev.muster.job.RunState;
import java.time.DateTimeException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A sweep's record in the shared data, which outlives its runs.
 *
 * <p>The record names a firing, and a firing has one run at most. So all processes that read the
 * record work on the same run. The record changes only by compare-and-set, and takes a new firing
 * only after the last one's run succeeded.
 */
public final class SweepLedger {
  /** Apart from the application's, so that a passing process never leads those nodes. */
  public static final String SCHEDULER = "sweeps";

  public static final String SQL = "--sql";
  public static final String SCHEDULE = "--schedule";

  private static final String KEY = "muster.sweeps";

  private final Session session;
  private final Admin admin;

  /** Not through the feature, which refuses a schema that has yet to be migrated. */
  private final DataStore data;

  private final RecordedRuns runs;
  private final String name;

  /**
   * The record, with the text that a compare-and-set must expect.
   *
   * @param recorded the settings of the process that began this application
   */
  public record Entry(
      String stored,
      JsonNode identity,
      RecordedSettings recorded,
      Instant firing,
      Optional<Instant> finishedAt) {
    /** What it has on record for the option, or the empty string. */
    public String option(String name) {
      return identity.path(name).asText("");
    }
  }

  public SweepLedger(Session session, String name) {
    this.session = session;
    this.admin = session.admin(SCHEDULER);
    this.data = new DataStore(session.sql());
    this.runs = new RecordedRuns(session.sql().forScheduler(SCHEDULER), name);
    this.name = name;
  }

  /** Whether {@code muster sweep} runs the job. An application's scheduler may have any name. */
  public static boolean isRecorded(Session session, Admin admin, String job) {
    return admin.scheduler().equals(SCHEDULER)
        && new DataStore(session.sql()).get(KEY, job).isPresent();
  }

  /** The settled record. Every version of the schema can hold one. */
  public Optional<Entry> find() {
    return session.doctor().schemaVersion().orElse(0) == 0
        ? Optional.empty()
        : read().map(this::settled);
  }

  private Optional<Entry> read() {
    return data.get(KEY, name).map(this::parse);
  }

  /** The firing's run, unless it has yet to be made or has been pruned. */
  public Optional<RunInfo> run(Entry entry) {
    return admin.runs(RunQuery.all().job(name)).stream()
        .filter(run -> run.cause() == RunInfo.Cause.CALL && run.fireTime().equals(entry.firing()))
        .findFirst();
  }

  /** As {@link #run}, in any version of the schema. */
  public Optional<RecordedRuns.Brief> brief(Entry entry) {
    return runs.of(entry.firing());
  }

  /** The record, marked finished if its run succeeded and no process lived to say so. */
  Entry settled(Entry entry) {
    Optional<Instant> finishedAt = entry.finishedAt().or(() -> succeededAt(entry));
    return new Entry(
        entry.stored(), entry.identity(), entry.recorded(), entry.firing(), finishedAt);
  }

  private Optional<Instant> succeededAt(Entry entry) {
    return brief(entry)
        .filter(run -> run.state() == RunState.SUCCEEDED)
        .flatMap(RecordedRuns.Brief::finishedAt);
  }

  /** Records a first or a further application. Returns that, or what another process recorded. */
  public Entry begin(
      Map<String, String> identity, RecordedSettings settings, Optional<Entry> last) {
    Instant now = session.now().truncatedTo(ChronoUnit.SECONDS);
    Instant firing =
        last.map(entry -> entry.firing().plusSeconds(1)).filter(now::isBefore).orElse(now);
    ObjectNode options = JsonShapes.object();
    identity.forEach(options::put);
    write(last.map(Entry::stored).orElse(null), options, settings, firing, Optional.empty());
    Entry entry = reread();
    requireSame(entry, identity);
    // The write may have lost only to a note that the last application finished.
    return last.map(Entry::firing).equals(Optional.of(entry.firing()))
        ? begin(identity, settings, Optional.of(entry))
        : entry;
  }

  /** Writes down a success, so that it is known when the run is gone. */
  public void finish(Entry entry) {
    Optional<Instant> finishedAt = settled(entry).finishedAt();
    write(entry.stored(), entry.identity(), entry.recorded(), entry.firing(), finishedAt);
  }

  /** Gives the rest of an application other SQL. */
  public Entry amendSql(Entry entry, Map<String, String> identity) {
    Entry amended = amend(entry, Map.of(SQL, identity.getOrDefault(SQL, "")));
    requireSame(amended, identity);
    return amended;
  }

  /** Whether another process has given the application other SQL than the entry has. */
  boolean isAmended(Entry entry) {
    return read()
        .filter(
            now ->
                now.firing().equals(entry.firing()) && !now.option(SQL).equals(entry.option(SQL)))
        .isPresent();
  }

  /** Whether the job has a run that is not over. */
  public boolean hasOpenRun() {
    return runs.hasOpenRun();
  }

  /** Records these entries of the identity, unless another process has changed the record. */
  Entry amend(Entry entry, Map<String, String> changes) {
    ObjectNode identity = entry.identity().deepCopy();
    changes.forEach(identity::put);
    write(entry.stored(), identity, entry.recorded(), entry.firing(), entry.finishedAt());
    return settled(reread());
  }

  /** Vouches for the tables that now have the names of those that the firing's run planned. */
  public void acceptTables(Entry entry) {
    run(entry).ifPresent(run -> admin.acceptTables(run.id()));
  }

  /** The record, which is known to have been there. */
  private Entry reread() {
    String deleted = "the record of sweep " + Texts.quote(name) + " was deleted as it started";
    return read().orElseThrow(() -> new MusterException(deleted));
  }

  /** Whether a process is at work on the sweep, or was until a moment ago. */
  public boolean hasProcess() {
    return runs.hasProcess();
  }

  void requireSame(Entry entry, Map<String, String> identity) {
    List<String> differences = new ArrayList<>();
    identity.forEach(
        (option, value) -> {
          String before = entry.identity().path(option).asText("");
          if (!before.equals(value)) {
            differences.add(
                before.isEmpty()
                    ? "no " + option
                    : switch (option) {
                      case "--param" -> "other --param values";
                      case SCHEDULE -> "a " + option;
                      case "--allow-row-security" -> option + " as role " + Texts.quote(before);
                      default -> option + " " + Texts.quote(before);
                    });
          }
        });
    if (!differences.isEmpty()) {
      throw new MusterException(
          (!entry.option(SCHEDULE).isEmpty()
                  ? "sweep %s runs on a schedule, with %s. To change it, let its run end, stop its processes, and start it with --schedule again. Or add --name NAME for another sweep"
                  : settled(entry).finishedAt().isPresent()
                      ? "sweep %s has finished, and had %s. For a new sweep, add --name NAME"
                      : "sweep %s is unfinished, and was started with %s. Repeat that to resume it, or correct its SQL with --amend. Or add --name NAME for a new sweep, which will visit all its rows, changed or not")
              .formatted(Texts.quote(name), String.join(" and ", differences)));
    }
  }

  private void write(
      @Nullable String expected,
      JsonNode identity,
      RecordedSettings recorded,
      Instant firing,
      Optional<Instant> finishedAt) {
    ObjectNode fields = JsonShapes.object();
    recorded.settings().forEach(fields.putObject("settings")::put);
    fields
        .put("zone", recorded.settings().get(RecordedSettings.ZONE)) // where 0.1.0 reads it
        .put("firing", firing.toString())
        .put("finishedAt", finishedAt.map(Instant::toString).orElse(null))
        .set("identity", identity);
    data.compareAndSet(KEY, name, expected, fields.toString());
  }

  private Entry parse(String stored) {
    try {
      JsonNode fields = new ObjectMapper().readTree(stored);
      Map<String, String> settings = new TreeMap<>();
      fields
          .path("settings")
          .properties()
          .forEach(one -> settings.put(one.getKey(), one.getValue().asText()));
      settings.put(RecordedSettings.ZONE, fields.path("zone").asText("UTC"));
      return new Entry(
          stored,
          fields.path("identity"),
          new RecordedSettings(settings),
          Instant.parse(fields.path("firing").asText()),
          Optional.ofNullable(fields.path("finishedAt").textValue()).map(Instant::parse));
    } catch (JsonProcessingException | DateTimeException e) {
      throw new MusterException(
          "the record of sweep %s, under the data key %s, is damaged; restore it, or use another --name"
              .formatted(Texts.quote(name), KEY),
          e);
    }
  }
}
