package dev.muster.internal.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.control.OnCluster;
import dev.muster.internal.sql.Sql;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScheduleCheckTest extends OnCluster {
  @ParameterizedTest
  @CsvSource({"-1 min, OK", "20 min, WARNING", "30 days, PROBLEM"})
  void judgesAJobByHowFarAheadItLastFired(String lead, Finding.Level level) {
    database.execute(
        "INSERT INTO muster_jobs (scheduler, name, schedule, policies, next_fire_at) VALUES ('s', 'j', ?, '{}', now() + '1 year')",
        EVERY_SECOND.toString());
    database.execute(
        "INSERT INTO muster_runs (scheduler, job, cause, firing) VALUES ('s', 'j', 'schedule', now() + ?::interval)",
        lead);
    assertThat(ScheduleCheck.findings(new Sql(cluster.distribute().dataSource(), "muster")))
        .extracting(Finding::level)
        .containsExactly(level);
  }
}
