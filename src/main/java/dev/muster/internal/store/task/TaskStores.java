package dev.muster.internal.store.task;

import dev.muster.internal.sql.Sql;

/** The stores that an attempt uses, all on one connection. */
public record TaskStores(
    ClaimStore claims,
    SplitStore splits,
    CommitStore commits,
    PlanStore plans,
    FenceStore fences,
    RangeStore ranges,
    SweptTableStore tables,
    TaskResultStore results) {
  public TaskStores(Sql sql) {
    this(
        new ClaimStore(sql),
        new SplitStore(sql),
        new CommitStore(sql),
        new PlanStore(sql),
        new FenceStore(sql),
        new RangeStore(sql),
        new SweptTableStore(sql),
        new TaskResultStore(sql));
  }
}
