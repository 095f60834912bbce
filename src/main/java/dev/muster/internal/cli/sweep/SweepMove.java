package dev.muster.internal.cli.sweep;

import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Errors;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * Tells a swept database that has moved to another server from another database of the same name.
 *
 * <p>This is decided before the process joins. In the wrong database it would fail the right one's
 * tasks, and report a run with nothing left to do as its own success.
 *
 * @param progressSchema empty if the swept database has no progress table
 */
public record SweepMove(
    Session swept, Session home, SweepLedger ledger, Optional<String> progressSchema) {
  public static final String DATABASE = "database";

  /** The database that was left still has the run's progress, as it stood then. */
  private static final String LEFT = "left";

  /** One state database can serve many, and shards often share a name. */
  public static String place(Session swept) {
    return swept.doctor().server().database()
        + swept.doctor().systemIdentifier().map(id -> " on system " + id).orElse("");
  }

  /** Throws unless the record is this command's. True if it is, but names the former server. */
  public boolean check(SweepLedger.Entry entry, Map<String, String> identity, boolean accepted) {
    String before = entry.identity().path(DATABASE).asText("");
    String now = identity.getOrDefault(DATABASE, "");
    boolean finished = entry.finishedAt().isPresent();
    // An open run's tasks have the database's name in them.
    boolean moved =
        !before.equals(now)
            && !before.isEmpty()
            && !now.isEmpty()
            && (finished || name(before).equals(name(now)));
    Map<String, String> expected = new LinkedHashMap<>(identity);
    expected.put(DATABASE, before);
    ledger.requireSame(entry, moved ? expected : identity);
    boolean left = entry.identity().path(LEFT).asText("").contains("[" + now + "]");
    if (moved && !accepted && (finished || left || !holdsProgress(entry))) {
      throw new MusterException(
          "the sweep's record is of database %s, and this is %s. For another database, add --name NAME. If it is the same one, restored or upgraded, add --accept-tables once"
              .formatted(Texts.quote(before), Texts.quote(now)));
    }
    return moved;
  }

  /** Gives the record to this database. */
  public SweepLedger.Entry follow(SweepLedger.Entry entry, Map<String, String> identity) {
    String before = entry.identity().path(DATABASE).asText("");
    String now = identity.getOrDefault(DATABASE, "");
    String left = entry.identity().path(LEFT).asText("") + "[" + before + "]";
    SweepLedger.Entry moved = ledger.amend(entry, Map.of(DATABASE, now, LEFT, left));
    ledger.requireSame(moved, identity);
    Terminal.note("The sweep follows its database from " + before + " to " + now + ".");
    return moved;
  }

  /** Only the database that was swept, or a copy of it, has rows for the run. */
  private boolean holdsProgress(SweepLedger.Entry entry) {
    Optional<RecordedRuns.Brief> run = ledger.brief(entry);
    if (run.isEmpty() || progressSchema.isEmpty()) {
      return false;
    }
    return home
        .sql()
        .statement("SELECT uuid FROM muster_runs WHERE id = :id")
        .bind("id", run.get().id())
        .read(row -> row.getObject(1, UUID.class))
        .stream()
        .anyMatch(this::holdsProgress);
  }

  private boolean holdsProgress(UUID run) {
    try {
      return !new Sql(swept.pool(), progressSchema.orElseThrow())
          .statement("SELECT FROM muster_progress WHERE run = :run LIMIT 1")
          .bind("run", run)
          .read(row -> true)
          .isEmpty();
    } catch (MusterException e) {
      if (Errors.hasState(e, SqlStates.UNDEFINED_TABLE, SqlStates.UNDEFINED_SCHEMA)) {
        return false;
      }
      throw e;
    }
  }

  private static String name(String place) {
    return place.replaceFirst(" on system -?\\d+$", "");
  }
}
