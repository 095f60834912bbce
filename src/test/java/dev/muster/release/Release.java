package dev.muster.release;

import dev.muster.fixture.ChildJvm;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** The baseline and this tree, as {@code .ci/compatibility} has built them. */
enum Release {
  OLD,
  NEW;

  private static final Path BASELINE = Path.of("target/baseline").toAbsolutePath();

  /** How a command ended. */
  record Reply(int exit, String out, String err) {}

  Path library() {
    return this == OLD ? BASELINE.resolve("muster.jar") : built(".jar");
  }

  /** Starts a program from {@code src/it/upgrade}, which is compiled against the baseline. */
  ChildJvm program(String name, String... arguments) throws IOException {
    String dependencies =
        this == OLD
            ? Files.readString(BASELINE.resolve("classpath")).strip()
            : System.getProperty("java.class.path");
    String classPath =
        String.join(
            File.pathSeparator,
            BASELINE.resolve("programs").toString(),
            library().toString(),
            dependencies);
    return ChildJvm.builder(classPath, "example." + name).arguments(arguments).start();
  }

  /** Starts the command line. */
  ChildJvm start(List<String> arguments) {
    return ChildJvm.builder(commandLine(), "dev.muster.cli.MusterCli")
        .arguments(arguments.toArray(String[]::new))
        .start();
  }

  /** Runs the command line to its end. */
  Reply run(List<String> arguments) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    List<String> command =
        new ArrayList<>(
            List.of(java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-jar", commandLine()));
    command.addAll(arguments);
    try {
      Path out = Files.createTempFile(BASELINE, "out", ".txt");
      Path err = Files.createTempFile(BASELINE, "err", ".txt");
      Process process =
          new ProcessBuilder(command)
              .redirectOutput(out.toFile())
              .redirectError(err.toFile())
              .start();
      try {
        return new Reply(process.waitFor(), Files.readString(out), Files.readString(err));
      } catch (InterruptedException e) {
        process.destroyForcibly();
        throw new AssertionError(arguments.get(0) + " did not end: " + Files.readString(err), e);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private String commandLine() {
    return (this == OLD ? BASELINE.resolve("muster-cli.jar") : built("-cli.jar")).toString();
  }

  private static Path built(String suffix) {
    return Path.of("target/muster-" + System.getProperty("muster.version") + suffix)
        .toAbsolutePath();
  }
}
