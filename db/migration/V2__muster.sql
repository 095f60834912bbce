-- A lock that waits would queue the nodes behind it, so each try is short.
DO $$
DECLARE
  before text := current_setting('lock_timeout');
BEGIN
  PERFORM set_config('lock_timeout', '200ms', true);
  FOR try IN 1..100 LOOP
    BEGIN
      LOCK TABLE muster_schedulers IN EXCLUSIVE MODE;
      LOCK TABLE muster_tasks, muster_runs, muster_jobs IN ACCESS EXCLUSIVE MODE;
      PERFORM set_config('lock_timeout', before, true);
      RETURN;
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      PERFORM pg_sleep(0.3);
    END;
  END LOOP;
  RAISE EXCEPTION 'a long transaction, such as a dump, is using Muster''s tables; migrate again once it has ended';
END
$$;

-- Nodes and the leader read only what has changed since their last snapshot. Defaults and triggers
-- record the transaction, so that they also see what a node of 0.1.0 writes.
ALTER TABLE muster_runs ADD COLUMN changed xid8, ADD COLUMN retries integer NOT NULL DEFAULT 0;
CREATE INDEX muster_runs_changed ON muster_runs (changed) WHERE changed IS NOT NULL;

-- The spans of transaction ids that this statement may see, and that the snapshot could not.
CREATE FUNCTION muster_committed_since(since pg_snapshot) RETURNS TABLE (low xid8, high xid8) LANGUAGE sql STABLE AS $$
  SELECT pg_snapshot_xmax(since), pg_snapshot_xmax(pg_current_snapshot())
  UNION ALL
  SELECT x, x FROM pg_snapshot_xip(since) x WHERE pg_visible_in_snapshot(x, pg_current_snapshot())
$$;

CREATE FUNCTION muster_note_run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.changed := pg_current_xact_id();
  IF NEW.id >= 4503599627370496 THEN -- a queue's run never ends, whatever a node of 0.1.0 makes of it
    NEW.state := 'running';
    NEW.finished_at := NULL;
    NEW.outcome := NULL;
    NEW.reason := NULL;
    NEW.stopping_since := NULL;
  END IF;
  IF OLD.finished_at IS NOT NULL THEN
    NEW.retries := OLD.retries + 1;
  END IF;
  RETURN NEW;
END
$$;
CREATE TRIGGER muster_note_new_run BEFORE INSERT ON muster_runs
  FOR EACH ROW WHEN (NEW.finished_at IS NULL) EXECUTE FUNCTION muster_note_run();
CREATE TRIGGER muster_note_run BEFORE UPDATE ON muster_runs
  FOR EACH ROW WHEN (OLD.finished_at IS NULL OR NEW.finished_at IS NULL) EXECUTE FUNCTION muster_note_run();

CREATE FUNCTION muster_note_pause() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('UPDATE %I.muster_runs SET changed = NULL WHERE scheduler = $1 AND job = $2 AND finished_at IS NULL', TG_TABLE_SCHEMA)
  USING NEW.scheduler, NEW.name;
  RETURN NULL;
END
$$;
CREATE TRIGGER muster_note_pause AFTER UPDATE OF paused ON muster_jobs
  FOR EACH ROW WHEN (OLD.paused <> NEW.paused) EXECUTE FUNCTION muster_note_pause();

-- When the leader must next look at a job: at its firing, or at once if that has to be worked out.
CREATE INDEX muster_jobs_due ON muster_jobs (scheduler, (CASE
  WHEN schedule IS DISTINCT FROM fired_schedule OR (schedule IS NOT NULL AND next_fire_at IS NULL) THEN '-infinity'
  ELSE next_fire_at END));
ALTER TABLE muster_jobs ADD COLUMN changed xid8;
CREATE INDEX muster_jobs_changed ON muster_jobs (changed) WHERE changed IS NOT NULL;
CREATE FUNCTION muster_note_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.changed := pg_current_xact_id();
  RETURN NEW;
END
$$;
CREATE TRIGGER muster_note_job BEFORE INSERT OR UPDATE OF schedule, fired_schedule, next_fire_at, paused ON muster_jobs
  FOR EACH ROW EXECUTE FUNCTION muster_note_job();

