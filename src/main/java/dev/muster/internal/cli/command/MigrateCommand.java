package dev.muster.internal.cli.command;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.cli.output.Exit;
import dev.muster.internal.cli.output.JsonShapes;
import dev.muster.internal.cli.output.Terminal;
import dev.muster.internal.migration.Migrations;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "migrate", description = "Create Muster's schema, or bring it up to date.")
public final class MigrateCommand extends DatabaseCommand {
  @Option(
      names = "--print",
      description = "Print the SQL for a new schema, and connect to nothing.")
  boolean print;

  @Mixin PublicationOption publication = new PublicationOption();

  @Override
  Exit run() {
    if (print) {
      String script = Migrations.script(schema());
      return show(
          JsonShapes.object().put("sql", script), () -> script.lines().forEach(Terminal::print));
    }
    try (Session session = connect()) {
      int before = session.doctor().schemaVersion().orElse(0);
      publication.check(session);
      session.feature().migrate();
      int after = session.doctor().schemaVersion().orElse(0);
      ObjectNode shape = JsonShapes.object().put("schema", schema());
      return show(
          shape.put("previousVersion", before).put("version", after),
          before == after
              ? "Schema %s is up to date, at version %s.".formatted(schema(), after)
              : "Migrated schema %s to version %s.".formatted(schema(), after));
    }
  }
}
