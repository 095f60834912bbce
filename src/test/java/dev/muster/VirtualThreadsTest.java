package dev.muster;

import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.fixture.TestDatabase;
import dev.muster.job.Job;
import dev.muster.job.RunResult;
import dev.muster.job.TaskSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs a node on JDK 21 or later: {@code MUSTER_TEST_JDK21}, this one, or one in /usr/lib/jvm. */
@Tag("ci")
class VirtualThreadsTest {
  private static final int THREADS = 200;
  private static final Pattern VERSION = Pattern.compile("JAVA_VERSION=\"(\\d+)");

  @Test
  void handlersRunTogetherOnVirtualThreads(@TempDir Path directory) throws Exception {
    Path output = directory.resolve("output");
    try (TestDatabase database = TestDatabase.create()) {
      ProcessBuilder builder =
          new ProcessBuilder(
              newJdk().resolve("bin/java").toString(),
              "-XX:TieredStopAtLevel=1",
              VirtualNode.class.getName());
      builder.environment().put("CLASSPATH", System.getProperty("java.class.path"));
      builder.environment().put("MUSTER_JDBC_URL", database.url());
      Process node = builder.redirectErrorStream(true).redirectOutput(output.toFile()).start();
      try {
        assertThat(node.waitFor(90, TimeUnit.SECONDS))
            .as("ended: %s", Files.readString(output))
            .isTrue();
      } finally {
        node.destroyForcibly();
      }
      assertThat(Files.readAllLines(output))
          .contains("SUCCEEDED " + THREADS + " tasks, " + THREADS + " on virtual threads");
      assertThat(node.exitValue()).isZero();
    }
  }

  private static Path newJdk() throws IOException {
    String chosen = System.getenv("MUSTER_TEST_JDK21");
    if (chosen != null && !chosen.isBlank()) {
      return Path.of(chosen.strip());
    }
    List<Path> homes = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"))));
    if (Files.isDirectory(Path.of("/usr/lib/jvm"))) {
      try (Stream<Path> installed = Files.list(Path.of("/usr/lib/jvm"))) {
        installed.sorted().forEach(homes::add);
      }
    }
    for (Path home : homes) {
      Path release = home.resolve("release");
      Matcher version = VERSION.matcher(Files.exists(release) ? Files.readString(release) : "");
      if (version.find() && Integer.parseInt(version.group(1)) >= 21) {
        return home;
      }
    }
    throw new AssertionError("Found no JDK 21 or later; set MUSTER_TEST_JDK21 to the home of one");
  }

  /** Compiled for Java 17, so it reaches virtual threads by reflection. */
  static final class VirtualNode {
    public static void main(String[] arguments) throws Exception {
      Object ofVirtual = Thread.class.getMethod("ofVirtual").invoke(null);
      var factory =
          (ThreadFactory)
              Class.forName("java.lang.Thread$Builder").getMethod("factory").invoke(ofVirtual);
      CountDownLatch together = new CountDownLatch(THREADS);
      try (var distribute = PostgresDistributeFeature.connect(System.getenv("MUSTER_JDBC_URL"))) {
        distribute.migrate();
        Job job =
            Job.named("virtual")
                .tasks(
                    TaskSource.of(IntStream.range(0, THREADS).mapToObj(Integer::toString).toList()))
                .handler(
                    task -> {
                      together.countDown();
                      together.await();
                      distribute.incrementData(
                          "virtual",
                          "" + Thread.class.getMethod("isVirtual").invoke(Thread.currentThread()),
                          1);
                    })
                .build();
        try (var manager =
            TaskSchedulerManager.builder("billing", distribute)
                .threads(THREADS)
                .threadFactory(factory)
                .addJob(job)
                .build()) {
          RunResult result = manager.run("virtual");
          System.out.println(
              "%s %s tasks, %s on virtual threads"
                  .formatted(
                      result.state(),
                      result.succeededTasks(),
                      distribute.getData("virtual", "true").orElse("none")));
        }
      }
    }
  }
}
