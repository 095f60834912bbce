package dev.muster.internal.cli.doctor;

import dev.muster.internal.catalog.Identifiers;
import dev.muster.internal.cli.connect.Session;
import dev.muster.internal.migration.Publications;
import java.util.ArrayList;
import java.util.List;

/** The doctor's check of what logical replication and Muster's tables do to each other. */
final class PublicationCheck {
  private static final String NAME = "publications";

  private PublicationCheck() {}

  static List<Finding> findings(Session session) {
    String schema = session.sql().schema();
    Publications publications = new Publications(session.sql());
    List<Finding> findings = new ArrayList<>();
    for (String table : publications.tablesWithoutIdentity()) {
      findings.add(
          Finding.problem(
              NAME,
              "Table %s is published and has no replica identity, so it refuses deletes and pruning has stopped."
                  .formatted(table),
              "give it one.",
              "ALTER TABLE %s.%s REPLICA IDENTITY FULL;"
                  .formatted(Identifiers.quote(schema), Identifiers.quote(table))));
    }
    List<String> names = publications.ofNewTables();
    if (!names.isEmpty()) {
      String migrate = "muster migrate" + (schema.equals("muster") ? "" : " --schema " + schema);
      findings.add(
          Finding.warning(
              NAME,
              "Every table in schema %s is in %s. A subscriber that lacks one of Muster's halts, for all its tables, and an upgrade can add more."
                  .formatted(schema, Publications.describe(names)),
              "keep Muster in another database, or publish only your own tables. Or else give each subscriber empty tables before every migration here. The same steps free one that has halted.",
              migrate + " --url SUBSCRIBER",
              "TRUNCATE %1$s.muster_version, %1$s.muster_history; -- on the subscriber"
                  .formatted(Identifiers.quote(schema)),
              migrate + " --allow-publication",
              "ALTER SUBSCRIPTION name REFRESH PUBLICATION; -- on the subscriber"));
    }
    return Finding.orOk(findings, NAME, "None takes in the new tables of schema " + schema + ".");
  }
}
