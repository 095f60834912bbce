-- Nodes are not superusers, whom neither grants nor row-level security would bind.
CREATE SCHEMA ops;
DO $$
DECLARE
  name text;
BEGIN
  FOR name IN SELECT nspname FROM pg_namespace WHERE nspname IN ('public', 'ops', 'ledger', 'muster') LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %1$I TO node;
      GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %1$I TO node;
      GRANT USAGE ON ALL SEQUENCES IN SCHEMA %1$I TO node', name);
  END LOOP;
END $$;
GRANT CREATE ON SCHEMA public, ops TO node;
