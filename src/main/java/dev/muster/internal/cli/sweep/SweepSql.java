package dev.muster.internal.cli.sweep;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.sweep.template.SqlStatement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** What can be told about a sweep's SQL by reading it. */
public record SweepSql(List<SqlStatement> statements) {
  /** Functions that only give a row another form. Any other may be called for its effect. */
  private static final Pattern FORMATS =
      Pattern.compile(
          "(row_|array_)?to_(jsonb?|char)|jsonb?_.*|(string|array)_agg|concat(_ws)?|format|encode|cast|coalesce|row|array");

  /** What may stand before a parenthesis in a value that is known to read no column unseen. */
  private static final Pattern PLAIN_CALLS =
      Pattern.compile(
          "\\W|now|cast|coalesce|nullif|lower|upper|trim|round|md5|in|and|or|not|when|then|else");

  public static SweepSql of(String sql) {
    return new SweepSql(SqlStatement.split(sql));
  }

  boolean uses(String parameter) {
    return statements.stream().anyMatch(one -> one.words().contains("{" + parameter + "}"));
  }

  /** Whether a statement changes rows and also returns values, which a sweep shows to no one. */
  public boolean discardsRows() {
    return statements.stream().anyMatch(SweepSql::discardsRows);
  }

  /**
   * Whether a second pass is known to leave the rows of the first as they are. The SQL then only
   * deletes rows, moves them, or sets columns from other columns.
   */
  public boolean isRepeatable() {
    return statements.stream().allMatch(SweepSql::isRepeatable) && !readsWhatItSets();
  }

  private static boolean discardsRows(SqlStatement statement) {
    List<Integer> writes = statement.writes();
    if (writes.isEmpty()) {
      return false;
    }
    boolean inWith = statement.depths().get(writes.get(writes.size() - 1)) > 0;
    int list = inWith ? statement.find(0, "select", "table") : statement.find(0, "returning");
    if (list == statement.words().size()) {
      return false;
    }
    int end = statement.find(list, "from", "into");
    if (statement.word(end).equals("into")) {
      return false;
    }
    for (int item = list + 1; item < end; item = statement.find(item, ",") + 1) {
      if (showsColumns(statement, item)) {
        return true;
      }
    }
    return false;
  }

  private static boolean showsColumns(SqlStatement statement, int item) {
    int name = statement.word(item + 1).equals(".") ? item + 2 : item;
    return statement.word(name + 1).equals("(")
        ? FORMATS.matcher(statement.word(name)).matches()
        : !statement.word(name).matches("\\d+|null|true");
  }

  private static boolean isRepeatable(SqlStatement statement) {
    List<String> verbs = statement.writes().stream().map(statement::word).toList();
    // An insert is a move only if all that it can have of the swept table is what was deleted.
    int first = verbs.isEmpty() ? 0 : statement.writes().get(0);
    boolean moves =
        statement.word(first).equals("delete")
            && statement.target(first).equals("{table}")
            && Collections.frequency(statement.words(), "{table}") == 1;
    return !verbs.isEmpty() && !verbs.contains("merge") && (!verbs.contains("insert") || moves);
  }

  private boolean readsWhatItSets() {
    Set<String> set = new HashSet<>();
    List<String> read = new ArrayList<>();
    for (SqlStatement statement : statements) {
      for (int write : statement.writes()) {
        if (!statement.word(write).equals("update")) {
          continue;
        }
        int start = statement.find(write, "set");
        int end = statement.find(start, "where", "returning");
        // A WITH or a FROM can bring the column in under another name.
        if (write > 0
            || statements.size() > 1
            || statement.find(start, "from") < end
            || callsUnknown(statement, start, end)) {
          return true;
        }
        // An alias on its own is the whole row.
        String alias = statement.word(start - 1);
        for (int i = start + 1; i < end; i++) {
          if (statement.word(i).equals("default")
              || (statement.word(i).equals(alias)
                  && (!statement.word(i + 1).equals(".") || statement.word(i + 2).equals("*")))) {
            return true;
          }
          boolean assigned =
              statement.depths().get(i) == 0
                  && statement.word(i - 1).matches("set|,")
                  && statement.word(i + 1).equals("=");
          (assigned ? set : read).add(Identifiers.read(statement.word(i)));
        }
      }
    }
    return read.contains("select") || read.contains("[") || read.stream().anyMatch(set::contains);
  }

  private static boolean callsUnknown(SqlStatement statement, int start, int end) {
    return IntStream.range(start, end - 1)
        .anyMatch(
            i ->
                statement.word(i + 1).equals("(")
                    && !PLAIN_CALLS.matcher(statement.word(i)).matches());
  }
}
