package dev.muster.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.Admin;
import dev.muster.admin.RunQuery;
import dev.muster.control.NightlyClose;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Schedule;
import java.time.ZoneId;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The tree, and the commands that repair and backfill. */
@Tag("ci")
class WorkflowCommandsIT {
  private final TestCluster cluster = new TestCluster();
  private final Admin admin = cluster.admin();
  private final NightlyClose close = new NightlyClose();

  @BeforeEach
  void startNode() {
    cluster.start(
        "web-1",
        close
            .workflow()
            .job()
            .schedule(Schedule.cron("0 2 1 1 *", ZoneId.of("Asia/Tokyo")))
            .build());
  }

  @AfterEach
  void stop() {
    cluster.close();
  }

  @Test
  void aFailedTenantIsFoundMarkedAndRerun() {
    close.broken.add("meter/bolt");
    String run = "" + TestCluster.result(admin.trigger("close")).runId();
    close.broken.clear();

    assertThat(muster("status", run).exits(0).out())
        .containsPattern("\nmeter( \\*)? +failed +\\d+ +2/3 .*'bolt'")
        .containsPattern(
            "\n. invoice \\* +failed .*all\\(fx\\) each\\(meter\\) +1 task could not run")
        .containsPattern("\n  . summary +blocked");
    assertThat(muster("follow", run, "bolt").exits(0).out())
        .containsSubsequence("bad data", "waited for task 'bolt' of step 'meter'", "mail");
    assertThat(
            muster(
                    "mark-done",
                    run,
                    "bolt",
                    "--step",
                    "meter",
                    "--reason",
                    "by hand",
                    "--wait",
                    "--json")
                .exits(0)
                .json()
                .get("steps"))
        .hasSize(5);

    close.done.clear();
    CliProcess.Ended unasked =
        muster("rerun", run, "--step", "meter", "--task", "bolt", "--following").exits(3);
    assertThat(unasked.out()).containsPattern("summary +1");
    assertThat(unasked.err()).contains("--yes");
    assertThat(close.done).isEmpty();
    muster("rerun", run, "--step", "meter", "--task", "bolt", "--following", "--yes", "--wait")
        .exits(0);
    assertThat(close.done)
        .containsExactlyInAnyOrder("meter/bolt", "invoice/bolt", "mail/bolt", "summary/summary");
  }

  @Test
  void aBackfillTakesWholeDatesInTheSchedulesZone() {
    assertThat(
            muster("backfill", "close", "--from", "2021-01-01", "--to", "2023-01-01", "--dry-run")
                .exits(0)
                .out())
        .contains(
            "3 firings, 3 missing. 3 to run.",
            "Fri 2021-01-01 02:00:00 +09:00",
            "Nothing was run.");
    assertThat(admin.runs(RunQuery.all())).isEmpty();

    assertThat(
            muster(
                    "backfill",
                    "close",
                    "--from",
                    "2021-01-01",
                    "--to",
                    "2023-01-01",
                    "--yes",
                    "--json")
                .exits(0)
                .json()
                .get("firings"))
        .hasSize(3)
        .allMatch(
            firing -> TestCluster.result(admin.run(firing.get("runId").asLong())).succeeded());
  }

  private CliProcess.Ended muster(String... arguments) {
    return CliProcess.run(cluster.database(), arguments);
  }
}
