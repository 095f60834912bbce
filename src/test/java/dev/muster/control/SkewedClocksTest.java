package dev.muster.control;

import static dev.muster.fixture.TestCluster.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.muster.admin.RunInfo;
import dev.muster.fixture.ChildJvm;
import dev.muster.job.RunState;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Needs libfaketime, from Debian's faketime package. */
@Tag("ci")
class SkewedClocksTest extends OnCluster {
  private static final int SECONDS = 120;
  private static final int FIRINGS_BETWEEN_KILLS = 8;
  private static final List<Host> HOSTS =
      List.of(
          new Host(-420, "Pacific/Apia"),
          new Host(180, "America/Santiago"),
          new Host(660, "Asia/Kathmandu"));

  private record Host(int skewSeconds, String zone) {}

  private final Map<String, ChildJvm> processes = new HashMap<>();
  private final Map<String, Host> hosts = new HashMap<>();

  @Test
  @Timeout(value = 6, unit = TimeUnit.MINUTES)
  void everyFiringRunsOnceWhileLeadersAreKilled() throws IOException {
    database.execute("CREATE TABLE public.fired (second bigint, number bigint, at timestamptz)");
    Set<Host> led = new HashSet<>();
    int kills = 0;
    try {
      for (Host host : HOSTS) {
        launch(host);
      }
      await("the first firing", () -> fired() > 0);
      long end = fired() + SECONDS;
      while (fired() < end) {
        long next = fired() + FIRINGS_BETWEEN_KILLS;
        await("more firings", () -> fired() >= next);
        String leader = admin.cluster().leader().orElseThrow().name();
        processes.get(leader).kill();
        kills++;
        led.add(hosts.get(leader));
        await(
            "a new leader",
            () ->
                admin
                    .cluster()
                    .leader()
                    .filter(member -> !member.name().equals(leader))
                    .isPresent());
        launch(hosts.get(leader));
      }
    } finally {
      processes.values().forEach(ChildJvm::close);
    }

    List<Long> seconds =
        database.queryStrings("SELECT second FROM fired ORDER BY at").stream()
            .map(Long::valueOf)
            .toList();
    long first = seconds.get(0);
    assertThat(seconds)
        .hasSizeGreaterThan(SECONDS)
        .isEqualTo(LongStream.range(first, first + seconds.size()).boxed().toList());
    assertThat(
            database.queryLong("SELECT count(*) FROM fired WHERE number <> second - ? + 1", first))
        .as("misnumbered runs")
        .isZero();
    assertThat(database.queryLong("SELECT count(*) FROM fired WHERE at < to_timestamp(second)"))
        .as("early runs")
        .isZero();
    assertThat(runs("job", RunState.SKIPPED)).isEmpty();
    assertThat(runs("job")).extracting(RunInfo::cause).contains(RunInfo.Cause.CATCH_UP);
    assertThat(kills).isGreaterThanOrEqualTo(5);
    assertThat(led).hasSizeGreaterThan(1);
  }

  private long fired() {
    return database.queryLong("SELECT count(*) FROM fired");
  }

  private void launch(Host host) throws IOException {
    String name = "node-" + processes.size();
    Instant before = admin.cluster().now();
    ChildJvm process =
        ChildJvm.builder(SkewedNode.class)
            .arguments(database.url(), name)
            .jvmArguments("-Duser.timezone=" + host.zone())
            .environment("LD_PRELOAD", libfaketime())
            .environment("FAKETIME", "%+d".formatted(host.skewSeconds()))
            .environment("FAKETIME_DONT_FAKE_MONOTONIC", "1")
            // With its workaround for glibc on, every timed wait in the JVM returns at once.
            .environment("FAKETIME_FORCE_MONOTONIC_FIX", "0")
            .start();
    processes.put(name, process);
    hosts.put(name, host);
    String[] clock = process.awaitLine(line -> line.startsWith("clock ")).split(" ", -1);
    assertThat(Instant.ofEpochMilli(Long.parseLong(clock[1])).minusSeconds(host.skewSeconds()))
        .as("the process's clock, less its skew")
        .isBetween(before, admin.cluster().now());
    assertThat(clock[2]).isEqualTo(host.zone());
  }

  static String libfaketime() throws IOException {
    try (Stream<Path> directories = Files.list(Path.of("/usr/lib"))) {
      return directories
          .map(directory -> directory.resolve("faketime/libfaketimeMT.so.1"))
          .filter(Files::exists)
          .findFirst()
          .orElseThrow(
              () -> new AssertionError("libfaketime is missing; install the faketime package"))
          .toString();
    }
  }
}
