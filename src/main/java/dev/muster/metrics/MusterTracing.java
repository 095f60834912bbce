package dev.muster.metrics;

import dev.muster.event.TaskTracer;
import dev.muster.internal.text.Checks;
import dev.muster.internal.text.Texts;
import dev.muster.job.Task;
import dev.muster.job.TaskHandler;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.Kind;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import java.util.HashMap;
import java.util.Map;

/**
 * Makes each attempt an observation, {@code muster.attempt}, that continues the trace of the
 * request which triggered or enqueued it. Give it to the feature's builder on every instance.
 */
public final class MusterTracing implements TaskTracer {
  private final ObservationRegistry registry;

  private MusterTracing(ObservationRegistry registry) {
    this.registry = registry;
  }

  /** Reports to that registry. */
  public static MusterTracing of(ObservationRegistry registry) {
    return new MusterTracing(Checks.given("registry", registry));
  }

  @Override
  public Map<String, String> send(String job) {
    Map<String, String> headers = new HashMap<>();
    var context =
        new SenderContext<Map<String, String>>(
            (carrier, name, value) -> headers.put(name, value), Kind.PRODUCER);
    context.setCarrier(headers);
    Observation.createNotStarted("muster.send", () -> context, registry)
        .contextualName(job + " send")
        .lowCardinalityKeyValue("job.name", job)
        .start()
        .stop();
    return headers;
  }

  @Override
  public void receive(Task task, Map<String, String> headers, TaskHandler next) throws Exception {
    var context = new ReceiverContext<Map<String, String>>(Map::get, Kind.CONSUMER);
    context.setCarrier(headers);
    Observation.createNotStarted("muster.attempt", () -> context, registry)
        .contextualName(task.job() + " attempt")
        .lowCardinalityKeyValue("job.name", task.job())
        .highCardinalityKeyValue("muster.run", Long.toString(task.runId()))
        .highCardinalityKeyValue("muster.task", Texts.oneLine(task.name()))
        .highCardinalityKeyValue("muster.attempt", Integer.toString(task.attempt()))
        .highCardinalityKeyValue("muster.node", task.node())
        .observeChecked((Observation.CheckedRunnable<Exception>) () -> next.handle(task));
  }
}
