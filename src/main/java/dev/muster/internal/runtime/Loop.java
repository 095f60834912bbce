package dev.muster.internal.runtime;

import dev.muster.internal.text.Texts;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A background service: a step that returns its next delay, on a thread of its own. */
public final class Loop {
  /** The delay of a step that has nothing to do until it is woken. */
  public static final Duration UNTIL_WOKEN = Duration.ofHours(1);

  private static final Logger LOG = LoggerFactory.getLogger(Loop.class);
  private static final long FIRST_BACKOFF_MILLIS = 20;
  private static final long LONGEST_BACKOFF_MILLIS = 500;
  private static final Duration STOP_WAIT = Duration.ofSeconds(2);

  private final Thread thread;
  private final Step step;
  private final FailureLog failureLog;
  private final Signal signal;
  private volatile boolean stopped;

  /** One round of a service's work. */
  public interface Step {
    Duration run() throws Exception;
  }

  public Loop(NodeSettings settings, String role, Step step) {
    this(settings, role, new Signal(), step);
  }

  public Loop(NodeSettings settings, String role, Signal signal, Step step) {
    this.signal = signal;
    this.thread = settings.threads(role).newThread(this::run);
    this.step = step;
    this.failureLog = new FailureLog(LOG, "Node " + Texts.quote(settings.name()) + ": " + role);
  }

  public void start() {
    thread.start();
  }

  /** Starts the loop on a thread that keeps the JVM alive. */
  public void startInForeground() {
    thread.setDaemon(false);
    start();
  }

  /** Runs the step again as soon as it can. */
  public void wake() {
    signal.raise();
  }

  /** Lets the current step end, waiting a little for that. */
  public void stop() {
    stopped = true;
    thread.interrupt();
    Waits.until(() -> !thread.isAlive(), STOP_WAIT);
  }

  private void run() {
    long backoff = FIRST_BACKOFF_MILLIS;
    while (!stopped) {
      try {
        signal.lower();
        Duration delay = step.run();
        failureLog.over();
        backoff = FIRST_BACKOFF_MILLIS;
        pause(delay.toNanos(), true);
      } catch (Throwable e) { // an Error too: a handler may have used up the heap for a moment
        if (!stopped) {
          failureLog.report(e);
          pause(backoff * 1_000_000, false); // allocates nothing, as the heap may still be full
          backoff = Math.min(backoff * 2, LONGEST_BACKOFF_MILLIS);
        }
      }
    }
  }

  private void pause(long nanos, boolean wakeable) {
    long end = System.nanoTime() + nanos;
    for (long left = nanos;
        left > 0 && !stopped && !(wakeable && signal.isRaised());
        left = end - System.nanoTime()) {
      Thread.interrupted(); // only stop() means it, and that sets the flag first
      if (!stopped) {
        LockSupport.parkNanos(left);
      }
    }
  }
}
