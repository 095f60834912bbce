package dev.muster.chaos;

import dev.muster.fixture.ChildJvm;
import dev.muster.fixture.Commands;
import dev.muster.fixture.FaultProxy;
import dev.muster.fixture.JdbcUrls;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import org.awaitility.Awaitility;

/** A place for one node process at a time, with its own proxy to each server. */
final class NodeSlot implements AutoCloseable {
  private static final Duration START_PATIENCE = Duration.ofSeconds(120);

  private final int index;
  private final Servers servers;
  private final Mutation mutation;
  private final Timeline timeline;
  private final List<FaultProxy> proxies;
  private volatile ChildJvm process;
  private volatile String name;
  private int renames;
  private int release = 1;
  private String progressSchema = "public";

  NodeSlot(int index, Servers servers, Mutation mutation, Timeline timeline) {
    this.index = index;
    this.servers = servers;
    this.mutation = mutation;
    this.timeline = timeline;
    this.proxies = servers.urls().stream().map(FaultProxy::to).toList();
    rename();
  }

  String name() {
    return name;
  }

  ChildJvm process() {
    return process;
  }

  FaultProxy proxy() {
    return proxies.get(servers.primary());
  }

  void rename() {
    name = "n" + index + "-" + renames++;
  }

  /** Takes effect at the next start. */
  void moveProgressTable() {
    progressSchema = progressSchema.equals("ops") ? "public" : "ops";
  }

  void deploy(int next) {
    stop();
    release = next;
    rename();
    start();
  }

  void start() {
    launch(Duration.ZERO);
    awaitReady();
  }

  /** Starts a process whose wall clock is off by the skew. */
  void launch(Duration skew) {
    String node = name;
    // Nodes take turns at Muster's own pool and at an application's.
    String pool = mutation == Mutation.NONE && index % 2 == 0 ? "muster" : "application";
    ChildJvm.Builder builder =
        ChildJvm.builder(ChaosNode.class)
            .jvmArguments(
                "-Xmx48m",
                "-Dorg.slf4j.simpleLogger.showDateTime=false",
                "-Dorg.slf4j.simpleLogger.log.dev.muster=info")
            .arguments(
                node,
                url("own"),
                url("remote"),
                Integer.toString(release),
                mutation.name(),
                pool,
                progressSchema)
            .onLine(line -> timeline.add(node, line));
    if (!skew.isZero()) {
      builder
          .environment("LD_PRELOAD", faketime())
          .environment("FAKETIME", "%+d".formatted(skew.toSeconds()))
          .environment("FAKETIME_DONT_FAKE_MONOTONIC", "1")
          .environment("FAKETIME_FORCE_MONOTONIC_FIX", "0");
    }
    process = builder.start();
  }

  /** Returns how far the node's clock is ahead. */
  Duration awaitReady() {
    String line = process.awaitLine(text -> text.startsWith("ready at "), START_PATIENCE);
    return Duration.ofMillis(
        Long.parseLong(line.substring("ready at ".length())) - System.currentTimeMillis());
  }

  /** Sends {@code SIGTERM}, and fails unless the process ends. */
  void stop() {
    // More than once, because a JVM whose heap is full drops the signal.
    Awaitility.await("the end of " + name)
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(200))
        .atMost(START_PATIENCE)
        .until(
            () -> {
              process.terminate();
              return !process.isAlive();
            });
    process.awaitExit();
  }

  /** False if no handler ran there in time. */
  boolean order(Misdeed misdeed, Duration patience) {
    process.send(misdeed.name());
    try {
      process.awaitLine(line -> line.equals("doing " + misdeed), patience);
      return true;
    } catch (AssertionError e) {
      if (process.isAlive()) {
        process.send("");
      }
      return false;
    }
  }

  /** Has the JVM print its threads into the timeline. */
  void dumpThreads() {
    if (process != null && process.isAlive()) {
      Commands.run(List.of("/bin/sh", "-c", "kill -QUIT " + process.pid()));
      process.awaitLine("JNI global refs");
    }
  }

  @Override
  public void close() {
    if (process != null) {
      process.close();
    }
    proxies.forEach(FaultProxy::close);
  }

  private String url(String database) {
    String hosts =
        proxies.stream().map(proxy -> "127.0.0.1:" + proxy.port()).collect(Collectors.joining(","));
    String url = JdbcUrls.withDatabase(JdbcUrls.withHosts(proxies.get(0).url(), hosts), database);
    url = JdbcUrls.withUser(url, "node", Servers.NODE_PASSWORD);
    url = JdbcUrls.withParameter(url, "targetServerType", "primary");
    url = JdbcUrls.withParameter(url, "ApplicationName", name);
    return JdbcUrls.withParameter(url, "options", "-c chaos.node=" + name);
  }

  private static String faketime() {
    Path program =
        Commands.find("faketime")
            .orElseThrow(
                () -> new IllegalStateException("Skewed clocks need faketime. Install it."));
    return Commands.run(List.of(program.toString(), "-m", "-f", "+0", "printenv", "LD_PRELOAD"))
        .strip();
  }
}
