package dev.muster.dashboard;

import dev.muster.admin.HistoryEntry;
import dev.muster.admin.HistoryQuery;
import java.util.Optional;
import java.util.function.Function;

/** Who changed what, and which nodes came and went. */
final class HistoryPage {
  private static final int LATEST = 5;

  private enum Only {
    CONTROLS
  }

  private HistoryPage() {}

  static Model history(Visit visit) {
    String job = visit.query().text("job").strip();
    long run = visit.query().number("run", 0);
    long before = visit.query().number("before", Long.MAX_VALUE);
    boolean controls = visit.query().choice("only", Only.class).isPresent();
    HistoryQuery query =
        HistoryQuery.all().controlsOnly(controls).before(before).limit(Visit.PAGE_SIZE + 1);
    query = job.isEmpty() ? query : query.job(job);
    query = run == 0 ? query : query.run(run);
    Function<Object, String> link =
        id ->
            Links.to(
                "history",
                "job",
                job,
                "run",
                run == 0 ? "" : run,
                "only",
                controls ? Only.CONTROLS : "",
                "before",
                id);
    String subject = run == 0 ? job : "run " + run;
    return Visit.paged(
            "entries",
            visit.admin().history(query),
            entry -> row(visit, entry),
            last -> link.apply(last.id()))
        .with("first", before == Long.MAX_VALUE ? "" : link.apply(""))
        .with("title", subject.isEmpty() ? "History" : "History of " + subject)
        .with("whole", subject.isEmpty())
        .with("controls", controls);
  }

  /** The card for a job's or a run's page; empty if nothing is on record. */
  static Optional<Model> latest(Visit visit, HistoryQuery query, String all) {
    return Optional.of(visit.admin().history(query.limit(LATEST)))
        .filter(entries -> !entries.isEmpty())
        .map(
            entries ->
                new Model().with("all", all).list("entries", entries, entry -> row(visit, entry)));
  }

  private static Model row(Visit visit, HistoryEntry entry) {
    String job = entry.job().orElse("");
    boolean unnamed = job.isEmpty() && entry.node().isEmpty();
    boolean ofRun = entry.runId().isPresent();
    return new Model()
        .with("when", visit.time(entry.at()))
        .with("state", entry.action())
        .with(
            "subject",
            ofRun
                ? job + ", run id " + entry.runId().getAsLong()
                : entry
                    .node()
                    .map(node -> "node " + node)
                    .orElse(unnamed ? entry.detail().orElse("") : job))
        .with(
            "href",
            ofRun ? Links.run(entry.runId().getAsLong()) : job.isEmpty() ? "" : Links.job(job))
        .with("actor", entry.actor())
        .with("via", entry.via())
        .with("detail", entry.detail().filter(detail -> !unnamed));
  }
}
