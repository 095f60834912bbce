package dev.muster.bench.queue;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.muster.fixture.Janitor;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;

/**
 * A contender in a process of its own, which stays warm between measurements. It reads lines of
 * URL, tasks and cap in milliseconds, and answers each with a {@link Measurement#line}.
 */
public final class ProcessContender implements Contender {
  static final String RESULT = "result ";

  private static final Path NODE_SOURCES = Path.of("src/bench/node");
  private static final Path NODE_HOME = Path.of("target/bench/node");

  private final Process process;

  private ProcessContender(String... command) throws IOException {
    process = new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    Janitor.adopt(process);
  }

  static Contender muster(String heap) throws IOException {
    return new ProcessContender(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-Xmx" + heap,
        "-XX:+ExitOnOutOfMemoryError",
        "-cp",
        System.getProperty("java.class.path"),
        MusterContender.class.getName());
  }

  /** Each measurement is the first run of a new JVM, whose heap may grow as large as this one's. */
  static Contender coldMuster() {
    return (url, tasks, cap) -> {
      try (Contender muster = muster(Runtime.getRuntime().maxMemory() / 1024 / 1024 + "m")) {
        return muster.measure(url, tasks, cap);
      }
    };
  }

  static Contender graphile(boolean tuned) throws IOException {
    return new ProcessContender(
        "node",
        NODE_HOME.resolve("graphile.js").toString(),
        tuned ? "tuned" : "defaults",
        "" + Bench.THREADS,
        "" + Bench.POOL);
  }

  /** Installs Graphile Worker under {@code target}. False if the machine has no npm. */
  public static boolean installGraphile() throws IOException, InterruptedException {
    Files.createDirectories(NODE_HOME);
    for (String file : List.of("package.json", "graphile.js")) {
      Files.copy(
          NODE_SOURCES.resolve(file), NODE_HOME.resolve(file), StandardCopyOption.REPLACE_EXISTING);
    }
    Process npm;
    try {
      npm =
          new ProcessBuilder(
                  "npm",
                  "install",
                  "--no-audit",
                  "--no-fund",
                  "--no-update-notifier",
                  "--ignore-scripts",
                  "--loglevel=error")
              .directory(NODE_HOME.toFile())
              .redirectErrorStream(true)
              .start();
    } catch (IOException e) {
      return false;
    }
    String output = new String(npm.getInputStream().readAllBytes(), UTF_8);
    if (npm.waitFor() != 0) {
      throw new IllegalStateException(
          "npm could not install Graphile Worker; leave it out with --contenders:\n" + output);
    }
    return true;
  }

  @Override
  public Measurement measure(String url, int tasks, Duration cap) throws IOException {
    process.outputWriter(UTF_8).append(url + " " + tasks + " " + cap.toMillis() + "\n").flush();
    BufferedReader output = process.inputReader(UTF_8);
    for (String line = output.readLine(); line != null; line = output.readLine()) {
      if (line.startsWith(RESULT)) {
        return Measurement.parse(line.substring(RESULT.length()));
      }
      System.err.println(line);
    }
    throw new IllegalStateException(
        "the contender's process ended with status " + process.onExit().join().exitValue());
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