ALTER TABLE muster_tasks
  ADD COLUMN arrived xid8,     -- the transaction that made it wait; null for a task of a plan
  ADD COLUMN group_name text,  -- without one, a task's group is its database
  ADD COLUMN keyed boolean,    -- true if its name is a key. Without a group, it is in one of chr(1) and its key.
  ADD COLUMN fired boolean,    -- true if its key's schedule enqueued it
  ADD COLUMN enqueued_at timestamptz,
  ADD COLUMN fire_at timestamptz; -- the time that a queued task was first meant for
ALTER TABLE muster_tasks ALTER COLUMN arrived SET DEFAULT pg_current_xact_id();
CREATE INDEX muster_tasks_arrived ON muster_tasks (arrived) WHERE state = 'waiting' AND arrived IS NOT NULL;
-- A group's line: 0 has failed, 1 waits for another attempt, 2 has never been claimed.
CREATE INDEX muster_tasks_grouped ON muster_tasks (
  (run_id + 0), (coalesce(group_name, database_name) COLLATE "C"),
  (CASE WHEN state = 'failed' THEN 0 WHEN token > 0 THEN 1 ELSE 2 END), due_at, id)
  WHERE state IN ('waiting', 'failed') AND coalesce(group_name, database_name) IS NOT NULL;
-- With the claim's time, a count of running tasks can resume where the last one ended.
DROP INDEX muster_tasks_running;
CREATE INDEX muster_tasks_running ON muster_tasks ((run_id + 0), claimed_at) WHERE state = 'running';

