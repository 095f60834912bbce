package dev.muster.internal.sweep.archive;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.DoNotRetryException;
import dev.muster.job.TableName;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The table that takes each source table's rows, written as in SQL with the source's names in
 * braces.
 */
public record TargetName(String text) {
  private static final String PART =
      "(?:\"(?:[^\"]|\"\")++\"|[\\p{L}\\d_$]|\\{(?:table|schema|database)})++";
  private static final Pattern FORM = Pattern.compile("(?:(" + PART + ")\\.)?(" + PART + ")");
  private static final Pattern PIECE = Pattern.compile("\"(?:[^\"]|\"\")++\"|\\{\\w+}|[^\"{]++");
  private static final int MAX_BYTES = 63;

  public TargetName {
    text = Checks.name("the archive's table", text);
    if (!FORM.matcher(text).matches()) {
      throw new IllegalArgumentException(
          "the archive's table %s is not a name; write table or schema.table, in which {table}, {schema} and {database} stand for the source's"
              .formatted(Texts.quote(text)));
    }
  }

  /** Whether tables of different names go to different tables. */
  boolean followsSource() {
    return text.contains("{table}");
  }

  /** Without a schema, it is in the one that has the name of the source's. */
  String quoted(TableName source) {
    MatchResult parts = FORM.matcher(text).results().findFirst().orElseThrow();
    return fill(Objects.requireNonNullElse(parts.group(1), "{schema}"), source)
        + "."
        + fill(parts.group(2), source);
  }

  private static String fill(String part, TableName source) {
    Map<String, String> names =
        Map.of(
            "{table}", source.name(), "{schema}", source.schema(), "{database}", source.database());
    String name =
        PIECE
            .matcher(part)
            .results()
            .map(MatchResult::group)
            .map(piece -> names.getOrDefault(piece, Identifiers.read(piece)))
            .collect(Collectors.joining());
    if (Checks.storedBytes(name) > MAX_BYTES) {
      throw new DoNotRetryException(
          "the archive's name %s is over 63 bytes, so PostgreSQL would cut it; choose a shorter"
              .formatted(Texts.quote(name)));
    }
    return Identifiers.quote(name);
  }
}
