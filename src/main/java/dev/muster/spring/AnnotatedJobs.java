package dev.muster.spring;

import dev.muster.ManagerBuilder;
import dev.muster.internal.cron.PastedCron;
import dev.muster.internal.cron.TypedText;
import dev.muster.internal.transaction.TransactionOpeners;
import dev.muster.job.CronDialect;
import dev.muster.job.Job;
import dev.muster.job.Schedule;
import dev.muster.job.Task;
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
 * Turns {@link ScheduledJob} methods into jobs. A bean is looked up only when its job runs, so it
 * may itself depend on the manager, and the call goes through its proxy.
 */
final class AnnotatedJobs {
  private final ConfigurableListableBeanFactory beans;
  private final Set<String> added = ConcurrentHashMap.newKeySet();

  AnnotatedJobs(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
  }

  void addTo(ManagerBuilder builder) {
    for (JobMethod found : methods()) {
      builder.addJob(job(found.bean(), found.method(), found.annotation()));
      added.add(found.id());
    }
  }

  /** Once all beans exist: refuses a method that would silently not run, or not run once. */
  void verify(DataSource pool) {
    for (JobMethod found : methods()) {
      if (!added.contains(found.id())) {
        throw new IllegalStateException(
            message(
                found.method(),
                "it was hidden when the manager was built; declare the bean '%s' with its class as the return type"
                    .formatted(found.bean())));
      }
      if (found.annotation().transactional()
          && !(TransactionOpeners.of(pool) instanceof SpringTransactions)) {
        throw new IllegalStateException(
            message(
                found.method(),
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
      if (type != null && AnnotationUtils.isCandidateClass(type, ScheduledJob.class)) {
        MethodIntrospector.MetadataLookup<ScheduledJob> lookup =
            method -> AnnotatedElementUtils.findMergedAnnotation(method, ScheduledJob.class);
        MethodIntrospector.selectMethods(type, lookup)
            .forEach((method, annotation) -> methods.add(new JobMethod(bean, method, annotation)));
      }
    }
    return methods;
  }

  private Job job(String bean, Method method, ScheduledJob annotation) {
    try {
      if (method.getParameterCount() > 0
          && !List.of(method.getParameterTypes()).equals(List.of(Task.class))) {
        throw new IllegalArgumentException(
            "it may take a Task or nothing; remove its other parameters");
      }
      if (method.getReturnType() != void.class) {
        throw new IllegalArgumentException(
            "its result would be ignored; make it void, and finish the work before returning");
      }
      if (AnnotatedElementUtils.hasAnnotation(method, Async.class)
          || AnnotatedElementUtils.hasAnnotation(method.getDeclaringClass(), Async.class)) {
        throw new IllegalArgumentException(
            "its task would succeed before the work is done; remove @Async, as Muster has its own threads");
      }
      String name = text(annotation.name());
      Job.Builder job =
          Job.named(name.isEmpty() ? bean + "." + method.getName() : name)
              .handler(task -> call(bean, method, annotation.transactional(), task));
      schedule(annotation).ifPresent(job::schedule);
      return job.build();
    } catch (IllegalArgumentException | DateTimeException e) {
      throw new IllegalArgumentException(message(method, String.valueOf(e.getMessage())), e);
    }
  }

  private static String message(Method method, String problem) {
    return "@ScheduledJob on %s: %s".formatted(ClassUtils.getQualifiedMethodName(method), problem);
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

  private void call(String name, Method method, boolean transactional, Task task) throws Exception {
    Object bean = beans.getBean(name);
    Method callable = AopUtils.selectInvocableMethod(method, bean.getClass());
    ReflectionUtils.makeAccessible(callable);
    if (transactional) {
      task.transaction();
    }
    try {
      callable.invoke(bean, method.getParameterCount() == 0 ? new Object[0] : new Object[] {task});
    } catch (InvocationTargetException e) {
      ReflectionUtils.rethrowException(e.getTargetException());
    }
  }

  private record JobMethod(String bean, Method method, ScheduledJob annotation) {
    String id() {
      return bean + "." + method.getName();
    }
  }
}
