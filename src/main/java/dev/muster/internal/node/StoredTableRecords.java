package dev.muster.internal.node;

import dev.muster.internal.catalog.Place;
import dev.muster.internal.store.ProgressStore;
import dev.muster.internal.store.SweptTableStore;
import dev.muster.internal.store.TableRecord;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Keeps a run's tables in Muster's database, and their anchors there or in a progress table. */
final class StoredTableRecords implements TableRecords {
  private final Claim claim;
  private final ClaimWrites writes;
  private final Fences fences;
  private final SweptTableStore store;
  private final Function<String, Fences.Lender> databases;

  StoredTableRecords(
      TaskServices services,
      Claim claim,
      ClaimWrites writes,
      Function<String, Fences.Lender> databases) {
    this.claim = claim;
    this.writes = writes;
    this.fences = services.fences();
    this.store = new SweptTableStore(services.control());
    this.databases = databases;
  }

  @Override
  public SweptTableStore.Entry find(TableName table) {
    return writes.guarded(() -> store.find(claim.run().id(), table));
  }

  @Override
  public void record(String database, List<TableRecord> tables) {
    Map<String, Long> oids =
        tables.stream().collect(Collectors.toMap(TableRecord::table, TableRecord::oid));
    inProgressTable(
        database,
        (table, connection) -> {
          table.setAnchors(connection, fences.owner(claim, database, writes), oids);
          return Optional.empty();
        });
    writes.require(writes.guarded(() -> store.record(claim.key(), database, tables)));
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
                            fences.owner(claim, name.database(), writes),
                            name.quoted())));
  }

  @Override
  public boolean wasRestoredWithRun(long oid, Place place) {
    return isOwn(place) && writes.guarded(() -> store.predatesPlan(claim.run().id(), oid));
  }

  @Override
  public void leave(TableName table, String why) {
    writes.require(writes.guarded(() -> store.leave(claim.key(), table, why)));
  }

  @Override
  public List<String> namesakes(String database) {
    return writes.guarded(() -> store.namesakes(claim.run().id(), database));
  }

  private boolean isOwn(Place place) {
    return writes.guarded(store::place).matches(place);
  }

  private <T> Optional<T> inProgressTable(
      String database, BiFunction<ProgressStore, Connection, Optional<T>> use) {
    Fences.Lender target = databases.apply(database);
    return fences
        .progressTable(claim, database, writes, () -> target)
        .flatMap(table -> target.briefly(connection -> use.apply(table, connection)));
  }
}
