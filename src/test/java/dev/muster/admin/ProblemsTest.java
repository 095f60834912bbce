package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.admin.JobProblem.Kind;
import dev.muster.fixture.TestDatabase;
import dev.muster.job.DailyWindow;
import java.time.Instant;
import java.time.LocalTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.OptionalLong;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ProblemsTest {
  private static TestDatabase database;
  private static DataSource pool;

  private final StagedCluster cluster =
      new StagedCluster(database, pool, TestDatabase.uniqueName("scheduler"));
  private final Admin admin = cluster.admin();

  @BeforeAll
  static void open() {
    database = TestDatabase.create();
    pool = database.pool(2);
  }

  @AfterAll
  static void close() {
    database.close();
  }

  @BeforeEach
  void define() {
    cluster.job("invoices");
    cluster.member("web-1", "idle", 0, "0s", "invoices");
  }

  @Test
  void aFailureLastsUntilALaterRunSucceeds() {
    long run = cluster.run("invoices", "1h");
    cluster.failed(run, "a", "web-1", 0, 1, "HTTP 503");
    cluster.failed(run, "b", "web-1", 0, 1, "HTTP 404");
    cluster.close(run, "failed", "1s");
    cluster.close(cluster.run("invoices", "30min"), "cancelled", "1s");
    long next = cluster.run("invoices", "1s");

    assertThat(admin.problems())
        .extracting(JobProblem::kind, JobProblem::runId, JobProblem::text)
        .containsExactly(
            tuple(
                Kind.FAILED,
                OptionalLong.of(run),
                "run #1 failed in 2 tasks, first with: HTTP 503"));
    assertThat(admin.jobs(JobQuery.all().failedOnly(true))).hasSize(1);

    cluster.close(next, "succeeded", "1s");
    assertThat(admin.problems()).isEmpty();
    assertThat(admin.jobs(JobQuery.all().failedOnly(true))).isEmpty();
  }

  @Test
  void aRunForALaterTimeIsLaterThanThoseThatStartedBeforeIt() {
    long dated =
        admin.trigger(TriggerRequest.of("invoices").at(Instant.now().plusSeconds(3_600))).id();
    for (int i = 0; i < 11; i++) {
      cluster.close(cluster.run("invoices", "1min"), "succeeded", "1s");
    }
    cluster.execute(
        "UPDATE muster_runs SET number = 12, due_at = now(), started_at = now() WHERE id = ?",
        dated);
    cluster.close(dated, "failed", "0s");

    assertThat(texts()).containsExactly("run #12 failed");
    List<JobInfo> failed = admin.jobs(JobQuery.all().failedOnly(true));
    assertThat(failed).extracting(JobInfo::failedRun).containsExactly(OptionalLong.of(dated));
    assertThat(failed.get(0).recentRuns()).hasSize(10).first().returns(dated, RunInfo::id);
    assertThat(admin.runs(RunQuery.all().latestOnly(true)))
        .extracting(RunInfo::id)
        .containsExactly(dated);
  }

  @Test
  void aRetryLeavesTheFailureUntilItSucceeds() {
    long run = cluster.run("invoices", "1h");
    cluster.failed(run, "a", "web-1", 0, 1, "HTTP 503");
    cluster.close(run, "failed", "1s");

    admin.retry(run);
    assertThat(texts()).contains("run #1 failed, and its retry has not ended");
    cluster.close(run, "cancelled", "2s");
    assertThat(texts()).containsExactly("run #1 failed, and its retry was cancelled");
    assertThat(admin.jobs(JobQuery.all().failedOnly(true))).hasSize(1);

    admin.retry(run);
    assertThat(kinds()).contains(Kind.FAILED);
    cluster.close(run, "succeeded", "3s");
    assertThat(kinds()).isEmpty();

    admin.rerun(RerunRequest.of(run));
    assertThat(kinds()).as("a good run that is run again").doesNotContain(Kind.FAILED);
  }

  @Test
  void aBackfillOfAnotherDayHidesTheFailureFromNoView() {
    long failed = cluster.run("invoices", "1h");
    cluster.close(failed, "failed", "1s");
    long backfilled = cluster.run("invoices", "1min");
    cluster.execute("UPDATE muster_runs SET backfill = 1 WHERE id = ?", backfilled);
    cluster.close(backfilled, "succeeded", "1s");

    assertThat(kinds()).containsExactly(Kind.FAILED);
    assertThat(admin.jobs(JobQuery.all().failedOnly(true)))
        .extracting(JobInfo::failedRun)
        .containsExactly(OptionalLong.of(failed));
  }

  @Test
  void onlyTimeInsideTheWindowMakesARunTooLong() {
    closedWindow("invoices", 60);
    cluster.close(cluster.run("invoices", "75h"), "succeeded", "24h");
    long run = cluster.run("invoices", "50h");
    assertThat(kinds()).isEmpty();

    cluster.execute("UPDATE muster_runs SET started_at = now() - interval '96h' WHERE id = ?", run);
    assertThat(texts())
        .singleElement()
        .asString()
        .matches("run #2 has been going for 4 h.* of its window; recent runs took up to 1 h.*");
  }

  @Test
  void aBacklogOutlastsTheWindowEvenOneShorterThanTheLimit() {
    long task = cluster.waiting(cluster.queue("invoices"), "mail");
    closedWindow("invoices", 10);
    String age = "UPDATE muster_tasks SET due_at = now() - ?::interval WHERE id = ?";

    cluster.execute(age, "24h", task);
    assertThat(kinds()).isEmpty();
    cluster.execute(age, "48h", task);
    assertThat(texts())
        .singleElement()
        .asString()
        .matches("its oldest task has been due for 20 min.* of its window");
  }

  @Test
  void aFiringOrARunIsOverdueUnlessItIsPausedOrForLater() {
    admin.trigger(TriggerRequest.of("invoices").at(Instant.now().plusSeconds(3_600)));
    cluster.setJob("invoices", "schedule = 'x', next_fire_at = now() - interval '4min'");
    assertThat(kinds()).isEmpty();
    cluster.setJob("invoices", "next_fire_at = now() - interval '6min'");
    assertThat(kinds()).containsExactly(Kind.OVERDUE);

    cluster.setJob("invoices", "schedule = NULL");
    cluster.execute(
        "UPDATE muster_runs SET due_at = now() - interval '6min' WHERE scheduler = ?",
        admin.scheduler());
    assertThat(kinds()).containsExactly(Kind.OVERDUE);
    admin.pauseJob("invoices");
    assertThat(kinds()).isEmpty();
  }

  @Test
  void aRunThatGetsNoThreadIsOverdueUnlessSomethingElseHoldsIt() {
    cluster.waiting(cluster.run("invoices", "20min"), "planned, so it has had a thread");
    long run = cluster.run("invoices", "6min");
    String first =
        "UPDATE muster_tasks SET kind = 'work', state = 'waiting', token = ? WHERE run_id = ?";
    cluster.execute(first, 1, run);
    assertThat(kinds()).as("claimed before").isEmpty();

    cluster.execute(first, 0, run);
    assertThat(admin.problems())
        .extracting(JobProblem::kind, JobProblem::runId)
        .containsExactly(tuple(Kind.OVERDUE, OptionalLong.of(run)));
    assertThat(texts().get(0)).matches("run #2 has waited 6 min.* for its first task to start");

    cluster.execute("UPDATE muster_runs SET gated = true WHERE id = ?", run);
    assertThat(kinds()).as("held by an earlier step").isEmpty();
    cluster.execute("UPDATE muster_runs SET gated = false WHERE id = ?", run);
    admin.pauseRun(run);
    assertThat(kinds()).isEmpty();
    admin.resumeRun(run);
    assertThat(kinds()).containsExactly(Kind.OVERDUE);
    closedWindow("invoices", 60);
    assertThat(kinds()).isEmpty();
  }

  @Test
  void tooLongGoesByRecentRunsUnlessARuleSaysOtherwise() {
    long run = cluster.run("invoices", "50min");
    assertThat(kinds()).as("with nothing to go by").isEmpty();
    cluster.close(cluster.run("invoices", "2d"), "succeeded", "15min");
    assertThat(admin.problems())
        .extracting(JobProblem::runId, problem -> problem.text().replaceAll(" \\d+ s", ""))
        .containsExactly(
            tuple(
                OptionalLong.of(run),
                "run #1 has been going for 50 min; recent runs took up to 15 min"));

    rule("", "1h");
    assertThat(kinds()).isEmpty();
    rule("invoices", "30min");
    assertThat(kinds()).containsExactly(Kind.TOO_LONG);
    admin.pauseRun(run);
    assertThat(kinds()).isEmpty();
  }

  @Test
  void aJobWhoseNodesComeOnlyToRunItNeedsNoneInBetween() {
    admin.drain("web-1");
    assertThat(kinds()).containsExactly(Kind.NO_NODE);

    long run = cluster.run("invoices", "1min");
    cluster.execute("UPDATE muster_runs SET cause = 'call' WHERE id = ?", run);
    assertThat(kinds()).containsExactly(Kind.NO_NODE);
    cluster.close(run, "succeeded", "1s");
    assertThat(kinds()).isEmpty();
  }

  private void rule(String job, String allowed) {
    cluster.execute(
        "INSERT INTO muster_alert_rules VALUES (?, ?, 'too_long', ?::interval)",
        admin.scheduler(),
        job,
        allowed);
  }

  /** It opens in six hours, for that many minutes. */
  private void closedWindow(String job, int minutes) {
    LocalTime opens = LocalTime.now(ZoneOffset.UTC).plusHours(6).truncatedTo(ChronoUnit.MINUTES);
    DailyWindow window = DailyWindow.of(opens, opens.plusMinutes(minutes), ZoneOffset.UTC);
    cluster.setJob(job, "policies = policies || jsonb_build_object('window', '" + window + "')");
  }

  private List<String> texts() {
    return admin.problems().stream().map(JobProblem::text).toList();
  }

  private List<Kind> kinds() {
    return admin.problems().stream().map(JobProblem::kind).toList();
  }
}
