package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.admin.JobProblem.Kind;
import dev.muster.fixture.TestDatabase;
import java.time.Instant;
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

  private List<Kind> kinds() {
    return admin.problems().stream().map(JobProblem::kind).toList();
  }
}
