package dev.muster.internal.sweep.template;

import dev.muster.internal.text.Checks;
import dev.muster.internal.text.ErrorCode;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A user's SQL with placeholders in braces. Immutable. */
public final class SqlTemplate {
  private static final String TABLE = "table";
  static final String FIRE_TIME = "fire_time";
  private static final String SCHEMA = "schema";

  private static final Pattern RANGE_FORM =
      Pattern.compile(
          "range(?:\\s*:\\s*([\\p{L}_][\\p{L}\\d_$]*|\"[^\"]+\"))?", Pattern.CASE_INSENSITIVE);

  private static final Pattern JSON_PATH =
      Pattern.compile("(?is).*(#>>?|#-|jsonb_(set|set_lax|insert)\\s*\\([^']*,)\\s*");

  private final String source;
  private final List<SqlLexer.Token> tokens;
  private final TableUses uses;

  /** The tokens that {@link #fill} writes: all, or those of one statement. */
  private final int start;

  private final int end;

  /** Says what the placeholders for a batch's rows become. */
  public interface Batch {
    String table(TableUses.Role role);

    String schema();

    /** The condition at that token, for a qualifier such as {@code o.}, or an empty one. */
    BoundSql range(int token, String qualifier);
  }

  private SqlTemplate(String what, String sql) {
    tokens = SqlLexer.tokens(Checks.text(what, sql).replaceFirst("^\uFEFF", ""));
    source = sql;
    uses = new TableUses(tokens);
    start = 0;
    end = tokens.size();
  }

  private SqlTemplate(SqlTemplate whole, int start, int end) {
    this.source = whole.source;
    this.tokens = whole.tokens;
    this.uses = whole.uses;
    this.start = start;
    this.end = end;
  }

  /** Reads one statement or several, each of which must keep to {@code {range}}. */
  public static SqlTemplate ofStatements(String sql) {
    SqlTemplate template = new SqlTemplate("the SQL", sql);
    RangeCheck.check(SqlStatement.split(template.tokens));
    return template;
  }

  /** Reads a condition that can stand in parentheses. */
  public static SqlTemplate ofFilter(String sql) {
    SqlTemplate template = new SqlTemplate("the filter", sql);
    List<SqlLexer.Token> code = template.tokens.stream().filter(token -> !token.isBlank()).toList();
    boolean whole = !code.isEmpty() && !code.get(0).text().equalsIgnoreCase("where");
    int depth = 0;
    for (SqlLexer.Token token : code) {
      depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
      whole &= depth >= 0 && !token.is(";") && !isRange(token);
    }
    if (!whole || depth != 0) {
      throw new IllegalArgumentException(
          "the filter is not one condition; write it with balanced parentheses, and without WHERE, {range} or a semicolon");
    }
    return template;
  }

  static boolean isRange(SqlLexer.Token token) {
    return token.kind() == SqlLexer.Kind.PLACEHOLDER && RANGE_FORM.matcher(token.text()).matches();
  }

  static boolean isTable(SqlLexer.Token token) {
    return token.kind() == SqlLexer.Kind.PLACEHOLDER && token.text().equalsIgnoreCase(TABLE);
  }

  /** The alias in a range's placeholder, or the empty string. */
  static String alias(SqlLexer.Token range) {
    int colon = range.text().indexOf(':');
    return colon < 0 ? "" : range.text().substring(colon + 1).strip();
  }

  public static boolean isReserved(String name) {
    return name.equalsIgnoreCase(TABLE)
        || name.equalsIgnoreCase(FIRE_TIME)
        || RANGE_FORM.matcher(name).matches();
  }

  /** Throws unless every placeholder can be filled from values of these names. */
  public void requireValues(Set<String> names) {
    for (SqlLexer.Token token : tokens) {
      if (token.kind() == SqlLexer.Kind.PLACEHOLDER
          && !isReserved(token.text())
          && !token.text().equalsIgnoreCase(SCHEMA)
          && !names.contains(token.text())) {
        throw new DoNotRetryException(
            "the SQL uses %s, which has no value; %s (there are: %s)"
                .formatted(
                    Texts.quote("{" + token.text() + "}"),
                    ErrorCode.NO_VALUE.advise(
                        "pass it as a parameter of the run or a value of the sweep"),
                    Texts.oneLine(String.join(", ", new TreeSet<>(names)))));
      }
    }
  }

