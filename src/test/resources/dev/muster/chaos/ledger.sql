-- Written by the handlers.
CREATE TABLE ledger.visits (run bigint, job text, task text, token bigint, node text, fire_time text);
CREATE TABLE ledger.holds (token bigint, node text, asked_at timestamptz, got_at timestamptz DEFAULT clock_timestamp());

-- Written by triggers, in the transactions that they watch. A node's URL sets chaos.node.
CREATE TABLE ledger.terms (term bigint, node text);
CREATE TABLE ledger.duties (what text, writer text, term bigint, leader text, at timestamptz DEFAULT clock_timestamp());
CREATE TABLE ledger.outcomes (run bigint, task bigint, token bigint, state text, was text, owner text, writer text);
CREATE TABLE ledger.loads (job text, running bigint);
CREATE TABLE ledger.takeovers (token bigint, remaining interval);

CREATE FUNCTION ledger.writer() RETURNS text LANGUAGE sql AS $$ SELECT current_setting('chaos.node', true) $$;

CREATE FUNCTION ledger.term() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ledger.terms VALUES (NEW.term, ledger.writer());
  RETURN NULL;
END $$;
CREATE TRIGGER term AFTER UPDATE ON muster.muster_schedulers FOR EACH ROW
  WHEN (NEW.leader_id IS NOT NULL AND NEW.leader_id IS DISTINCT FROM OLD.leader_id) EXECUTE FUNCTION ledger.term();

-- Deferred where PostgreSQL allows it, so that the term is the one in force at the commit.
CREATE FUNCTION ledger.duty() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ledger.duties SELECT TG_NAME, ledger.writer(), term, node FROM ledger.terms ORDER BY term DESC LIMIT 1;
  RETURN NULL;
END $$;
CREATE TRIGGER firing AFTER UPDATE OF fired_schedule ON muster.muster_jobs
  FOR EACH STATEMENT EXECUTE FUNCTION ledger.duty();
CREATE CONSTRAINT TRIGGER opening AFTER INSERT ON muster.muster_runs INITIALLY DEFERRED FOR EACH ROW
  WHEN (NEW.cause IN ('schedule', 'catch_up')) EXECUTE FUNCTION ledger.duty();
CREATE CONSTRAINT TRIGGER closing AFTER UPDATE ON muster.muster_runs INITIALLY DEFERRED FOR EACH ROW
  WHEN (NEW.finished_at IS DISTINCT FROM OLD.finished_at AND ledger.writer() IS NOT NULL) EXECUTE FUNCTION ledger.duty();
CREATE CONSTRAINT TRIGGER requeuing AFTER INSERT ON muster.muster_attempts INITIALLY DEFERRED FOR EACH ROW
  WHEN (NEW.node <> ledger.writer()) EXECUTE FUNCTION ledger.duty();

CREATE FUNCTION ledger.outcome() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ledger.outcomes VALUES (NEW.run_id, NEW.id, NEW.token, NEW.state, OLD.state, OLD.node, ledger.writer());
  RETURN NULL;
END $$;
CREATE TRIGGER outcome AFTER UPDATE OF state ON muster.muster_tasks FOR EACH ROW
  WHEN (NEW.state IN ('succeeded', 'failed', 'cancelled')) EXECUTE FUNCTION ledger.outcome();

-- An operator, who has no chaos.node, may give a task that did not succeed another go.
CREATE FUNCTION ledger.retry() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM ledger.outcomes WHERE run = NEW.run_id AND task = NEW.id AND state <> 'succeeded';
  RETURN NULL;
END $$;
CREATE TRIGGER retry AFTER UPDATE OF state ON muster.muster_tasks FOR EACH ROW
  WHEN (NEW.state = 'waiting' AND ledger.writer() IS NULL) EXECUTE FUNCTION ledger.retry();

-- The lock comes after the claim is decided: it makes the count exact, and cannot keep a limit.
CREATE FUNCTION ledger.load() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
  limited text := (SELECT job FROM muster.muster_runs WHERE id = NEW.run_id AND job IN ('locking', 'stepping'));
