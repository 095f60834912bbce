package dev.muster.cli;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.muster.fixture.TestCluster;
import dev.muster.job.DoNotRetryException;
import dev.muster.queue.TaskQueue;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("ci")
class QueueCommandsIT {
  private static final TaskQueue<String> MAIL = TaskQueue.of("mail", String.class);

  private final TestCluster cluster = new TestCluster();

  @AfterEach
  void close() {
    cluster.close();
  }

  @Test
  void enqueuesListsRetriesAndDiscards(@TempDir Path directory) throws IOException {
    Path lines =
        Files.writeString(directory.resolve("mail.jsonl"), "\uFEFFbad 1\r\n\r\nbad 2\r\ngood\r\n");
    assertThat(muster("enqueue", "mail", "x").exits(3).err())
        .contains("there is no queue 'mail'", "--new");
    CliProcess.Ended first =
        muster(
                "enqueue",
                "mail",
                "--lines",
                lines.toString(),
                "--group",
                "acme",
                "--new",
                "-s",
                TestCluster.SCHEDULER)
            .exits(0);
    assertThat(first.out()).contains("Enqueued 3 tasks");
    assertThat(first.err()).contains("No live node");
    assertThat(muster("status").exits(0).out()).containsPattern("mail +no node +3 ");
    assertThat(muster("doctor").exits(1).out()).contains("Queue mail of billing has tasks waiting");

    List<String> seen = new CopyOnWriteArrayList<>();
    cluster.start(
        "a",
        MAIL.job(
                (task, text) -> {
                  seen.add(text);
                  if (text.startsWith("bad") && seen.size() != 2) {
                    throw new DoNotRetryException("no address");
                  }
                })
            .holdGroupOnFailure()
            .build());
    awaitFailure();
    assertThat(muster("queues", "mail").exits(0).out())
        .containsPattern("acme +2 +\\d+ +retried or discarded .*no address");
    JsonNode failed = muster("tasks", "mail", "--state", "failed", "--json").exits(0).json();
    assertThat(failed.get(0).get("group").asText()).isEqualTo("acme");

    assertThat(muster("retry", "mail").exits(2).err()).contains("--all");
    assertThat(muster("retry", "mail", failed.get(0).get("id").asText()).exits(0).out())
        .contains("Retried 1 task");
    awaitFailure();
    assertThat(muster("discard", "mail", "999").exits(3).err()).contains("no failed task");
    assertThat(muster("discard", "mail", "--all", "--json").exits(0).json().get("tasks").asInt())
        .isEqualTo(1);
    await("the rest", () -> seen.size() == 4);
    assertThat(seen).containsExactly("bad 1", "bad 1", "bad 2", "good");

    muster("enqueue", "mail", "old", "--key", "k", "--after", "2h").exits(0);
    assertThat(muster("queues", "--json").exits(0).json().get(0).get("delayed").asInt())
        .isEqualTo(1);
    assertThat(muster("enqueue", "mail", "new", "--key", "k", "--replace").exits(0).out())
        .contains("now has this payload");
    await("the replaced task", () -> seen.contains("new"));
  }

  private void awaitFailure() {
    await("a failure", () -> cluster.admin().findQueue("mail").orElseThrow().failedTasks() == 1);
  }

  private CliProcess.Ended muster(String... arguments) {
    return CliProcess.run(cluster.database(), arguments);
  }
}
