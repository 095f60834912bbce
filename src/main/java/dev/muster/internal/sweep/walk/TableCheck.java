package dev.muster.internal.sweep.walk;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.Place;
import dev.muster.internal.catalog.TableFacts;
import dev.muster.internal.store.task.SweptTableStore;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.key.Route;
import dev.muster.internal.sweep.key.SweepSettings;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.internal.transaction.TableRecords;
import dev.muster.job.MusterException;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.function.LongPredicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares a task's table with its run's record, before the first batch and whenever a batch finds
 * that something has changed. A name is never trusted alone: it must lead to the recorded table, or
 * to the one that the table's anchor has followed through a dump and restore. The connection must
 * be in auto-commit mode.
 */
public record TableCheck(
    SweepSettings settings, TableRecords records, KeyedTable table, Connection connection) {
  private static final Logger LOG = LoggerFactory.getLogger(TableCheck.class);
  private static final String ACCEPT_HINT =
      "if it holds the same rows under the same keys, "
          + ErrorCode.TABLE_REPLACED.advise(
              "say so with Admin.acceptTables(runId), and retry the run");

  public static TableRecord record(Place place, TableFacts facts, Optional<CatalogEntry> parent) {
    return new TableRecord(
        facts.table().quoted(),
        place,
        facts.table().oid(),
        parent.map(CatalogEntry::quoted).orElse(""),
        parent.map(CatalogEntry::oid).orElse(0L),
        facts.keyColumns(),
        facts.keyOrder());
  }

  /**
   * The way to the table's rows. Empty if it was dropped or detached, which is then on record.
   *
   * @throws MusterException if going on could miss rows or change the wrong ones
   */
  Optional<Route> confirm() throws SQLException {
    TableName name = table.name();
    Place place = Place.of(connection);
    Optional<TableFacts> named =
        TableFacts.named(name.database(), name.schema(), name.name(), table.key(), connection);
    SweptTableStore.Entry entry = records.find(name);
    TableRecord planned = entry.record().orElseGet(() -> adopt(place, named));
    long oid =
        entry.accepted() && named.isPresent()
            ? named.get().table().oid()
            : locate(planned, place, named, entry.accepted());
    boolean moved = oid != planned.oid() || !place.matches(planned.place());
    boolean keptName = named.filter(found -> found.table().oid() == oid).isPresent();
    Optional<TableFacts> found =
        keptName ? named : TableFacts.withOid(name.database(), oid, table.key(), connection);
    if (found.isEmpty()) {
      if (named.isPresent()) {
        throw refusal(
            "was dropped, and another table now has its name; "
                + ACCEPT_HINT
                + ", or else start a new run");
      }
      if (parentHasSuccessor(planned, moved)) {
        throw refusal("was dropped, and another table now has its parent's name; start a new run");
      }
      return leave("it was dropped");
    }
    TableFacts facts = found.get();
    if (entry.accepted() && facts.hasHeirs() && !table.hasHeirs()) {
      throw refusal(
          "now has partitions or heirs, whose rows this run would not visit; start a new run");
    }
    Optional<CatalogEntry> parent =
        facts.ancestors().stream()
            .filter(
                ancestor ->
                    ancestor.quoted().equals(planned.parent())
                        || (!moved && ancestor.oid() == planned.parentOid()))
            .findFirst();
    if (parent.isEmpty() && !planned.parent().isEmpty()) {
      return leave("it was detached from " + planned.parent());
    }
    if (!keptName) {
      throw refusal(
          "was renamed to "
              + Texts.oneLine(facts.table().quoted())
              + "; give it its name back and retry the run, or start a new run");
    }
    requireSameKey(planned, facts, moved || entry.accepted());
    TableRecord now = record(place, facts, parent);
    if (entry.accepted() || !entry.record().equals(Optional.of(now))) {
      records.record(name.database(), List.of(now));
    }
    return Optional.of(Route.of(settings, facts, parent, settings.lockTimeout(), connection));
  }

  /** 0.1.0 recorded only the table's oid and its key's types, so the rest is taken as it is now. */
  private TableRecord adopt(Place place, Optional<TableFacts> named) {
    LongPredicate planned = oid -> oid == table.oid() || records.wasRestoredWithRun(oid, place);
    return named
        .filter(facts -> planned.test(facts.table().oid()))
        .map(facts -> record(place, facts, settings.selection().parent(facts)))
        .orElseGet(() -> new TableRecord(table.name().quoted(), place, table.oid(), "", 0, "", ""));
  }

  /** The oid that the planned table has now, if it still exists. */
  private long locate(
      TableRecord planned, Place place, Optional<TableFacts> named, boolean accepted) {
    boolean here = place.matches(planned.place());
    if (here && named.filter(facts -> facts.table().oid() == planned.oid()).isPresent()) {
      return planned.oid();
    }
    Optional<Long> anchor = records.anchor(table.name(), place);
    if (anchor.isEmpty() && !here && !accepted) {
      throw refusal(
          "was planned in another database than the one which that name reaches now; point the name back, or "
              + ACCEPT_HINT);
    }
    return anchor.orElse(here ? planned.oid() : 0);
  }

  private boolean parentHasSuccessor(TableRecord planned, boolean moved) throws SQLException {
    String sql = "SELECT to_regclass(?)::oid <> " + planned.parentOid() + "::oid";
    BoundSql replaced = new BoundSql(sql, SqlValues.typed("text", planned.parent()));
    return !moved
        && !planned.parent().isEmpty()
        && replaced.one(connection, row -> row.getBoolean(1));
  }

  private void requireSameKey(TableRecord planned, TableFacts facts, boolean remade) {
    if (!planned.keyOrder().isEmpty() && !facts.keepsOrder(planned.keyOrder())) {
      throw refusal(
          "had the key (%s) and now has (%s), a change of type or collation after which its ranges may no longer cover its rows; change it back and retry the run, or start a new run"
              .formatted(Texts.oneLine(planned.keyOrder()), Texts.oneLine(facts.keyOrder())));
    }
    if (!remade && !planned.keyColumns().equals(facts.keyColumns())) {
      throw refusal(
          "has another column under the name of its key; "
              + ACCEPT_HINT
              + ", or else start a new run");
    }
  }

  private Optional<Route> leave(String why) {
    LOG.warn(
        "The sweep leaves table {} unfinished, because {}",
        Texts.oneLine(table.name().database() + "." + table.name()),
        Texts.oneLine(why));
    records.leave(table.name(), why);
    return Optional.empty();
  }

  private MusterException refusal(String what) {
    return new MusterException(
        "table %s in %s %s"
            .formatted(
                Texts.oneLine(table.name().quoted()), Texts.quote(table.name().database()), what));
  }
}
