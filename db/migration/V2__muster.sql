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

-- Schedules that change at run time.

-- Which days are working days, for the schedules that name the calendar.
CREATE TABLE muster_calendars (
  scheduler    text NOT NULL,
  name         text NOT NULL,
  revision     uuid NOT NULL DEFAULT gen_random_uuid(), -- new at each change
  zone         text NOT NULL,
  weekend      text[] NOT NULL,
  days_off     date[] NOT NULL,
  working_days date[] NOT NULL,
  through      date,            -- the last day for which the lists are complete
  PRIMARY KEY (scheduler, name)
);

-- While a job is overridden, its schedule is the operator's and code_schedule is the members'.
ALTER TABLE muster_jobs ADD COLUMN overridden_at timestamptz, ADD COLUMN code_schedule text;

-- Any node that joins writes its own schedule, and one of 0.1.0 knows of no override. So the table
-- puts such a write aside. Only a write that changes overridden_at, or removes the job, gets through.
CREATE FUNCTION muster_keep_override() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  IF NEW.removed THEN
    NEW.overridden_at := NULL;
    NEW.code_schedule := NULL;
  ELSE
    NEW.code_schedule := NEW.schedule;
    NEW.schedule := OLD.schedule;
    NEW.scheduled_at := OLD.scheduled_at;
  END IF;
  RETURN NEW;
END
$$;
CREATE TRIGGER muster_keep_override BEFORE UPDATE OF schedule ON muster_jobs
  FOR EACH ROW WHEN (NEW.overridden_at = OLD.overridden_at) EXECUTE FUNCTION muster_keep_override();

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
    EXECUTE format('GRANT %s ON muster_fences, muster_swept_tables, muster_calendars TO %s', given.privilege, given.grantee);
  END LOOP;
END
$$;

INSERT INTO muster_version VALUES (2);