BEGIN
  IF limited IS NOT NULL THEN
    PERFORM pg_advisory_xact_lock(hashtext(limited));
    INSERT INTO ledger.loads
    SELECT limited, count(*) FROM muster.muster_runs r JOIN muster.muster_tasks t ON t.run_id = r.id
    WHERE r.job = limited AND r.finished_at IS NULL AND t.state = 'running' AND t.kind = 'work'
      AND t.database_name IS NOT DISTINCT FROM NEW.database_name;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER load AFTER UPDATE OF token ON muster.muster_tasks FOR EACH ROW
  WHEN (NEW.state = 'running' AND NEW.kind = 'work') EXECUTE FUNCTION ledger.load();

CREATE FUNCTION ledger.takeover() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ledger.takeovers VALUES (OLD.token, OLD.expires_at - clock_timestamp());
  RETURN NULL;
END $$;
CREATE TRIGGER takeover AFTER UPDATE ON muster.muster_locks FOR EACH ROW
  WHEN (NEW.holder <> OLD.holder) EXECUTE FUNCTION ledger.takeover();

-- Queues. Producers write the first table, and handlers the second, each in the task's transaction.
CREATE TABLE ledger.enqueued (number bigint, group_name text, task bigint);
CREATE TABLE ledger.handled (number bigint, place bigserial);
CREATE TABLE ledger.starts (job text, at timestamptz, running bigint, in_group bigint);

CREATE FUNCTION ledger.start() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  PERFORM pg_advisory_xact_lock(NEW.run_id);
  INSERT INTO ledger.starts
  SELECT (SELECT job FROM muster.muster_runs WHERE id = NEW.run_id), NEW.claimed_at, count(*),
         count(*) FILTER (WHERE group_name = NEW.group_name)
  FROM muster.muster_tasks WHERE run_id + 0 = NEW.run_id AND state = 'running';
  RETURN NULL;
END $$;
CREATE TRIGGER start AFTER UPDATE OF token ON muster.muster_tasks FOR EACH ROW
  WHEN (NEW.state = 'running' AND NEW.enqueued_at IS NOT NULL) EXECUTE FUNCTION ledger.start();

-- Tasks that nothing holds up, and that were never claimed although one enqueued well after them has run.
CREATE VIEW ledger.passed_over AS
SELECT id, enqueued_at FROM muster.muster_tasks t
WHERE name = 'free' AND state = 'waiting' AND token = 0 AND group_name IS NULL AND due_at IS NULL AND EXISTS (
  SELECT FROM muster.muster_tasks
  WHERE run_id = t.run_id AND state = 'succeeded' AND group_name IS NULL AND fire_at = enqueued_at
    AND enqueued_at > t.enqueued_at + interval '8 seconds');
-- Whether each claim in a step with needs came after they were met.
CREATE TABLE ledger.beginnings (run bigint, job text, task text, met boolean);
CREATE FUNCTION ledger.beginning() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ledger.beginnings
  SELECT r.id, r.job, NEW.name, EXISTS (
           SELECT FROM muster.muster_runs WHERE workflow_id = r.workflow_id AND state = 'succeeded'
             AND job = CASE r.job WHEN 'flow-bill' THEN 'flow-rate' ELSE 'flow-bill' END)
         AND (r.job = 'flow-sum' OR NEW.kind = 'plan' OR EXISTS (
           SELECT FROM muster.muster_runs s JOIN muster.muster_tasks t ON t.run_id = s.id
           WHERE s.workflow_id = r.workflow_id AND s.job = 'flow-meter' AND t.name = NEW.name AND t.state = 'succeeded'))
  FROM muster.muster_runs r WHERE r.id = NEW.run_id AND r.job IN ('flow-bill', 'flow-sum');
  RETURN NULL;
END $$;
CREATE TRIGGER beginning AFTER UPDATE OF token ON muster.muster_tasks FOR EACH ROW
  WHEN (NEW.state = 'running') EXECUTE FUNCTION ledger.beginning();

-- The workflows that may fail, because a task of theirs lost five owners.
CREATE VIEW ledger.poisoned AS
SELECT r.workflow_id AS run FROM muster.muster_runs r JOIN muster.muster_tasks t ON t.run_id = r.id
WHERE r.workflow_id IS NOT NULL AND t.losses >= 5;
