package dev.muster.internal.cli.command;

import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.migration.Publications;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.text.Texts;
import dev.muster.job.MusterException;
import java.util.List;
import javax.sql.DataSource;
import picocli.CommandLine.Option;

/** Stops a command before it creates tables that would halt logical replication. */
public final class PublicationOption {
  @Option(
      names = "--allow-publication",
      order = 820,
      description =
          "Create Muster's tables although a publication takes them in. Its subscribers halt until they have them too.")
  boolean allowed;

  /** Call before migrating the session's schema. */
  public void check(Session session) {
    refuse(
        new Publications(session.sql()).ofDueMigration(),
        "Muster's new tables in schema " + Texts.quote(session.sql().schema()),
        "prepare each subscriber as 'muster doctor' says");
  }

  /** Call before work that keeps a table of its own in that schema of another database. */
  public void checkTable(DataSource database, String schema, String table) {
    refuse(
        new Publications(new Sql(database, schema)).ofMissingTable(table),
        "a new table " + table + " in schema " + Texts.quote(schema),
        "be ready to give each subscriber its definition");
  }

  private void refuse(List<String> publications, String tables, String preparation) {
    if (!allowed && !publications.isEmpty()) {
      throw new MusterException(
          "%s would join %s, and a subscriber halts at a table that it lacks; %s and pass --allow-publication, or use a database or schema that is not published"
              .formatted(tables, Publications.describe(publications), preparation));
    }
  }
}
