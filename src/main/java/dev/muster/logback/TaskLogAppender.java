package dev.muster.logback;

import ch.qos.logback.core.Layout;
import ch.qos.logback.core.UnsynchronizedAppenderBase;
import dev.muster.internal.execute.TaskLogs;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Copies what is logged on a handler's thread to its task's log. Do not put it behind an {@code
 * AsyncAppender}, which changes the thread.
 *
 * <pre>{@code
 * <appender name="TASK" class="dev.muster.logback.TaskLogAppender">
 *   <layout><pattern>%-5level %logger{0}: %msg%n</pattern></layout>
 * </appender>
 * }</pre>
 *
 * @param <E> the type of Logback's events
 */
public final class TaskLogAppender<E> extends UnsynchronizedAppenderBase<E> {
  private @Nullable Layout<E> layout;

  /** For Logback's configuration. */
  public TaskLogAppender() {}

  /** Sets how an event becomes text. Muster adds the time. */
  public void setLayout(Layout<E> layout) {
    this.layout = layout;
  }

  @Override
  public void start() {
    if (layout == null) {
      addError(
          "The appender "
              + name
              + " has no layout; add <layout><pattern>%-5level %msg%n</pattern></layout>");
    } else {
      super.start();
    }
  }

  @Override
  protected void append(E event) {
    TaskLogs.logOnThisThread(() -> Objects.requireNonNull(layout).doLayout(event));
  }
}
