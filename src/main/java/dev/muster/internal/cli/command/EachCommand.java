package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.catalog.Listing;
import dev.muster.internal.catalog.Selection;
import dev.muster.internal.catalog.Survey;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.Grid;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Span;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.cli.sweep.SqlOption;
import dev.muster.internal.cli.sweep.SweepLedger;
import dev.muster.internal.cli.sweep.TableChoice;
import dev.muster.internal.sweep.template.SqlStatement;
import dev.muster.internal.sweep.walk.SingleStatement;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Wording;
import dev.muster.job.CatalogSource;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.MusterException;
import dev.muster.sweep.EachStatement;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "each",
    description = {
      "Run one statement for each table or schema.",
      "",
      "  muster each --tables 'orders_*' --sql 'REINDEX TABLE CONCURRENTLY {table}'",
      "",
      "It runs outside a transaction where it must. Repeat the command to resume it, or on another machine to join in."
    })
public final class EachCommand extends RecordedCommand {
  @Option(
      names = "--schemas",
      paramLabel = "PATTERN",
      description = "The schemas, such as 'tenant_*', in place of tables.")
  List<String> schemas = new ArrayList<>();

  @Mixin SqlOption sql = new SqlOption();

  @Option(
      names = "--lock-timeout",
      paramLabel = "DURATION",
      description =
          "Try again later after waiting this long for a lock. Default: 2s, and none for CONCURRENTLY.")
  @Nullable Duration lockTimeout;

  @Override
  void identify(Map<String, String> identity) {
    if (tables.hasTables() != schemas.isEmpty()) {
      throw new IllegalArgumentException("give either --tables or --schemas");
    }
    identity.put("command", "each");
    identity.put(SweepLedger.SQL, sql.statement());
    identity.put("--schemas", String.join(",", TableChoice.patterns(schemas)));
    String first = fill("a", "a");
    if (first.equals(fill("b", "b")) && !first.contains("muster.") && !tables.inTableSchema) {
      throw new IllegalArgumentException(
          "the SQL would be the same each time; write {table} or {schema} in it, or add --in-table-schema");
    }
  }

  @Override
  Job.Builder job(String name, Databases databases, Map<String, String> settings) {
    CatalogSource source =
        (schemas.isEmpty()
                ? databases.tables(tables.tables())
                : databases.schemas(TableChoice.patterns(schemas)))
            .excluding(tables.exclusions());
    EachStatement each = EachStatement.of(sql.statement());
    for (Map.Entry<String, String> setting : settings.entrySet()) {
      each = each.setting(setting.getKey(), setting.getValue());
    }
    each = lockTimeout == null ? each : each.lockTimeout(lockTimeout);
    return Job.named(name)
        .tasks(tables.allowNoMatch ? source.allowingNoMatch() : source)
        .handler(tables.inTableSchema ? each.inTableSchema() : each)
        .stallTimeout(Checks.MAX_DURATION); // a statement shows no progress, however well it does
  }

  @Override
  Exit dryRun(String name, Databases databases, String standing) throws InterruptedException {
    Map<String, String> statements = statements(databases);
    ObjectNode shape =
        JsonShapes.object().put("name", name).put("outcome", "dry_run").put("standing", standing);
    statements.forEach(shape.putObject("statements")::put);
    Grid grid = new Grid("FOR", "STATEMENT");
    statements.forEach(grid::row);
    return show(
        shape,
        () -> {
          Terminal.print(
              Span.heading("Dry run of " + name),
              " ("
                  + standing
                  + "): "
                  + Wording.count(statements.size(), "statement")
                  + ", not tried");
          grid.printSection();
        });
  }

  @Override
  void tryFirst(Databases databases, boolean begun) throws InterruptedException {
    statements(databases);
  }

  @Override
  boolean isRepeatable() {
    return SqlStatement.split(sql.statement())
        .get(0)
        .word(0)
        .matches("vacuum|analy[sz]e|reindex|cluster");
  }

  @Override
  boolean amends() {
    return sql.amend;
  }

  /** By the name of the task. */
  private Map<String, String> statements(Databases databases) throws InterruptedException {
    Map<String, DataSource> all = databases.current();
    Selection given =
        schemas.isEmpty()
            ? Selection.of(Selection.Target.TABLES, tables.tables())
            : Selection.of(Selection.Target.SCHEMAS, TableChoice.patterns(schemas));
    Selection selection =
        (tables.allowNoMatch ? given.allowingNoMatch() : given)
            .excluding(tables.exclusions())
            .among(all.keySet());
    Survey<Listing> survey =
        Survey.of(all, selection::reaches, databases.planningTimeout(), selection::list);
    try {
      survey.requireAll();
    } catch (SQLException e) {
      throw new MusterException(String.valueOf(e.getMessage()), e);
    }
    selection
        .refusal(all.keySet(), survey.answers(), false)
        .ifPresent(
            why -> {
              throw new MusterException(why);
            });
    Map<String, String> statements = new TreeMap<>();
    survey.answers().values().stream()
        .flatMap(listing -> listing.entries().stream())
        .forEach(
            entry ->
                statements.put(
                    entry.taskName(),
                    fill(
                        entry.table().isEmpty() ? "" : entry.quoted(),
                        Identifiers.quote(entry.schema()))));
    return statements;
  }

  private String fill(String table, String schema) {
    return new SingleStatement(SingleStatement.read(sql.statement()), null, false, Map.of())
        .fill(table, schema);
  }
}
