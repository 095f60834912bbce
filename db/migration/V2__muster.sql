-- Nodes of 0.1.0 know none of these tables, so their rows go with the run by a foreign key.

-- The progress table that holds a run's checkpoints in one database. Every node follows it.
CREATE TABLE muster_fences (
  run_id          bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  database_name   text NOT NULL,
  progress_schema text NOT NULL,
  PRIMARY KEY (run_id, database_name)
);

-- The tables that a sweep planned, as it found them.
CREATE TABLE muster_swept_tables (
  run_id        bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  database_name text NOT NULL,
  quoted_name   text NOT NULL,
  place         text NOT NULL DEFAULT '', -- the server and database; empty if nothing was recorded
  table_oid     bigint NOT NULL DEFAULT 0,
  parent_name   text NOT NULL DEFAULT '', -- the table that it is swept as a part of
  parent_oid    bigint NOT NULL DEFAULT 0,
  key_columns   text NOT NULL DEFAULT '', -- their positions in the table
  key_order     text NOT NULL DEFAULT '', -- their kinds and collations
  anchor        regclass,        -- a table of this database, in the form that a dump and restore keeps
  accepted      boolean NOT NULL DEFAULT false, -- an operator vouches for whichever table has the name
  unfinished    text,            -- why the sweep left it
  PRIMARY KEY (run_id, database_name, quoted_name)
);
CREATE INDEX muster_swept_tables_by_oid ON muster_swept_tables (run_id, table_oid);

-- Without a replica identity, a table in a publication refuses deletes.
ALTER TABLE muster_bad_rows REPLICA IDENTITY FULL;

-- Whoever may use the tasks may use the new tables in the same ways.
DO $$
DECLARE
  given record;
BEGIN
  FOR given IN
    SELECT a.privilege_type AS privilege, CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END AS grantee
    FROM pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
    WHERE c.oid = 'muster_tasks'::regclass
  LOOP
    EXECUTE format('GRANT %s ON muster_fences, muster_swept_tables TO %s', given.privilege, given.grantee);
  END LOOP;
END
$$;

INSERT INTO muster_version VALUES (2);
