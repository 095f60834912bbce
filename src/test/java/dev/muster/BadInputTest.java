package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.JdbcUrls;
import dev.muster.fixture.TestCluster;
import dev.muster.internal.text.Errors;
import dev.muster.job.Job;
import dev.muster.job.TaskHandler;
import dev.muster.job.TaskSource;
import dev.muster.job.TaskSpec;
import java.io.IOException;
import java.time.Duration;
import javax.sql.DataSource;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class BadInputTest {
  private final TestCluster cluster = new TestCluster();

  @AfterEach
  void close() {
    cluster.close();
  }

  @Test
  void namesMustBePresentShortAndDistinct() {
    TaskHandler nothing = task -> {};
    Job job = Job.named("\uFEFF billing \r\n").handler(nothing).build();
    assertThat(job.name()).isEqualTo("billing");

    refuses(() -> Job.named("  "), "job name is empty");
    refuses(() -> Job.named("a\u001bb"), "a\\u001bb", "control character");
    refuses(() -> builder().nodeName("n".repeat(201)), "node name", "201", "200");
    refuses(() -> builder().addJob(job).addJob(job), "'billing' is added twice");
    refuses(
        () -> builder().addTaskHandler("a", nothing).addTaskHandler("a ", nothing),
        "'a' is added twice");
    refuses(() -> builder().addJob(job).addTaskHandler("a", nothing).build(), "rename the job");
    refuses(() -> TaskSource.of("a", "a"), "'a' is given twice");
    refuses(() -> Job.named("j").handler(nothing).handler(nothing), "already has its handler");
    refuses(() -> Job.named("j").build(), "no handler");
    refuses(() -> builder().threads(0), "threads is 0", "from 1");
    refuses(() -> builder().addJob(job).build().run("biling"), "'biling'", "[billing]");
    refuses(() -> PostgresDistributeFeature.builder(pool(4)).schema("a\"b"), "schema 'a\"b'");
  }

  @Test
  void aLeaseNeedsThreeHeartbeats() {
    refuses(
        () -> PostgresDistributeFeature.builder(pool(4)).lease(Duration.ofSeconds(2)).build(),
        "lease is 2s",
        "heartbeat of 1s",
        "(3s)");
  }

  @Test
  void aPayloadIsBoundedAndNeverQuoted() {
    assertThatThrownBy(() -> TaskSpec.named("t").withPayload("secret".repeat(200_000)))
        .hasMessageContainingAll("'t'", "1200000", "1048576")
        .hasMessageNotContaining("secret");
    refuses(() -> TaskSpec.named("t").withPayload("a\0"), "NUL");
  }

  @Test
  void aWrongUrlOrPasswordIsNamedWithoutThePassword() throws IOException {
    String url =
        JdbcUrls.withUser(cluster.database().url(), cluster.database().createRole(), "hunter2");
    refusesUrl(url, "check the user and password");
    refusesUrl("postgres://me:hunter2@localhost/db", "'postgres:'", "jdbc:postgresql://");
    refusesUrl("jdbc:postgresql://me:hunter2@localhost/db", "malformed");
    refusesUrl("jdbc:postgresql://localhost:port/db?password=hunter2", "malformed");
    refusesUrl(
        JdbcUrls.withDatabase(cluster.database().url(), "nowhere"),
        "'nowhere'",
        "create the database");
    try (FaultProxy proxy = FaultProxy.to(url)) {
      proxy.refuse();
      refusesUrl(proxy.url(), Integer.toString(proxy.port()), "check the host and port");
    }
    PostgresDistributeFeature.connect(" " + cluster.database().url() + "\r\n").close();
  }

  @Test
  void aMissingOrOldSchemaNamesTheFix() {
    var elsewhere = PostgresDistributeFeature.builder(pool(4)).schema("absent").build();
    refuses(
        () -> TaskSchedulerManager.builder("s", elsewhere).build().start(),
        "'absent'",
        "migrate()");
    refuses(() -> elsewhere.getData("k", "f"), "'absent'", "migrate()");

    cluster.database().execute("UPDATE muster.muster_version SET version = -version");
    refuses(() -> builder().build().start(), "'muster'", "migrate()");
    cluster.database().execute("INSERT INTO muster.muster_version VALUES (99)");
    assertThat(cluster.start("newer-schema").admin().cluster().members()).hasSize(1);
  }

  @Test
  void aReadOnlyServerIsRefused() {
    DataSource readOnly =
        cluster
            .database()
            .pool(
                4, config -> config.setConnectionInitSql("SET default_transaction_read_only = on"));
    refuses(
        () -> TaskSchedulerManager.builder("s", TestCluster.feature(readOnly)).build().start(),
        "read-only",
        "connect to the primary");
  }

  @Test
  void aPoolTooSmallIsRefusedWithTheSizeNeeded() {
    refuses(
        () -> TaskSchedulerManager.builder("s", TestCluster.feature(pool(3))).build().start(),
        "maximumPoolSize is 3",
        "at least 4");
    var five = TestCluster.feature(pool(5));
    try (var first = TaskSchedulerManager.builder("s", five).build()) {
      first.start();
      refuses(
          () -> TaskSchedulerManager.builder("s", five).build().start(),
          "maximumPoolSize is 5",
          "at least 6");
    }
  }

  private ManagerBuilder builder() {
    return TaskSchedulerManager.builder("billing", cluster.distribute());
  }

  private DataSource pool(int size) {
    return cluster.database().pool(size);
  }

  private static void refuses(ThrowingCallable call, String... words) {
    assertThatThrownBy(call).hasMessageContainingAll(words);
  }

  private static void refusesUrl(String url, String... words) {
    assertThatThrownBy(() -> PostgresDistributeFeature.connect(url))
        .hasMessageContainingAll(words)
        .satisfies(error -> assertThat(Errors.trace(error)).doesNotContain("hunter2"));
  }
}
