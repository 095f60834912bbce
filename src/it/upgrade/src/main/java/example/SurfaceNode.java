package example;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.cli.MusterCli;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Schedule;
import dev.muster.job.TaskSource;
import dev.muster.metrics.MusterMetrics;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.ZoneId;
import java.util.stream.LongStream;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** A node of either release to point commands at. It prints its release's flags and meters. */
public final class SurfaceNode {
  private SurfaceNode() {}

  public static void main(String[] arguments) {
    print(new CommandLine(MusterCli.class).getCommandSpec());
    var distribute = PostgresDistributeFeature.builder(arguments[0]).build();
    distribute.migrate();
    var metrics = MusterMetrics.of(distribute.admin("billing"), Duration.ofMillis(500));
    var registry = new SimpleMeterRegistry();
    registry.config().onMeterAdded(meter -> print(meter.getId()));
    metrics.bindTo(registry);
    TaskSchedulerManager.builder("billing", distribute)
        .nodeName("node")
        .addListener(metrics)
        .addJob(
            Job.named("good")
                .tasks(TaskSource.of("a", "b"))
                .schedule(Schedule.cron("0 3 29 2 *", ZoneId.of("Europe/Berlin")))
                .handler(task -> {})
                .build())
        .addJob(
            Job.named("bad")
                .tasks(plan -> plan.add("bad"))
                .retry(RetryPolicy.NONE)
                .handler(
                    task -> {
                      throw new IllegalStateException("as ever");
                    })
                .build())
        .build()
        .start();
    System.out.println("ready");
  }

  private static void print(CommandSpec command) {
    String prefix = "flag " + command.qualifiedName();
    long required = command.args().stream().filter(argument -> argument.required()).count();
    // A release may ask for fewer arguments than the one before it, but never for more.
    LongStream.rangeClosed(required, 9)
        .forEach(most -> System.out.println(prefix + " requires at most " + most));
    command.positionalParameters().forEach(at -> System.out.println(prefix + " " + at.index()));
    for (var option : command.options()) {
      for (String name : option.names()) {
        System.out.println(prefix + " " + name + " takes " + option.arity());
      }
    }
    command.subcommands().values().forEach(sub -> print(sub.getCommandSpec()));
  }

  private static void print(Meter.Id id) {
    System.out.println(
        "meter %s %s %s %s".formatted(id.getName(), id.getType(), id.getBaseUnit(), id.getTags()));
  }
}
