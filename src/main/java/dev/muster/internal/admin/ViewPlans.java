package dev.muster.internal.admin;

/**
 * Planner settings for the views, whose statistics can be a million rows out of date. For the same
 * reason they find an end with {@code ORDER BY id LIMIT 1}: where the planner expects one row,
 * {@code min(id)} reads them all.
 */
final class ViewPlans {
  /** Index scans only, planned for the values given so that unused filters fall away. */
  static final String BY_INDEX =
      """
      SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true),
             set_config('plan_cache_mode', 'force_custom_plan', true)""";

  /** Any scan, planned for the values given: one run may be most of the table, or a speck in it. */
  static final String BY_SIZE = "SELECT set_config('plan_cache_mode', 'force_custom_plan', true)";

  /**
   * Follows {@link #BY_INDEX}, for a pass over all of {@code :run}. A large run that fills much of
   * the table is read in place, in parallel, which takes a third of the time.
   */
  static final String WHOLE_RUN =
      """
      SELECT set_config('enable_seqscan', 'on', true), set_config('enable_indexscan', 'off', true),
             set_config('enable_indexonlyscan', 'off', true)
      FROM (SELECT id, tableoid AS relation FROM muster_tasks WHERE run_id = :run ORDER BY id LIMIT 1) first,
           (SELECT id FROM muster_tasks WHERE run_id = :run ORDER BY id DESC LIMIT 1) last
      WHERE last.id - first.id > greatest(50000, pg_relation_size(first.relation) / 800)""";

  /**
   * For a statement whose limits keep it short, whatever the planner expects. Compiling it would
   * take longer.
   */
  static final String NO_JIT = "SELECT set_config('jit', 'off', true)";

  private ViewPlans() {}
}
