package dev.muster.internal.sweep.key;

import dev.muster.internal.sweep.template.BoundSql;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Conditions for ranges of an index whose columns may hold nulls and go either way, where a row
 * comparison would be wrong. A range is said as slices, in each of which the leading columns are
 * fixed and one is bounded, so that the index finds each at once.
 *
 * <p>Equal text means equal values, and is used to shorten a condition. Unequal text says nothing,
 * as 1.0 is 1.00, so no condition relies on it.
 */
record IndexBounds(KeyedTable table, String qualifier) {
  /** A condition, and whether its first column is null there. */
  private record Slice(BoundSql sql, boolean ofNulls) {}

  /** True for the range's rows, in a form whose size the planner can judge. */
  BoundSql covering(KeyRange range) {
    int at = shared(range.low(), range.high());
    BoundSql sql = equal(range.low(), at).add(" AND ").add(any(start(range, at)));
    sql.add(" AND ").add(any(end(range, at)));
    if (!hasValues(range, at) || Math.max(range.low().size(), range.high().size()) == at + 1) {
      return sql;
    }
    return sql.add(" AND (")
        .add(equalAt(range.low(), at))
        .add(" AND ")
        .add(any(side(range.low(), at + 1, true, range.includesLow())))
        .add(" OR ")
        .add(beyond(range.low(), at, true, ""))
        .add(" AND ")
        .add(beyond(range.high(), at, false, ""))
        .add(" OR ")
        .add(equalAt(range.high(), at))
        .add(" AND ")
        .add(any(side(range.high(), at + 1, false, true)))
        .add(")");
  }

  /** The range as conditions that follow each other in the order of the walk. */
  List<BoundSql> slices(KeyRange range) {
    int at = shared(range.low(), range.high());
    List<BoundSql> slices = new ArrayList<>();
    for (Slice slice : start(range, at)) {
      BoundSql sql = equal(range.low(), at).add(" AND ").add(slice.sql());
      sql.add(" AND ").add(any(end(range, at)));
      if (!slice.ofNulls() && hasValue(range.high(), at)) {
        sql.add(" AND ").add(beyond(range.high(), at, false, "=")); // where the index scan stops
      }
      slices.add(sql);
    }
    return slices.isEmpty() ? List.of(new BoundSql("false")) : slices;
  }

  /**
   * True for the rows that share the index's values with the range's start, and are in the range.
   */
  BoundSql tie(KeyRange range) {
    int indexed = table.sorting().size();
    return equal(range.low(), indexed)
        .add(" AND ")
        .add(any(side(range.low(), indexed, true, range.includesLow())))
        .add(" AND ")
        .add(any(side(range.high(), shared(range.low(), range.high()), false, true)));
  }

  private List<Slice> start(KeyRange range, int at) {
    return trimmed(side(range.low(), at, true, range.includesLow()), range, at);
  }

  private List<Slice> end(KeyRange range, int at) {
    return trimmed(side(range.high(), at, false, true), range, at);
  }

  /** No null lies between two values. */
  private List<Slice> trimmed(List<Slice> side, KeyRange range, int at) {
    return hasValues(range, at) ? side.stream().filter(slice -> !slice.ofNulls()).toList() : side;
  }

  /** What lies after the key or before it, nearest first, judging by its columns from one on. */
  private List<Slice> side(List<String> key, int at, boolean after, boolean inclusive) {
    if (at == key.size()) {
      return inclusive ? List.of(new Slice(new BoundSql("true"), false)) : List.of();
    }
    String orEqual = inclusive ? "=" : "";
    if (at == table.sorting().size()) {
      String operator = (after ? ">" : "<") + orEqual;
      return List.of(new Slice(table.compare(qualifier, operator, key, at, key.size()), false));
    }
    boolean isNull = !hasValue(key, at);
    boolean last = at == key.size() - 1;
    boolean nullsLieThere = after != table.sorting().get(at).nullsFirst();
    List<Slice> slices = new ArrayList<>();
    if (isNull || !last) {
      for (Slice deeper : side(key, at + 1, after, inclusive)) {
        slices.add(new Slice(equalAt(key, at).add(" AND ").add(deeper.sql()), isNull));
      }
    }
    if (!isNull) {
      slices.add(new Slice(beyond(key, at, after, last ? orEqual : ""), false));
    }
    if (isNull != nullsLieThere) {
      slices.add(new Slice(nullTest(at, nullsLieThere), nullsLieThere));
    }
    return slices;
  }

  private BoundSql beyond(List<String> key, int at, boolean after, String orEqual) {
    String operator = after != table.sorting().get(at).descending() ? ">" : "<";
    return table.compare(qualifier, operator + orEqual, key, at, at + 1);
  }

  private BoundSql equal(List<String> key, int columns) {
    BoundSql sql = new BoundSql("true");
    IntStream.range(0, columns).forEach(at -> sql.add(" AND ").add(equalAt(key, at)));
    return sql;
  }

  private BoundSql equalAt(List<String> key, int at) {
    return hasValue(key, at) ? table.compare(qualifier, "=", key, at, at + 1) : nullTest(at, true);
  }

  /** IS NULL would also be true for a composite value of nulls, which sorts among the others. */
  private BoundSql nullTest(int at, boolean isNull) {
    String column = table.key().get(at).expression(qualifier);
    return new BoundSql("(%s IS %sDISTINCT FROM NULL)".formatted(column, isNull ? "NOT " : ""));
  }

  private static BoundSql any(List<Slice> slices) {
    BoundSql sql = new BoundSql("(false");
    slices.forEach(slice -> sql.add(" OR ").add(slice.sql()));
    return sql.add(")");
  }

  private boolean hasValues(KeyRange range, int at) {
    return hasValue(range.low(), at) && hasValue(range.high(), at);
  }

  private boolean hasValue(List<String> key, int at) {
    return at < table.sorting().size() && !key.get(at).equals(KeyRange.NULL);
  }

  private int shared(List<String> low, List<String> high) {
    int shared = 0;
    while (shared < table.sorting().size() && low.get(shared).equals(high.get(shared))) {
      shared++;
    }
    return shared;
  }
}
