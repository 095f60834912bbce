package dev.muster.chaos;

import java.util.Locale;

/**
 * A change to a table in mid-sweep, and what undoes it. Each has a table and a sweep of its own.
 */
enum Alteration {
  REPLACED(
      """
      ALTER TABLE replaced RENAME TO replaced_aside;
      CREATE TABLE replaced (LIKE replaced_aside INCLUDING ALL);
      INSERT INTO replaced TABLE replaced_aside;
      GRANT SELECT, UPDATE ON replaced TO node""",
      "DROP TABLE replaced; ALTER TABLE replaced_aside RENAME TO replaced"),
  RECOLLATED(
      "ALTER TABLE recollated ALTER id TYPE text COLLATE \"und-x-icu\"",
      "ALTER TABLE recollated ALTER id TYPE text COLLATE \"C\""),
  DETACHED(
      "ALTER TABLE detached DETACH PARTITION detached_lower",
      "ALTER TABLE detached ATTACH PARTITION detached_lower FOR VALUES FROM ('a') TO (MAXVALUE)"),
  REWRITTEN("CLUSTER rewritten USING rewritten_pkey", ""),
  /** Every change is made under an exclusive lock. This one outlasts several lock timeouts. */
  LOCKED("SELECT pg_sleep(1.2)", ""),
  REVOKED("REVOKE SELECT, UPDATE ON revoked FROM node", "GRANT SELECT, UPDATE ON revoked TO node"),
  SECURED(
      "ALTER TABLE secured ENABLE ROW LEVEL SECURITY",
      "ALTER TABLE secured DISABLE ROW LEVEL SECURITY");

  final String change;
  final String undo;

  Alteration(String change, String undo) {
    this.change = change;
    this.undo = undo;
  }

  /** The name of the table, and of the job that sweeps it. */
  String table() {
    return name().toLowerCase(Locale.ROOT);
  }

  /** The table that must be partly swept when the change comes. */
  String watched() {
    return this == DETACHED ? "detached_lower" : table();
  }
}
