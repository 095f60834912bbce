-- A table for each Alteration, in both databases. The keys' order depends on their collation.
DO $$
DECLARE
  name text;
BEGIN
  CREATE TABLE detached (id text COLLATE "C" PRIMARY KEY, runs bigint[] NOT NULL DEFAULT '{}') PARTITION BY RANGE (id);
  CREATE TABLE detached_upper PARTITION OF detached FOR VALUES FROM (MINVALUE) TO ('a');
  CREATE TABLE detached_lower PARTITION OF detached FOR VALUES FROM ('a') TO (MAXVALUE);
  INSERT INTO detached SELECT letter || n FROM unnest('{a,B}'::text[]) letter, generate_series(100, 219) n;
  FOREACH name IN ARRAY '{replaced,recollated,rewritten,locked,revoked,secured}'::text[] LOOP
    EXECUTE format('CREATE TABLE %I (LIKE detached INCLUDING ALL); INSERT INTO %1$I TABLE detached', name);
  END LOOP;
END $$;
CREATE POLICY half ON secured USING (id < 'a');
ANALYZE;

-- Writes to a partition while it was detached.
CREATE TABLE ledger.strays (run bigint, id text);
CREATE FUNCTION ledger.stray() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO ledger.strays SELECT NEW.runs[cardinality(NEW.runs)], NEW.id FROM pg_class WHERE oid = TG_RELID AND NOT relispartition;
  RETURN NULL;
END $$;
CREATE TRIGGER stray AFTER UPDATE ON detached_lower FOR EACH ROW EXECUTE FUNCTION ledger.stray();

CREATE FUNCTION ledger.swept(watched text, run bigint, OUT share float) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('SELECT avg((%s = ANY (runs))::int) FROM %I', run, watched) INTO share;
END $$;

-- Makes the change between two batches, unless the run has finished the table.
CREATE FUNCTION ledger.alter_midway(watched text, run bigint, change text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('LOCK %s', coalesce(pg_partition_root(watched), watched::regclass));
  IF ledger.swept(watched, run) = 1 THEN
    RETURN false;
  END IF;
  EXECUTE change;
  RETURN true;
END $$;
