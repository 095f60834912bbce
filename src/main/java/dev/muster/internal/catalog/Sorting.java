package dev.muster.internal.catalog;

/** Which way one column of an index is walked. */
public record Sorting(boolean descending, boolean nullsFirst) {
  public static final Sorting DESCENDING = new Sorting(true, true);

  public Sorting reversed() {
    return new Sorting(!descending, !nullsFirst);
  }

  /** As it follows the column in ORDER BY. */
  public String sql() {
    return (descending ? " DESC" : " ASC") + (nullsFirst ? " NULLS FIRST" : " NULLS LAST");
  }
}
