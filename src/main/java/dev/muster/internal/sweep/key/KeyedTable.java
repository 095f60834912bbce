package dev.muster.internal.sweep.key;

import dev.muster.internal.catalog.CatalogEntry;
import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.KeyColumn;
import dev.muster.internal.catalog.Sorting;
import dev.muster.internal.sweep.template.BoundSql;
import dev.muster.internal.sweep.template.SqlValues;
import dev.muster.internal.text.Texts;
import dev.muster.job.TableName;
import java.sql.Connection;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table with the key that it is walked by, and the SQL that compares that key.
 *
 * @param hasHeirs whether other tables inherit from it; they are swept on their own
 * @param alone whether it is the only table that the sweep visits in its database
 * @param sorting for each column of the index that is walked, with which the key starts; empty for
 *     a unique key that is walked upwards, and for positions
 * @param checked null until the table has been found to be the planned one
 */
public record KeyedTable(
    TableName name,
    long oid,
    boolean hasHeirs,
    boolean alone,
    List<KeyColumn> key,
    List<Sorting> sorting,
    @Nullable Route checked) {
  private static final String OPERATORS_VISIBLE =
      """
      SELECT coalesce(bool_or(pg_opclass_is_visible(o.oid)), true)
      FROM pg_opclass o JOIN pg_type t ON t.oid = o.opcintype JOIN pg_namespace n ON n.oid = t.typnamespace
      WHERE o.opcdefault AND n.nspname = ?::name AND t.typname = ?::name""";

  public KeyedTable by(@Nullable Route route) {
    boolean heirs = route == null ? hasHeirs : route.facts().hasHeirs();
    return new KeyedTable(name, oid, heirs, alone, key, sorting, route);
  }

  KeyedTable keyed(List<KeyColumn> columns, List<Sorting> order) {
    return new KeyedTable(name, oid, hasHeirs, alone, columns, order, checked);
  }

  /** Whether it is walked upwards by a unique key. */
  public boolean isByKey() {
    return sorting.isEmpty() && !isByPosition();
  }

  public boolean isByPosition() {
    return key.contains(KeyColumn.POSITION);
  }

  /** The table that the user named: its parent if it is swept as a part, or else itself. */
  public CatalogEntry named() {
    long named = route().parent().map(Parent::oid).orElse(route().oid());
    return route().facts().lineage().stream()
        .filter(one -> one.oid() == named)
        .findFirst()
        .orElseThrow();
  }

  public Route route() {
    return Objects.requireNonNull(checked);
  }

  /** Reads its ranges. The statements that set the transaction up go with the first query. */
  public RangeReader reader(Connection connection, BoundSql opening) {
    KeyQueries queries = new KeyQueries(this, connection, opening);
    if (isByPosition()) {
      return new PositionReader(this, queries);
    }
    return isByKey() ? new KeyReader(this, queries) : new IndexReader(this, queries);
  }

  /** The table itself, as it goes after FROM or UPDATE. */
  public String own() {
    return (hasHeirs ? "ONLY " : "") + name.quoted();
  }

  /** The table through which its rows are reached. {@link #part} then picks them. */
  public String sql() {
    return route().detour().map(Parent::quoted).orElse(own());
  }

  /** The condition that picks its rows from a parent, followed by AND; or else nothing. */
  String part(String qualifier) {
    return route().detour().map(parent -> parent.filter().sql(qualifier) + " AND ").orElse("");
  }

  /** Selects its rows under the alias {@code t}. A condition must follow. */
  public String fromWhere() {
    return " FROM " + sql() + " t WHERE " + part("t.");
  }

  /** Locks the table until the transaction ends, and then checks it. */
  public BoundSql guard() {
    return new BoundSql("SELECT" + fromWhere() + "true LIMIT 0; ")
        .add(route().check())
        .add(checkOperators());
  }

  /** Statements that fail if the one before them did not reach the rows that it was meant to. */
  public BoundSql checkAfterStatement() {
    return route().checkAfterStatement().add(checkOperators());
  }

  /**
   * Off the search path, a type such as citext is sorted as itself but compared as text. Without
   * array_nulls, an array's text reads back as another value.
   */
  private BoundSql checkOperators() {
    BoundSql checks = new BoundSql();
    if (!sorting.isEmpty() && key.stream().anyMatch(column -> column.type().startsWith("_"))) {
      String why = "it is walked by an array, whose nulls need array_nulls; turn that on";
      checks.add(new BoundSql("current_setting('array_nulls')").mustGive("on", why));
    }
    for (KeyColumn column : key) {
      if (!column.typeSchema().equals("pg_catalog")) {
        String why =
            "its key's operators are not on the search_path; add the schema "
                + Texts.quote(column.typeSchema());
        Object schema = SqlValues.typed("text", column.typeSchema());
        checks.add(
            new BoundSql(OPERATORS_VISIBLE, schema, SqlValues.typed("text", column.type()))
                .mustGive("true", why));
      }
    }
    return checks;
  }

  public List<String> columnNames() {
    return key.stream().map(KeyColumn::name).toList();
  }

  /** The key as it goes after ORDER BY. */
  public String order(String qualifier, String direction) {
    return list(0, key.size(), column -> column.expression(qualifier) + direction);
  }

  /** The order of the walk, as it goes after ORDER BY. */
  public String walkOrder() {
    return IntStream.range(0, key.size())
        .mapToObj(i -> key.get(i).expression("") + (i < sorting.size() ? sorting.get(i).sql() : ""))
        .collect(Collectors.joining(", "));
  }

  /** The key's columns as they go after SELECT. */
  public String columns() {
    return list(0, key.size(), column -> Identifiers.quote(column.name()));
  }

  String list(int start, int end, Function<KeyColumn, String> sql) {
    return key.subList(start, end).stream().map(sql).collect(Collectors.joining(", "));
  }

  /** True for the rows of {@code t} within bounds on the key's leading columns. */
  public BoundSql bounded(List<String> from, List<String> to) {
    BoundSql bounds = new BoundSql("true");
    if (!from.isEmpty()) {
      bounds.add(" AND ").add(compare("t.", ">=", from, 0, from.size()));
    }
    return to.isEmpty() ? bounds : bounds.add(" AND ").add(compare("t.", "<=", to, 0, to.size()));
  }

  /** True for the range's keys, in the form that suits reading them in order. */
  BoundSql between(KeyRange range, String qualifier) {
    BoundSql sql = new BoundSql();
    int shared = sharedColumns(range);
    // An index scan ends on a row comparison's first column alone, so equal ones are taken out.
    for (int i = 0; i < shared; i++) {
      sql.add(compare(qualifier, "=", range.low(), i, i + 1)).add(" AND ");
    }
    String above = range.includesLow() ? ">=" : ">";
    sql.add(compare(qualifier, above, range.low(), shared, key.size())).add(" AND ");
    return sql.add(compare(qualifier, "<=", range.high(), shared, key.size()));
  }

  /**
   * As {@link #between}, for a statement that reads the whole range. The planner judges a row
   * comparison by its first column, and would scan the table for a batch that crosses from one
   * large tenant to the next. So the range is said again as three that it can estimate.
   */
  public BoundSql covering(KeyRange range, String qualifier) {
    if (!sorting.isEmpty()) {
      return new IndexBounds(this, qualifier).covering(range);
    }
    BoundSql sql = between(range, qualifier);
    int first = sharedColumns(range);
    int rest = first + 1;
    if (rest == key.size()) {
      return sql;
    }
    return sql.add(" AND (")
        .add(compare(qualifier, "=", range.low(), first, rest))
        .add(" AND ")
        .add(compare(qualifier, ">=", range.low(), rest, key.size()))
        .add(" OR ")
        .add(compare(qualifier, ">", range.low(), first, rest))
        .add(" AND ")
        .add(compare(qualifier, "<", range.high(), first, rest))
        .add(" OR ")
        .add(compare(qualifier, "=", range.high(), first, rest))
        .add(" AND ")
        .add(compare(qualifier, "<=", range.high(), rest, key.size()))
        .add(")");
  }

  /** Compares the key's columns from {@code start} until {@code end} with those of the values. */
  BoundSql compare(String qualifier, String operator, List<String> values, int start, int end) {
    String columns = list(start, end, column -> column.expression(qualifier));
    return values("(" + columns + ") " + operator + " (", values, start, end).add(")");
  }

  /** Adds to the SQL the values for those of the key's columns. */
  BoundSql values(String before, List<String> values, int start, int end) {
    BoundSql sql = new BoundSql(before);
    for (int i = start; i < end; i++) {
      KeyColumn column = key.get(i);
      sql.bind((i == start ? "" : ", ") + column.parameter(), SqlValues.key(column, values.get(i)));
    }
    return sql;
  }

  /** Equal text means equal values. Unequal text says nothing: 1.0 is 1.00. */
  private int sharedColumns(KeyRange range) {
    int shared = 0;
    while (shared < key.size() - 1 && range.low().get(shared).equals(range.high().get(shared))) {
      shared++;
    }
    return shared;
  }
}