-- Queues. A queue's tasks belong to one run, whose id is 2^52 plus a hash of the queue's name. So a
-- producer needs no row of the queue's, and never makes a node wait for one.
CREATE FUNCTION muster_is_queue_run(id bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT id >= 4503599627370496 $$;
CREATE FUNCTION muster_is_queue(policies jsonb) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$ SELECT policies -> 'keep_ms' IS NOT NULL $$;

-- For each key, one enqueued task that has never been claimed. A claim or a firing cannot conflict, so neither waits.
CREATE UNIQUE INDEX muster_tasks_keyed ON muster_tasks ((run_id + 0), name, (CASE WHEN token = 0 AND fired IS NULL THEN 0 ELSE id END))
  WHERE keyed AND state IN ('waiting', 'running');
CREATE INDEX muster_tasks_finished ON muster_tasks ((run_id + 0), finished_at)
  WHERE enqueued_at IS NOT NULL AND state IN ('succeeded', 'cancelled');

-- What a caller's transaction leaves for the leader to do, since it may not take the leader's locks.
CREATE TABLE muster_requests (
  id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  scheduler text NOT NULL,
  run_id    bigint NOT NULL,
  queue     text -- the queue to make known; null to cancel the run
);
CREATE INDEX muster_requests_by_run ON muster_requests (scheduler, run_id);

-- When a job with a rate limit, or one of its groups, may next start a task, in seconds since 1970.
CREATE TABLE muster_rates (
  scheduler  text NOT NULL,
  job        text NOT NULL,
  group_name text NOT NULL, -- empty for the whole job
  free_at    double precision NOT NULL,
  PRIMARY KEY (scheduler, job, group_name)
) WITH (fillfactor = 30);

-- True if the name is a known queue's. Otherwise it asks the leader to make it one.
CREATE FUNCTION muster_announce_queue(scheduler text, queue text, run bigint) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  is_queue boolean := (SELECT muster_is_queue(j.policies) FROM muster_jobs j WHERE j.scheduler = $1 AND j.name = $2 AND NOT j.removed);
BEGIN
  IF NOT is_queue THEN
    RAISE EXCEPTION 'job % is not a queue; trigger it, or give the queue another name', quote_literal(queue) USING ERRCODE = 'MU002';
  ELSIF is_queue IS NULL AND NOT EXISTS (SELECT FROM muster_requests r WHERE r.scheduler = $1 AND r.run_id = run) THEN
    INSERT INTO muster_requests (scheduler, run_id, queue) VALUES ($1, run, $2);
  END IF;
  RETURN is_queue IS TRUE;
END
$$;

-- Enqueues from SQL, and returns the id of the task that waits. It runs with its owner's rights.
CREATE FUNCTION muster_enqueue(
  scheduler text, queue text, payload text, key text DEFAULT NULL, group_name text DEFAULT NULL,
  run_at timestamptz DEFAULT NULL, replace_within interval DEFAULT NULL)
RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER AS $$
#variable_conflict use_column
DECLARE
  fault text := CASE
    WHEN (length($1) <= 200 AND length($2) <= 200 AND $1 ~ '^\S(.*\S)?$' AND $2 ~ '^\S(.*\S)?$' AND $1 || $2 !~ '[[:cntrl:]]') IS NOT TRUE
      THEN format('the scheduler is %L and the queue %L; give each 1 to 200 characters, with no space around them', left($1, 210), left($2, 210))
    WHEN $3 IS NULL THEN 'the payload is null; pass text, such as {}'
    WHEN octet_length($3) > 1048576
      THEN format('the payload has %s bytes and the limit is 1048576; store it elsewhere and pass its key', octet_length($3))
    WHEN length($4) > 500 OR $4 !~ '\S' THEN format('the key has %s characters; give it 1 to 500, not all blank, or pass NULL', length($4))
    WHEN length($5) > 500 OR $5 !~ '\S' OR $5 ~ '[[:cntrl:]]'
      THEN format('the group is %L; give it 1 to 500 characters and no control character, or pass NULL', left($5, 100))
    WHEN run_at > '9999-12-31 23:59:59+00' THEN format('run_at is %s; use a time up to the year 9999', run_at)
    WHEN replace_within IS NOT NULL AND $4 IS NULL THEN 'replace_within needs a key; pass one'
    WHEN replace_within NOT BETWEEN '0' AND '100 years' THEN format('replace_within is %s; use 0 to 100 years', replace_within) END;
  run bigint := 4503599627370496 + ('x' || left(encode(sha256(convert_to($1 || chr(10) || $2, 'UTF8')), 'hex'), 13))::bit(52)::bigint;
  moment timestamptz := clock_timestamp();
  task bigint;
BEGIN
  IF fault IS NOT NULL THEN
    RAISE EXCEPTION 'muster_enqueue: %', fault USING ERRCODE = 'invalid_parameter_value';
  END IF;
  PERFORM muster_announce_queue($1, $2, run);
  IF run_at > moment + replace_within THEN
    run_at := moment + replace_within;
  END IF;
  INSERT INTO muster_tasks AS t (run_id, name, keyed, group_name, payload, enqueued_at, fire_at, due_at)
  VALUES (run, coalesce($4, $2), nullif($4 IS NOT NULL, false), coalesce($5, chr(1) || $4), $3, moment,
          CASE WHEN run_at >= '0001-01-02' THEN run_at ELSE moment END, CASE WHEN run_at > moment THEN run_at END)
  ON CONFLICT ((run_id + 0), name, (CASE WHEN token = 0 AND fired IS NULL THEN 0 ELSE id END)) WHERE keyed AND state IN ('waiting', 'running')
  DO UPDATE SET arrived = excluded.arrived,
    payload = CASE WHEN replace_within IS NULL THEN t.payload ELSE excluded.payload END,
    fire_at = CASE WHEN replace_within IS NULL THEN t.fire_at ELSE least(excluded.fire_at, t.enqueued_at + replace_within) END,
    due_at = CASE WHEN replace_within IS NULL THEN t.due_at
                  WHEN excluded.due_at IS NOT NULL THEN least(excluded.due_at, t.enqueued_at + replace_within) END
  RETURNING id INTO task;
  RETURN task;
END
$$;
REVOKE ALL ON FUNCTION muster_enqueue FROM PUBLIC;
DO $$
BEGIN
  EXECUTE format('ALTER FUNCTION muster_enqueue SET search_path = %I, pg_temp', current_schema);
  EXECUTE format('ALTER FUNCTION muster_announce_queue SET search_path = %I, pg_temp', current_schema);
END
$$;

-- The version of the protocol that a member speaks. A node of 0.1.0 has no row.
CREATE TABLE muster_protocols (
  member_id bigint PRIMARY KEY REFERENCES muster_members ON DELETE CASCADE,
  version   integer NOT NULL
);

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

-- A schedule for one key of a queue.
CREATE TABLE muster_schedules (
  run_id       bigint NOT NULL,      -- the queue's
  next_at      timestamptz NOT NULL, -- the schedule owes its fire times from here on; infinity: none
  due_at       timestamptz NOT NULL, -- when the leader next looks
  written_at   timestamptz NOT NULL, -- no fire time after this has been dealt with
  last_fire_at timestamptz,          -- the latest that has
  task_floor   bigint NOT NULL DEFAULT 1, -- its tasks with lower ids have ended
  changed      xid8,                 -- the transaction that wrote it, unless the leader did
  paused       boolean NOT NULL DEFAULT false,
  scheduler    text NOT NULL,
  key          text COLLATE "C" NOT NULL,
  schedule     text NOT NULL,
  calendar     text,                 -- the one that the schedule names
  former       text[],               -- replaced schedules that still owe firings: text, first second, last second
  group_name   text,
  payload      text NOT NULL,
  PRIMARY KEY (run_id, key)
) WITH (autovacuum_vacuum_scale_factor = 0.05, vacuum_truncate = false);
CREATE INDEX muster_schedules_due ON muster_schedules ((run_id + 0), due_at, key) WHERE NOT paused;
CREATE INDEX muster_schedules_changed ON muster_schedules (changed) WHERE changed IS NOT NULL;
CREATE INDEX muster_schedules_written ON muster_schedules (written_at);
CREATE INDEX muster_schedules_by_calendar ON muster_schedules (scheduler, calendar) WHERE calendar IS NOT NULL;
CREATE INDEX muster_schedules_replaced ON muster_schedules (scheduler) WHERE former IS NOT NULL;

-- What operators see: the history, and what true rates and durations need.

-- Who changed what, and which nodes came and went. It outlives the runs that it names.
CREATE TABLE muster_changes (
  scheduler text NOT NULL,
  id        bigint GENERATED ALWAYS AS IDENTITY,
  at        timestamptz NOT NULL DEFAULT now(),
  action    text NOT NULL,
  job       text,
  run_id    bigint,
  node      text,
  actor     text, -- null for what a node did, or what befell it
  via       text,
  detail    text,
  PRIMARY KEY (scheduler, id)
);
CREATE INDEX muster_changes_by_job ON muster_changes (scheduler, job, id) WHERE job IS NOT NULL;
CREATE INDEX muster_changes_by_run ON muster_changes (run_id, id) WHERE run_id IS NOT NULL;

-- A trigger, so that the history is whole whichever release the nodes run.
CREATE FUNCTION muster_note_member() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  silent boolean := TG_OP = 'DELETE' AND OLD.heartbeat_at < now() - least(OLD.lease, 2 * OLD.heartbeat);
BEGIN
  EXECUTE format('INSERT INTO %I.muster_changes (scheduler, action, node, detail) VALUES ($1, $2, $3, $4)', TG_TABLE_SCHEMA)
  USING coalesce(NEW.scheduler, OLD.scheduler),
        CASE WHEN TG_OP = 'INSERT' THEN 'joined' WHEN silent THEN 'died' ELSE 'left' END,
        coalesce(NEW.name, OLD.name),
        CASE WHEN silent THEN 'last heard at ' || to_char(OLD.heartbeat_at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS') || ' UTC' END;
  RETURN NULL;
END
$$;
CREATE TRIGGER muster_note_member AFTER INSERT OR DELETE ON muster_members
  FOR EACH ROW EXECUTE FUNCTION muster_note_member();

-- How long a run has lain paused, or closed before a retry.
CREATE TABLE muster_rests (
  run_id     bigint PRIMARY KEY REFERENCES muster_runs ON DELETE CASCADE,
  idle       interval NOT NULL DEFAULT '0', -- the rests that are over
  idle_since timestamptz,
  resumed_at timestamptz,
  failed_at  timestamptz -- when it failed, if it was retried after that
);

-- Two earlier reports of a long or resumed attempt. Its rate counts from the older one.
CREATE TABLE muster_marks (
  run_id    bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  task_id   bigint NOT NULL,
  token     bigint NOT NULL,
  base_at   timestamptz NOT NULL,
  base_done bigint NOT NULL,
  last_at   timestamptz NOT NULL,
  last_done bigint NOT NULL,
  PRIMARY KEY (run_id, task_id)
) WITH (fillfactor = 70);

-- What an attempt logged. Past its first lines, a line takes the slot of an older one.
CREATE TABLE muster_logs (
  run_id  bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  task_id bigint NOT NULL,
  token   bigint NOT NULL,
  slot    integer NOT NULL,
  number  bigint NOT NULL,
  at      timestamptz NOT NULL,
  text    text NOT NULL,
  PRIMARY KEY (run_id, task_id, token, slot)
);

-- The trace headers of the request that enqueued a task, or that triggered a run.
ALTER TABLE muster_tasks ADD COLUMN trace text[];
CREATE TABLE muster_traces (
  run_id  bigint PRIMARY KEY REFERENCES muster_runs ON DELETE CASCADE,
  headers text[] NOT NULL -- name, value, name, value
);

-- The problems that alerts have told of, or soon will. A check that raises the version owns its news.
CREATE TABLE muster_alert_states (
  scheduler  text PRIMARY KEY,
  version    bigint NOT NULL DEFAULT 0,
  checked_at timestamptz,
  open       text NOT NULL DEFAULT '[]'
) WITH (fillfactor = 30);

-- When a job has a problem, as the application last set it, so that every reader judges alike.
CREATE TABLE muster_alert_rules (
  scheduler text NOT NULL,
  job       text NOT NULL, -- empty for every job
  kind      text NOT NULL,
  allowed   interval,      -- null: never a problem
  PRIMARY KEY (scheduler, job, kind)
);

-- Steering a sweep. An operator's limits for one run; a null leaves the job's own in force.
CREATE TABLE muster_sweep_limits (
  run_id          bigint PRIMARY KEY REFERENCES muster_runs ON DELETE CASCADE,
  batch_size      integer,
  rows_per_second integer,
  max_batches     integer,
  max_lag_millis  bigint
);

-- Why a sweep's tasks wait. They repeat it for as long as it is so.
CREATE TABLE muster_sweep_waits (
  run_id        bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  database_name text NOT NULL,
  kind          text NOT NULL,
  reason        text NOT NULL,
  halts         boolean NOT NULL, -- false for a limit under which the work goes on
  until         timestamptz NOT NULL,
  PRIMARY KEY (run_id, database_name, kind)
) WITH (fillfactor = 30);

-- Each text of its SQL that a run has used. It is a record: no node runs what it reads here.
CREATE TABLE muster_sweep_versions (
  run_id    bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  digest    text NOT NULL,
  statement text NOT NULL,
  since     timestamptz NOT NULL DEFAULT now(),
  PRIMARY KEY (run_id, digest)
);

-- Where in a task's range a version took over. It went on to the task's next row here, or its end.
CREATE TABLE muster_sweep_spans (
  run_id  bigint NOT NULL REFERENCES muster_runs ON DELETE CASCADE,
  task_id bigint NOT NULL,
  token   bigint NOT NULL,
  digest  text NOT NULL,
  cursor  text NOT NULL, -- the task's checkpoint then, or empty
  PRIMARY KEY (run_id, task_id, token)
);

-- Workflows, results and backfills.

-- The due time of a task that waits for its needs. No handler can suspend a task that long.
CREATE FUNCTION muster_held() RETURNS timestamptz LANGUAGE sql IMMUTABLE
  AS $$ SELECT timestamptz '9999-12-31 23:59:59.5+00' $$;

ALTER TABLE muster_runs
  ADD COLUMN graph text[],        -- a workflow's steps and their needs, as the run began with them
  ADD COLUMN workflow_id bigint,  -- the run that this one is a step of
  ADD COLUMN round integer,       -- that run's retries when it last started this one
  ADD COLUMN gated boolean NOT NULL DEFAULT false, -- its planned tasks are held
  ADD COLUMN followed boolean,    -- set for a step: whether another needs each of its tasks
  ADD COLUMN backfill integer;    -- how many of the job's backfilled runs may go at once
CREATE UNIQUE INDEX muster_runs_steps ON muster_runs (workflow_id, job) WHERE workflow_id IS NOT NULL;

ALTER TABLE muster_tasks
  ADD COLUMN linked boolean, -- set in a step: whether the leader must hear of its end
  ADD COLUMN result text;    -- it counts only once the task has succeeded
CREATE INDEX muster_tasks_named ON muster_tasks ((run_id + 0), name COLLATE "C") WHERE linked IS NOT NULL;
CREATE INDEX muster_tasks_ended ON muster_tasks (arrived) WHERE linked AND state IN ('succeeded', 'failed', 'cancelled');

-- Release 0.1.0 knows of no needs, so it would let tasks go that must wait.
CREATE FUNCTION muster_keep_needs() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  loose boolean;
BEGIN
  EXECUTE format('SELECT true FROM %I.muster_tasks WHERE run_id + 0 = $1 AND state = ''waiting'' AND due_at IS NULL AND kind = ''work'' '
                 'AND parent_id IS NULL LIMIT 1',
                 TG_TABLE_SCHEMA) INTO loose USING NEW.id;
  IF NEW.gated AND loose OR NEW.workflow_id IS NOT NULL AND NEW.state = 'waiting' THEN
    RAISE EXCEPTION 'Muster: run % belongs to a workflow, so it takes release 0.2.0 or later to plan or retry it', NEW.id;
  END IF;
  RETURN NULL;
END
$$;
CREATE TRIGGER muster_keep_needs AFTER UPDATE OF state ON muster_runs FOR EACH ROW
  WHEN ((NEW.gated OR NEW.workflow_id IS NOT NULL) AND NEW.finished_at IS NULL
        AND (OLD.finished_at IS NOT NULL OR NEW.gated AND NEW.planned AND NOT OLD.planned))
  EXECUTE FUNCTION muster_keep_needs();

-- How each pruned firing ended, for as long as it is among its job's last 20,000 runs.
CREATE TABLE muster_firings (
  scheduler text NOT NULL,
  job       text NOT NULL,
  firing    timestamptz NOT NULL,
  number    bigint NOT NULL,
  succeeded boolean NOT NULL,
  PRIMARY KEY (scheduler, job, firing)
);
CREATE INDEX muster_firings_by_number ON muster_firings (scheduler, job, number);

-- When pruned_through is past remembered_through, a leader of 0.1.0 has pruned and kept no record.
ALTER TABLE muster_jobs
  ADD COLUMN remembered_through timestamptz NOT NULL DEFAULT '-infinity',
  ADD COLUMN forgotten_through timestamptz NOT NULL DEFAULT '-infinity';

-- A run that was asked for at a later time starts after runs with higher ids.
CREATE INDEX muster_runs_by_number ON muster_runs (scheduler, job, number) WHERE number IS NOT NULL;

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
    EXECUTE format('GRANT %s ON muster_protocols, muster_fences, muster_swept_tables, muster_requests, muster_rates,
      muster_calendars, muster_schedules, muster_firings, muster_changes, muster_rests, muster_marks, muster_logs,
      muster_traces, muster_alert_states, muster_alert_rules, muster_sweep_limits, muster_sweep_waits,
      muster_sweep_versions, muster_sweep_spans TO %s', given.privilege, given.grantee);
    EXECUTE format('GRANT EXECUTE ON FUNCTION muster_committed_since, muster_is_queue_run, muster_is_queue,
      muster_announce_queue, muster_held TO %s', given.grantee);
    IF given.privilege = 'INSERT' THEN
      EXECUTE format('GRANT EXECUTE ON FUNCTION muster_enqueue TO %s', given.grantee);
    END IF;
  END LOOP;
END
$$;

INSERT INTO muster_version VALUES (2);
