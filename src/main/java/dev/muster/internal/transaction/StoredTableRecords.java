package dev.muster.internal.transaction;

import dev.muster.internal.catalog.Place;
import dev.muster.internal.claim.Claim;
import dev.muster.internal.store.task.SweptTableStore;
import dev.muster.internal.store.task.TableRecord;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Keeps a run's tables in Muster's database, and their anchors there or in a progress table. */
record StoredTableRecords(
    Claim claim, Ownership ownership, Fences fences, Function<String, Fences.Lender> databases)
    implements TableRecords {
  @Override
  public SweptTableStore.Entry find(TableName table) {
    return store().find(claim.run().id(), table);
  }

  @Override
  public void record(String database, List<TableRecord> tables) {
    Map<String, Long> oids =
        tables.stream().collect(Collectors.toMap(TableRecord::table, TableRecord::oid));
    inProgressTable(
        database,
        (table, connection) -> {
          table.setAnchors(connection, fences.owner(claim, database, ownership), oids);
          return Optional.empty();
        });
    ownership.require(store().record(claim.key(), database, tables));
  }

  @Override
  public Optional<Long> anchor(TableName name, Place place) {
    return find(name)
        .anchor()
        .filter(oid -> isOwn(place))
        .or(
            () ->
                inProgressTable(
                    name.database(),
                    (table, connection) ->
                        table.anchor(
                            connection,
                            fences.owner(claim, name.database(), ownership),
                            name.quoted())));
  }

  @Override
  public boolean wasRestoredWithRun(long oid, Place place) {
    return isOwn(place) && store().predatesPlan(claim.run().id(), oid);
  }

  @Override
  public void leave(TableName table, String why) {
    ownership.require(store().leave(claim.key(), table, why));
  }

  @Override
  public List<String> namesakes(String database) {
    return store().namesakes(claim.run().id(), database);
  }

  private boolean isOwn(Place place) {
    return store().place().matches(place);
  }

  private <T> Optional<T> inProgressTable(
      String database, BiFunction<ProgressTable, Connection, Optional<T>> use) {
    Fences.Lender target = databases.apply(database);
    return fences
        .progressTable(claim, database, ownership, () -> target)
        .flatMap(table -> target.briefly(connection -> use.apply(table, connection)));
  }

  private SweptTableStore store() {
    return ownership.stores().tables();
  }
}
