package dev.muster.internal.sweep.archive;

import dev.muster.internal.sweep.key.KeyedTable;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlTemplate;
import dev.muster.internal.sweep.template.TableChangedException;
import dev.muster.internal.sweep.walk.OpenBatch;
import dev.muster.internal.text.SqlStates;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * A batch's rows with all that refer to them, at any depth. Each is locked as it is found, so that
 * it keeps its position and gains no child.
 */
final class Family {
  static final int MAX_ROWS = 200_000;
  private static final int MAX_TABLES = 1_000;

  private static final SqlTemplate LOCK =
      SqlTemplate.ofStatements("SELECT tableoid, ctid FROM {table} WHERE {range} FOR UPDATE");

  private record Row(long part, String position) {}

  private record Member(SourceTable table, List<ForeignKey> keys, List<Row> rows) {}

  private record Found(Member member, List<Row> rows) {}

  private final Connection connection;
  private final Map<Long, Member> members = new HashMap<>();
  private final Deque<Member> parentsFirst = new ArrayDeque<>();
  private final Set<Row> seen = new HashSet<>();

  /** Finds the tables. */
  Family(KeyedTable swept, Connection connection) throws SQLException {
    this.connection = connection;
    visit(SourceTable.whole(swept, connection));
  }

  /** Parents before their children, as far as no cycle prevents it. */
  List<SourceTable> tables() {
    return parentsFirst.stream().map(Member::table).toList();
  }

  /** Finds and locks the rows. */
  void gather(OpenBatch batch) throws SQLException {
    Queue<Found> open = new ArrayDeque<>();
    open.add(adopt(parentsFirst.getFirst(), batch.target(LOCK).fill(LOCK, Map.of())));
    while (!open.isEmpty()) {
      Found parents = open.remove();
      for (ForeignKey key :
          parents.rows().isEmpty() ? List.<ForeignKey>of() : parents.member().keys()) {
        String sql =
            "SELECT tableoid, ctid FROM %s WHERE (%s) IN (SELECT %s FROM %s WHERE %s) LIMIT %s FOR UPDATE"
                .formatted(
                    key.child(),
                    key.columns(),
                    key.parentColumns(),
                    key.parent(),
                    at(parents.rows()),
                    MAX_ROWS + 1);
        open.add(adopt(Objects.requireNonNull(members.get(key.childOid())), new BoundSql(sql)));
      }
    }
  }

  /** The rows of each table that has any, in the order of {@link #tables}. */
  List<Portion> portions() {
    return found().stream()
        .map(
            one ->
                new Portion(
                    one.table(),
                    (columns, also) ->
                        new BoundSql(
                            "SELECT %s FROM %s WHERE %s AND %s"
                                .formatted(columns, one.table().from(), at(one.rows()), also))))
        .toList();
  }

  /** Deletes them all in one statement, at whose end the foreign keys are checked. */
  long delete() throws SQLException {
    List<Member> found = found();
    if (found.isEmpty()) {
      return 0;
    }
    StringJoiner deletes = new StringJoiner(", ", "WITH ", " SELECT 0");
    StringBuilder counts = new StringBuilder();
    for (int i = 0; i < found.size(); i++) {
      deletes.add(
          "muster_%s AS (DELETE FROM %s WHERE %s RETURNING 1)"
              .formatted(i, found.get(i).table().from(), at(found.get(i).rows())));
      counts.append(" + (SELECT count(*) FROM muster_%s)".formatted(i));
    }
    long deleted = new BoundSql(deletes.toString() + counts).one(connection, row -> row.getLong(1));
    if (deleted != seen.size()) {
      throw new DoNotRetryException(
          "of %s rows with their children, %s were deleted; a trigger or a policy keeps or changes the others, so do without the children"
              .formatted(seen.size(), deleted));
    }
    for (Member member : found) {
      // The delete's lock holds off a new foreign key, and the earlier ones did not.
      long oid = member.table().oid();
      if (!ForeignKey.to(oid, connection).equals(member.keys())
          || !TableColumns.of(oid, connection).equals(member.table().columns())) {
        throw new TableChangedException(
            "the columns or foreign keys of " + member.table() + " keep changing");
      }
    }
    return deleted;
  }

  private List<Member> found() {
    return parentsFirst.stream().filter(member -> !member.rows().isEmpty()).toList();
  }

  private void visit(SourceTable table) throws SQLException {
    Member member = new Member(table, ForeignKey.to(table.oid(), connection), new ArrayList<>());
    members.put(table.oid(), member);
    if (members.size() > MAX_TABLES) {
      throw new DoNotRetryException(
          "the table has children in more than 1,000 tables; sweep those first");
    }
    for (ForeignKey key : member.keys()) {
      TableName name = TableName.of(table.name().database(), key.schema(), key.table());
      if (key.hidden()) {
        throw new DoNotRetryException(
            "row-level security may hide children in %s from this database user; use a role with BYPASSRLS"
                .formatted(Texts.oneLine(name.quoted())));
      }
      if (!members.containsKey(key.childOid())) {
        visit(
            new SourceTable(
                name, key.child(), key.childOid(), TableColumns.of(key.childOid(), connection)));
      }
    }
    parentsFirst.addFirst(member);
  }

  private Found adopt(Member member, BoundSql query) throws SQLException {
    List<Row> rows = query.query(connection, row -> new Row(row.getLong(1), row.getString(2)));
    rows = rows.stream().filter(seen::add).toList();
    if (seen.size() > MAX_ROWS) {
      // As after a timeout, the batch is halved.
      throw new SQLException(
          "the batch has more than 200,000 rows with its children; if it is one row, sweep the children first",
          SqlStates.QUERY_CANCELED);
    }
    member.rows().addAll(rows);
    return new Found(member, rows);
  }

  private static String at(List<Row> rows) {
    Map<Long, StringJoiner> byPart = new TreeMap<>();
    rows.forEach(
        row ->
            byPart
                .computeIfAbsent(row.part(), part -> new StringJoiner("\",\"", "'{\"", "\"}'"))
                .add(row.position()));
    return byPart.entrySet().stream()
        .map(
            part ->
                "tableoid = %s::oid AND ctid = ANY (%s::tid[])"
                    .formatted(part.getKey(), part.getValue()))
        .collect(Collectors.joining(" OR ", "(", ")"));
  }
}
