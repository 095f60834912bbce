package dev.muster.admin;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.fixture.TestCluster;
import dev.muster.fixture.TestDatabase;
import dev.muster.internal.sql.Sql;
import dev.muster.internal.store.cluster.HistoryStore;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import dev.muster.testing.MusterExtension;
import java.time.Duration;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Optional;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class HistoryTest {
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

  @Test
  void everyControlIsOnRecordWithItsActorAndARefusedOneIsNot() {
    cluster.job("invoices");
    cluster.member("web-1", "idle", 0, "0s");
    Admin ada = admin.actingAs("ada", "back office");

    long run = ada.trigger("invoices").id();
    ada.pauseJob("invoices");
    ada.resumeJob("invoices");
    ada.pauseRun(run);
    ada.resumeRun(run);
    assertThatThrownBy(() -> ada.retry(run)).isInstanceOf(MusterException.class);
    ada.cancel(run);
    assertThatThrownBy(() -> ada.cancel(run)).isInstanceOf(MusterException.class);
    assertThatThrownBy(() -> ada.pauseRun(run)).isInstanceOf(MusterException.class);
    ada.retry(run);
    ada.acceptTables(run);
    ada.drain("web-1");
    ada.removeJob("invoices");

    assertThat(admin.history(HistoryQuery.all().controlsOnly(true)))
        .allMatch(
            entry ->
                entry.actor().equals(Optional.of("ada"))
                    && entry.via().equals(Optional.of("back office")))
        .extracting(HistoryEntry::action)
        .containsExactly(
            "removed",
            "drained",
            "edited",
            "retried",
            "cancelled",
            "resumed",
            "paused",
            "resumed",
            "paused",
            "triggered");
    assertThat(admin.history(HistoryQuery.all().run(run))).hasSize(6);
    List<HistoryEntry> first = admin.history(HistoryQuery.all().job("invoices").limit(2));
    assertThat(admin.history(HistoryQuery.all().job("invoices").before(first.get(1).id())))
        .hasSize(7);
  }

  @Test
  void aPauseAResumeOrADrainThatChangesNothingIsNotOnRecord() {
    cluster.job("invoices");
    long run = admin.trigger("invoices").id();
    cluster.member("web-1", "idle", 0, "0s", "invoices");

    admin.resumeRun(run); // This also starts it, now that it has a node.
    admin.resumeJob("invoices");
    for (int i = 0; i < 2; i++) {
      admin.pauseJob("invoices");
      admin.pauseRun(run);
      admin.drain("web-1");
    }

    assertThat(admin.history(HistoryQuery.all().controlsOnly(true)))
        .extracting(HistoryEntry::action)
        .containsExactly("drained", "paused", "paused");
  }

  @Test
  void editsOfSchedulesAndCalendarsAreOnRecordIfTheyChangeSomething() {
    cluster.job("invoices");
    Schedule hourly = Schedule.fixedRate(Duration.ofHours(1));

    admin.resetSchedule("invoices");
    admin.overrideSchedule("invoices", hourly);
    admin.overrideSchedule("invoices", hourly);
    admin.resetSchedule("invoices");
    admin.putCalendar(WorkCalendar.named("bank"));
    admin.changeCalendar("bank", calendar -> calendar.zone(ZoneOffset.UTC));
    admin.removeCalendar("bank");
    assertThatThrownBy(() -> admin.removeCalendar("bank")).isInstanceOf(MusterException.class);

    assertThat(admin.history(HistoryQuery.all()))
        .extracting(entry -> entry.action() + ": " + entry.detail().orElseThrow())
        .containsExactly(
            "removed: calendar bank",
            "edited: calendar bank",
            "edited: calendar bank",
            "edited: reset the schedule to the code's",
            "edited: set the schedule to " + hourly);
  }

  @Test
  void anUnnamedCallerIsTheDatabasesRole() {
    cluster.job("invoices");

    admin.pauseJob("invoices");

    assertThat(admin.history(HistoryQuery.all()))
        .extracting(HistoryEntry::actor, HistoryEntry::via)
        .containsExactly(
            tuple(
                Optional.of(database.queryString("SELECT session_user")),
                Optional.of("application")));
  }

  @Test
  void oldEntriesGoAfterNinetyDaysOrALongerRetention() {
    for (int days : new int[] {200, 100, 80}) {
      cluster.execute(
          "INSERT INTO muster_changes (scheduler, at, action) VALUES (?, now() - ? * interval '1 day', ?)",
          admin.scheduler(),
          days,
          "day " + days);
    }
    var store = new HistoryStore(new Sql(pool, "public").forScheduler(admin.scheduler()));

    store.prune(Duration.ofDays(150));
    assertThat(admin.history(HistoryQuery.all())).hasSize(2);
    store.prune(Duration.ofDays(14));
    assertThat(admin.history(HistoryQuery.all()))
        .extracting(HistoryEntry::action)
        .containsExactly("day 80");
  }

  @Nested
  class OfNodes {
    @RegisterExtension final MusterExtension muster = MusterExtension.on(database.url());

    @Test
    void aKilledNodeDiedAndAClosedOneLeft() {
      muster.start();
      muster.crash("node-1");
      try (var guest =
          TaskSchedulerManager.builder(
                  muster.admin().scheduler(), (PostgresDistributeFeature) muster.distribute())
              .nodeName("guest")
              .build()) {
        guest.start();
      }

      TestCluster.await("the death", () -> events().contains("node-1 died"));
      assertThat(events())
          .containsExactlyInAnyOrder(
              "node-1 joined",
              "node-2 joined",
              "node-3 joined",
              "guest joined",
              "guest left",
              "node-1 died");
    }

    private List<String> events() {
      return muster.admin().history(HistoryQuery.all()).stream()
          .map(entry -> entry.node().orElseThrow() + " " + entry.action())
          .toList();
    }
  }
}
