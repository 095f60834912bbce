package dev.muster.spring;

import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.Task;
import dev.muster.queue.TaskQueue;
import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Makes a bean's method the handler of a queue. The method takes the payload, or the {@link Task}
 * and then the payload. Payloads are read by the context's {@link TaskQueue} bean of that name, or
 * else as JSON of the parameter's type. For settings that are not here, declare a {@link Job} bean
 * instead.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface QueueJob {
  /** The queue's name, which may hold {@code ${...}}. */
  String value();

  /** Whether the method runs in the task transaction, so that its writes take effect once. */
  boolean transactional() default false;

  /** See {@link RetryPolicy#attempts}. */
  int attempts() default 5;

  /** See {@link Job.Builder#maxRunning}. The default, 0, is no limit. */
  int maxRunning() default 0;

  /** See {@link Job.Builder#maxRunningPerGroup}. */
  int maxRunningPerGroup() default 1;

  /** See {@link Job.Builder#holdGroupOnFailure}. */
  boolean holdGroupOnFailure() default false;
}
