package dev.muster.spring;

import dev.muster.ManagerBuilder;
import dev.muster.internal.cron.PastedCron;
import dev.muster.internal.cron.TypedText;
import dev.muster.internal.transaction.TransactionOpeners;
import dev.muster.job.CronDialect;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
import java.lang.annotation.Annotation;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.aop.framework.autoproxy.AutoProxyUtils;
import org.springframework.aop.scope.ScopedProxyUtils;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.convert.DurationStyle;
import org.springframework.core.MethodIntrospector;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.scheduling.annotation.Async;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Turns {@link ScheduledJob} and {@link QueueJob} methods into jobs. A bean is looked up only when
 * its job runs, so it may itself depend on the manager, and the call goes through its proxy.
 */
final class AnnotatedJobs {
  private final ConfigurableListableBeanFactory beans;
  private final Set<String> added = ConcurrentHashMap.newKeySet();

  AnnotatedJobs(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
  }

  void addTo(ManagerBuilder builder) {
    for (JobMethod found : methods()) {
      builder.addJob(job(found));
      added.add(found.id());
    }
  }

  /** Once all beans exist: refuses a method that would silently not run, or not run once. */
  void verify(DataSource pool) {
    for (JobMethod found : methods()) {
      if (!added.contains(found.id())) {
        throw new IllegalStateException(
            found.message(
                "it was hidden when the manager was built; declare the bean '%s' with its class as the return type"
                    .formatted(found.bean())));
      }
      if (found.annotation() instanceof QueueJob queue) {
        try {
          new QueueMethod(beans, text(queue.value()), found.method()).verify();
        } catch (IllegalArgumentException e) {
          throw new IllegalStateException(found.message(String.valueOf(e.getMessage())), e);
        }
      }
      if (found.transactional() && !(TransactionOpeners.of(pool) instanceof SpringTransactions)) {
        throw new IllegalStateException(
            found.message(
                "it is transactional, but no JDBC or JPA transaction manager has Muster's DataSource, so nothing would join; add one, or write on task.transaction() instead"));
      }
    }
  }

  /** Until a bean has been made, only its declared type is known. */
  private List<JobMethod> methods() {
    List<JobMethod> methods = new ArrayList<>();
    for (String bean : beans.getBeanNamesForType(Object.class)) {
      Class<?> type =
          ScopedProxyUtils.isScopedTarget(bean)
              ? null
              : AutoProxyUtils.determineTargetClass(beans, bean);
      for (Class<? extends Annotation> kind : List.of(ScheduledJob.class, QueueJob.class)) {
        if (type != null && AnnotationUtils.isCandidateClass(type, kind)) {
          MethodIntrospector.MetadataLookup<Annotation> lookup =
              method -> AnnotatedElementUtils.findMergedAnnotation(method, kind);
          MethodIntrospector.selectMethods(type, lookup)
              .forEach(
                  (method, annotation) -> methods.add(new JobMethod(bean, method, annotation)));
        }
      }
    }
    return methods;
  }

  private Job job(JobMethod found) {
    Method method = found.method();
    try {
      if (method.getReturnType() != void.class) {
        throw new IllegalArgumentException(
            "its result would be ignored; make it void, and finish the work before returning");
      }
      if (AnnotatedElementUtils.hasAnnotation(method, Async.class)
          || AnnotatedElementUtils.hasAnnotation(method.getDeclaringClass(), Async.class)) {
        throw new IllegalArgumentException(
            "its task would succeed before the work is done; remove @Async, as Muster has its own threads");
      }
      return found.annotation() instanceof QueueJob queue
          ? queued(found, queue)
          : scheduled(found, (ScheduledJob) found.annotation());
    } catch (IllegalArgumentException | IllegalStateException | DateTimeException e) {
      throw new IllegalArgumentException(found.message(String.valueOf(e.getMessage())), e);
    }
  }

  private Job queued(JobMethod found, QueueJob annotation) {
    var method = new QueueMethod(beans, text(annotation.value()), found.method());
    return method.job(annotation, (task, text) -> call(found, task, method.arguments(task, text)));
  }

  private Job scheduled(JobMethod found, ScheduledJob annotation) {
    List<Class<?>> types = List.of(found.method().getParameterTypes());
    if (!types.isEmpty() && !types.equals(List.of(Task.class))) {
      throw new IllegalArgumentException(
          "it may take a Task or nothing; remove its other parameters");
    }
    String name = text(annotation.name());
    Job.Builder job =
        Job.named(name.isEmpty() ? found.id() : name)
            .handler(
                task -> call(found, task, types.isEmpty() ? new Object[0] : new Object[] {task}));
    schedule(annotation).ifPresent(job::schedule);
    return job.build();
  }

  private Optional<Schedule> schedule(ScheduledJob annotation) {
    String cron = text(annotation.cron());
    String rate = text(annotation.fixedRate());
    String delay = text(annotation.fixedDelay());
    if (Stream.of(cron, rate, delay).filter(text -> !text.isEmpty()).count() > 1) {
      throw new IllegalArgumentException(
          "it has several schedules; keep one of cron, fixedRate and fixedDelay");
    }
    if (!rate.isEmpty()) {
      return Optional.of(Schedule.fixedRate(duration(rate)));
    }
    if (!delay.isEmpty()) {
      return Optional.of(Schedule.fixedDelay(duration(delay)));
    }
    if (cron.isEmpty() || cron.equals("-")) {
      return Optional.empty();
    }
    ZoneId zone = TypedText.zone(text(annotation.zone()));
    return Optional.of(
        PastedCron.of(cron).expression().split(" ", -1).length == 6
            ? Schedule.cron(cron, zone, CronDialect.SPRING)
            : Schedule.cron(cron, zone));
  }

  /** A bare number is milliseconds, as it is for {@code @Scheduled}. */
  private static Duration duration(String text) {
    return DurationStyle.detectAndParse(text);
  }

  private String text(String value) {
    return Objects.requireNonNullElse(beans.resolveEmbeddedValue(value), "").strip();
  }

  private void call(JobMethod found, Task task, Object[] arguments) throws Exception {
    Object bean = beans.getBean(found.bean());
    Method callable = AopUtils.selectInvocableMethod(found.method(), bean.getClass());
    ReflectionUtils.makeAccessible(callable);
    if (found.transactional()) {
      task.transaction();
    }
    try {
      callable.invoke(bean, arguments);
    } catch (InvocationTargetException e) {
      ReflectionUtils.rethrowException(e.getTargetException());
    }
  }

  private record JobMethod(String bean, Method method, Annotation annotation) {
    boolean transactional() {
      return annotation instanceof QueueJob queue
          ? queue.transactional()
          : ((ScheduledJob) annotation).transactional();
    }

    String message(String problem) {
      return "@%s on %s: %s"
          .formatted(
              annotation.annotationType().getSimpleName(),
              ClassUtils.getQualifiedMethodName(method),
              problem);
    }

    String id() {
      return bean + "." + method.getName();
    }
  }
}