  /**
   * Throws if a value stands in quotes, where it stays text, and is used nowhere else.
   *
   * @param other the filter that goes with this statement, or the statement with this filter
   */
  public void refuseQuotedValues(Set<String> names, @Nullable SqlTemplate other) {
    for (int i = 0; i < tokens.size(); i++) {
      SqlLexer.Token token = tokens.get(i);
      if (token.kind() != SqlLexer.Kind.QUOTED || token.text().startsWith("\"")) {
        continue;
      }
      for (String name : Stream.concat(names.stream(), Stream.of(FIRE_TIME)).toList()) {
        if (token.text().contains("{" + name + "}")
            && !fills(name)
            && (other == null || !other.fills(name))
            && !JSON_PATH.matcher(text(tokens.subList(0, i))).matches()) {
          throw new DoNotRetryException(
              "the SQL has %1$s in quotes, where it stays that very text and its value is not used; write %1$s without quotes, joined to any other text with ||"
                  .formatted(Texts.oneLine("{" + name + "}")));
        }
      }
    }
  }

  private boolean fills(String name) {
    return tokens.contains(new SqlLexer.Token(SqlLexer.Kind.PLACEHOLDER, name));
  }

  public TableUses uses() {
    return uses;
  }

  /** All of the SQL, as it was given. */
  public String source() {
    return source;
  }

  /** The SQL without the braces of its placeholders. */
  public String text() {
    return text(tokens);
  }

  private static String text(List<SqlLexer.Token> tokens) {
    return tokens.stream().map(SqlLexer.Token::text).collect(Collectors.joining());
  }

  /** Its statements, each of which is checked and filled just as it is within the whole. */
  public List<SqlTemplate> statements() {
    List<SqlTemplate> statements = new ArrayList<>();
    int from = start;
    for (int i = start; i <= end; i++) {
      if (i == end || tokens.get(i).is(";")) {
        if (tokens.subList(from, i).stream().anyMatch(SqlTemplate::isRange)) {
          statements.add(new SqlTemplate(this, from, i));
        }
        from = i + 1;
      }
    }
    return statements;
  }

  /** The outline of its first statement. */
  public SqlStatement outline() {
    return SqlStatement.split(tokens.subList(start, end)).get(0);
  }

  /**
   * The parts of this filter, or of this statement's WHERE, that bear on those columns, as a
   * condition on the alias {@code t}. It is true for every row for which the whole is.
   */
  public Optional<BoundSql> conditionOn(
      List<String> columns, Instant fireTime, Map<String, ?> values) {
    boolean statement = tokens.stream().anyMatch(SqlTemplate::isRange);
    List<String> parts =
        Conjuncts.on(statement ? Conjuncts.whereOf(tokens) : tokens, columns, values.keySet());
    BoundSql sql = new BoundSql();
    for (SqlLexer.Token token : SqlLexer.tokens(String.join(" AND ", parts))) {
      addPlain(sql, token, fireTime, values);
    }
    return parts.isEmpty() ? Optional.empty() : Optional.of(sql);
  }

  /** The tables that it plainly names without a schema, as they are written. */
  public List<String> unqualifiedTables() {
    return SqlStatement.split(tokens).stream()
        .flatMap(one -> NamedTables.in(one).stream())
        .distinct()
        .toList();
  }

  /** Whether all that it writes is to delete. */
  public boolean onlyDeletes() {
    return SqlStatement.split(tokens).stream()
        .allMatch(
            one ->
                !one.writes().isEmpty()
                    && one.writes().stream().allMatch(write -> one.word(write).equals("delete")));
  }

  public BoundSql fill(Batch batch, Instant fireTime, Map<String, ?> values) {
    requireValues(values.keySet());
    BoundSql sql = new BoundSql();
    for (int i = start; i < end; i++) {
      SqlLexer.Token token = tokens.get(i);
      if (isTable(token)) {
        sql.add(batch.table(uses.role(i)));
      } else if (isRange(token)) {
        String alias = alias(token);
        sql.add("(").add(batch.range(i, alias.isEmpty() ? "" : alias + ".")).add(")");
      } else if (token.kind() == SqlLexer.Kind.PLACEHOLDER
          && token.text().equalsIgnoreCase(SCHEMA)
          && !values.containsKey(token.text())) { // 0.1.0 allowed a value of that name
        sql.add(batch.schema());
      } else {
        addPlain(sql, token, fireTime, values);
      }
    }
    return sql;
  }

  private static void addPlain(
      BoundSql sql, SqlLexer.Token token, Instant fireTime, Map<String, ?> values) {
    if (token.kind() != SqlLexer.Kind.PLACEHOLDER) {
      sql.add(token.is("?") ? "??" : token.text());
    } else if (token.text().equalsIgnoreCase(FIRE_TIME)) {
      sql.bind("CAST(? AS timestamptz)", fireTime);
    } else {
      // The spaces keep the driver from reading it together with a ? operator.
      sql.bind(" ? ", values.get(token.text()));
    }
  }
}
