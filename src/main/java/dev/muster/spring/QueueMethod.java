package dev.muster.spring;

import dev.muster.internal.text.Texts;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Task;
import dev.muster.queue.QueueHandler;
import dev.muster.queue.TaskQueue;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.util.List;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.util.function.SingletonSupplier;

/** A {@link QueueJob} method's settings and arguments. */
final class QueueMethod {
  private final String name;
  private final Method method;
  // Looked up late, since the bean that declares the queue may depend on the manager.
  private final SingletonSupplier<TaskQueue<?>> queue;

  QueueMethod(BeanFactory beans, String name, Method method) {
    List<Class<?>> types = List.of(method.getParameterTypes());
    if (types.isEmpty() || types.size() > 2 || types.lastIndexOf(Task.class) != types.size() - 2) {
      throw new IllegalArgumentException(
          "it must take the payload, or a Task and then the payload; change its parameters");
    }
    this.name = name;
    this.method = method;
    this.queue = SingletonSupplier.of(() -> find(beans));
  }

  Job job(QueueJob settings, QueueHandler<String> handler) {
    Job.Builder job =
        TaskQueue.of(name, String.class)
            .job(handler)
            .retry(RetryPolicy.attempts(settings.attempts()))
            .maxRunningPerGroup(settings.maxRunningPerGroup());
    if (settings.maxRunning() != 0) {
      job.maxRunning(settings.maxRunning());
    }
    if (settings.holdGroupOnFailure()) {
      job.holdGroupOnFailure();
    }
    return job.build();
  }

  Object[] arguments(Task task, String text) {
    Object payload = queue.obtain().payload(text);
    return method.getParameterCount() == 1 ? new Object[] {payload} : new Object[] {task, payload};
  }

  /** Once all beans exist: refuses a method whose payloads could not be read. */
  void verify() {
    queue.obtain();
  }

  private TaskQueue<?> find(BeanFactory beans) {
    List<TaskQueue<?>> declared =
        beans.getBeanProvider(TaskQueue.class).stream()
            .<TaskQueue<?>>map(bean -> (TaskQueue<?>) bean)
            .filter(bean -> bean.name().equals(name))
            .distinct()
            .toList();
    if (declared.size() > 1) {
      throw new IllegalArgumentException(
          "several TaskQueue beans are named " + Texts.quote(name) + "; keep one");
    }
    if (!declared.isEmpty()) {
      return declared.get(0);
    }
    Type type = method.getGenericParameterTypes()[method.getParameterCount() - 1];
    if (type instanceof Class<?> plain) {
      return TaskQueue.of(name, plain);
    }
    throw new IllegalArgumentException(
        "its payload's type, %s, is generic; wrap it in a record, or declare a TaskQueue bean with a PayloadCodec"
            .formatted(type.getTypeName()));
  }
}
