package dev.muster.spring;

import dev.muster.TaskSchedulerManager;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.SmartLifecycle;
import org.springframework.context.event.ApplicationContextEvent;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.context.event.ContextRefreshedEvent;

/**
 * Joins the cluster once every other bean has started, and leaves it when the context closes. A
 * context that is only stopped, as Spring's test cache does, stays a member: a manager cannot
 * restart.
 */
final class ManagerLifecycle
    implements SmartLifecycle, ApplicationListener<ApplicationContextEvent> {
  /** Stops after the web server, whose last requests may trigger, and before the task executors. */
  private static final int PHASE = DEFAULT_PHASE - 4096;

  private final TaskSchedulerManager manager;
  private final ApplicationContext context;
  private final boolean works;
  private final HealthProbe probe;
  private final Runnable beforeJoining;
  private volatile boolean joined;
  private volatile boolean closing;

  ManagerLifecycle(
      TaskSchedulerManager manager,
      ApplicationContext context,
      boolean works,
      Runnable beforeJoining) {
    this.manager = manager;
    this.context = context;
    this.works = works;
    this.probe = new HealthProbe(manager.admin());
    this.beforeJoining = beforeJoining;
  }

  /** Under a multicaster with an executor, the events would race with the start and the stop. */
  @Override
  public boolean supportsAsyncExecution() {
    return false;
  }

  @Override
  public void onApplicationEvent(ApplicationContextEvent event) {
    if (!context.equals(event.getApplicationContext())) {
      return; // a child's, such as the management server's
    }
    if (event instanceof ContextRefreshedEvent && works) {
      beforeJoining.run();
      manager.start();
      joined = true;
    } else if (event instanceof ContextClosedEvent) {
      closing = true;
    }
  }

  @Override
  public void start() {
    // Not yet: beans of later phases have still to start.
  }

  @Override
  public void stop() {
    if (closing) {
      manager.close();
      joined = false;
    }
  }

  @Override
  public boolean isRunning() {
    return joined;
  }

  @Override
  public int getPhase() {
    return PHASE;
  }

  NodeHealth health() {
    return NodeHealth.of(manager, joined, probe);
  }
}
