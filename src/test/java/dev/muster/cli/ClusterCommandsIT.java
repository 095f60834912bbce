package dev.muster.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.admin.MemberInfo;
import dev.muster.admin.RunQuery;
import dev.muster.admin.TaskQuery;
import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.TestCluster;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.RunState;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSource;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class ClusterCommandsIT {
  private static final String HOSTILE = "red\u001b[31m\u009b2J\u202e";

  private final TestCluster cluster = new TestCluster();
  private final Admin admin = cluster.admin();
  private final AtomicBoolean broken = new AtomicBoolean(true);
  private final CountDownLatch release = new CountDownLatch(1);
  private final AtomicReference<Map<String, String>> parameters = new AtomicReference<>();

  @BeforeEach
  void startNode() {
    Job report =
        Job.named("report")
            .tasks(TaskSource.of("a", "b"))
            .retry(RetryPolicy.NONE)
            .schedule(Schedule.cron("0 3 29 2 *", ZoneId.of("UTC")))
            .handler(
                task -> {
                  parameters.set(task.parameters());
                  task.log("handling " + task.name() + " " + HOSTILE);
                  if (task.name().equals("b") && broken.get()) {
                    throw new IllegalStateException(HOSTILE);
                  }
                })
            .build();
    cluster.start(
        "web-1",
        report,
        Job.named("slow")
            .tasks(TaskSource.of("only"))
            .handler(
                task -> {
                  task.log("before");
                  release.await();
                  task.log("after");
                })
            .build());
  }

  @AfterEach
  void stop() {
    release.countDown();
    cluster.close();
  }

  @Test
  void aFailedRunIsTriggeredInspectedAndRetried() {
    JsonNode run =
        muster("trigger", "report", "--wait", "-p", "day=a=b c", "--json").exits(1).json();
    assertThat(parameters.get()).isEqualTo(Map.of("day", "a=b c"));
    assertThat(run.at("/state").asText()).isEqualTo("failed");
    assertThat(run.at("/failures/0/firstTask").asText()).isEqualTo("b");
    String id = run.get("id").asText();

    // As another writer could have stored it, with nothing spelt out.
    cluster
        .database()
        .execute(
            "UPDATE muster.muster_tasks SET error = ?, node = ? WHERE name = 'b'",
            HOSTILE,
            HOSTILE);
    assertThat(muster("tasks", id, "--state", "FAILED").exits(0).out())
        .hasLineCount(2)
        .contains("red\\u001b[31m")
        .matches("[ -~\n]*");

    broken.set(false);
    assertThat(muster("retry", id, "--wait").exits(0).out())
        .contains("Run " + id + " of report: succeeded", "2 succeeded");
  }

  @Test
  void statusShowsTheLeaderAndOpenRuns() {
    long run = running();

    assertThat(muster("status").exits(0).out())
        .contains("Scheduler billing: 1 live member, led by web-1")
        .containsPattern(run + " +slow +running +0% +0 +1 +0");
  }

  @Test
  @Tag("ci")
  void checkLogAndHistoryFollowAFailureToItsRepair() {
    assertThat(muster("check").exits(0).out()).contains("Nothing is wrong");
    long run = TestCluster.result(admin.trigger("report")).runId();
    long task = admin.failures(run).get(0).firstTaskId();

    assertThat(muster("check").exits(1).out())
        .containsPattern("report +failed +" + run + " +run #1 failed");
    assertThat(muster("jobs", "--failed").exits(0).out()).contains("report").doesNotContain("slow");
    assertThat(muster("log", "" + run, "" + task).exits(0).out())
        .contains("handling b red\\u001b")
        .matches("[ -~\n]*");
    broken.set(false);
    muster("retry", "" + run, "--wait").exits(0);
    TestCluster.await("both attempts' lines", () -> admin.taskLog(run, task, 9).size() == 2);
    assertThat(muster("log", "" + run, "" + task, "-n", "1").exits(0).out())
        .startsWith("-- older lines left out");
    assertThat(muster("log", "" + run, "" + task, "-n", "2").exits(0).out())
        .doesNotContain("left out");

    JsonNode entry = muster("history", "report", "--json").exits(0).json().get(0);
    assertThat(
            List.of(
                entry.at("/action").asText(),
                entry.at("/actor").asText(),
                entry.at("/via").asText()))
        .containsExactly("retried", System.getProperty("user.name"), "command line");
    assertThat(muster("drain", "web-1").exits(0).err()).contains("the last node");
    assertThat(muster("check", "--json").exits(1).json().findValuesAsText("kind"))
        .containsExactly("no_node", "no_node");
  }

  @Test
  @Tag("ci")
  void aFollowedLogEndsWithItsTask() {
    long run = running();
    long task = admin.tasks(TaskQuery.ofRun(run).nameContains("only")).get(0).id();
    assertThat(muster("check", "--too-long", "1ms").exits(1).out()).contains("too long");

    try (ChildJvm follower =
        ChildJvm.builder(System.getProperty("muster.cli.jar"), "dev.muster.cli.MusterCli")
            .arguments("log", "" + run, "" + task, "--follow")
            .environment("MUSTER_JDBC_URL", cluster.database().url())
            .start()) {
      follower.awaitLine("before");
      release.countDown();

      assertThat(follower.awaitExit()).isZero();
      assertThat(String.join("\n", follower.lines()))
          .containsOnlyOnce("before")
          .containsOnlyOnce("after");
    }
  }

  @Test
  @Tag("ci")
  void listingsAsJson() {
    long failed = TestCluster.result(admin.trigger("report")).runId();
    long open = running();

    JsonNode status = muster("status", "--json").exits(0).json().get(0);
    assertThat(status.at("/leader").asText()).isEqualTo("web-1");
    assertThat(status.at("/members/0/threads").asInt()).isEqualTo(4);
    assertThat(status.at("/openRuns/0/progress/tasks/running").asInt()).isOne();
    JsonNode jobs = muster("jobs", "--json").exits(0).json();
    assertThat(jobs.findValuesAsText("name")).containsExactly("report", "slow");
    assertThat(jobs.at("/0/nextFiring").asText()).endsWith("-02-29T03:00:00Z");
    assertThat(muster("runs", "--json").exits(0).json().findValuesAsText("id"))
        .containsExactly("" + open, "" + failed);
    assertThat(muster("runs", "report", "--state", "Running", "--json").exits(0).json()).isEmpty();
    String task =
        muster("status", "" + failed, "--json")
            .exits(0)
            .json()
            .at("/failures/0/firstTaskId")
            .asText();
    assertThat(
            muster("tasks", "" + failed, task, "--json")
                .exits(0)
                .json()
                .at("/attempts/0/stackTrace")
                .asText())
        .contains("ClusterCommandsIT");
  }

  @Test
  @Tag("ci")
  void controlsChangeTheCluster() {
    muster("pause", "report").exits(0);
    assertThat(admin.findJob("report").orElseThrow().paused()).isTrue();
    JsonNode held = muster("trigger", "report", "--timeout", "1s", "--json").exits(5).json();
    long run = held.get("id").asLong();
    assertThat(muster("pause", "--run", "" + run, "--json").exits(0).json().get("run").asLong())
        .isEqualTo(run);
    muster("resume", "report").exits(0);
    assertThat(admin.findJob("report").orElseThrow().paused()).isFalse();
    assertThat(admin.findRun(run).orElseThrow().paused()).isTrue();

    muster("cancel", "" + run).exits(0);
    assertThat(admin.run(run).state()).isEqualTo(RunState.CANCELLED);
    assertThat(muster("cancel", "" + run).exits(3).err()).contains("cancelled").hasLineCount(1);
    assertThat(muster("remove", "report").exits(3).err()).contains("web-1");

    muster("drain", "web-1").exits(0);
    assertThat(admin.cluster().members().get(0).state()).isEqualTo(MemberInfo.State.DRAINING);
  }

  @Test
  @Tag("ci")
  void aJobInTwoSchedulersIsNeverGuessed() {
    try (TaskSchedulerManager other =
        TaskSchedulerManager.builder("shipping", cluster.distribute())
            .addJob(Job.named("report").tasks(TaskSource.of("a")).handler(task -> {}).build())
            .build()) {
      other.start();

      assertThat(muster("pause", "report").exits(2).err())
          .contains("'billing', 'shipping'", "--scheduler");
      assertThat(muster("jobs", "-s", "shiping").exits(3).err()).contains("'billing', 'shipping'");
      assertThat(
              muster("trigger", "report", "-s", "shipping", "--wait", "--json")
                  .exits(0)
                  .json()
                  .get("scheduler")
                  .asText())
          .isEqualTo("shipping");
      assertThat(admin.runs(RunQuery.all())).isEmpty();
    }
  }

  @Test
  void theDashboardIsServed() throws IOException {
    try (CliProcess dashboard = CliProcess.start(cluster.database(), "dashboard", "--port", "0")) {
      dashboard.await("it prints its address", () -> dashboard.out().endsWith("/\n"));
      URI address = URI.create(dashboard.out().replaceFirst(".* is at ", "").strip());

      try (InputStream page = address.toURL().openStream()) {
        assertThat(new String(page.readAllBytes(), UTF_8)).contains("web-1");
      }
    }
  }

  private long running() {
    long run = admin.trigger("slow").id();
    TestCluster.await("its task runs", () -> admin.progress(run).orElseThrow().runningTasks() == 1);
    return run;
  }

  private CliProcess.Ended muster(String... arguments) {
    return CliProcess.run(cluster.database(), arguments);
  }
}
