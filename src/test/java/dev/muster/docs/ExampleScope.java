package dev.muster.docs;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.admin.Admin;
import dev.muster.job.Databases;
import dev.muster.job.Job;
import dev.muster.job.RunState;
import dev.muster.job.Task;
import dev.muster.job.TaskFailure;
import dev.muster.job.TaskHandler;
import dev.muster.queue.TaskQueue;
import dev.muster.testing.MusterExtension;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import jakarta.servlet.ServletContext;
import java.nio.file.Path;
import java.sql.Connection;
import java.time.Instant;
import java.time.ZoneId;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.assertj.core.api.ListAssert;
import org.slf4j.Logger;

/**
 * What the manual's examples may use without declaring it. If an example needs another variable,
 * method or import, add it here. Examples are only compiled, so nothing has a value.
 */
abstract class ExampleScope {
  static final String IMPORTS =
      """
      dev.muster.* dev.muster.admin.* dev.muster.alert.* dev.muster.dashboard.* dev.muster.event.* dev.muster.job.*
      dev.muster.metrics.* dev.muster.queue.* dev.muster.spring.* dev.muster.sweep.* dev.muster.testing.* dev.muster.workflow.*
      java.io.* java.math.* java.net.URLEncoder java.nio.file.* java.sql.* java.time.* java.util.* java.util.Date
      java.util.concurrent.* java.util.concurrent.atomic.* java.util.function.* java.util.stream.*
      javax.sql.DataSource com.zaxxer.hikari.* io.micrometer.core.instrument.MeterRegistry
      org.springframework.boot.test.context.SpringBootTest
      org.junit.jupiter.api.Test org.junit.jupiter.api.extension.RegisterExtension
      org.springframework.context.annotation.* org.springframework.jdbc.core.JdbcTemplate
      org.springframework.stereotype.* org.springframework.transaction.annotation.Transactional""";

  static final TaskQueue<String> WELCOME_MAILS = null;
  static Admin admin;
  static Broker broker;
  static long customerId;
  static Webhook hook;
  static MusterExtension muster;
  static long orderId;
  static TaskQueue<Reminder> reminders;
  static Job sendReminders;
  static Shop shop;
  static TaskQueue<Webhook> webhooks;
  static Map<String, Object> cache;
  static Connection connection;
  static Databases databases;
  static DataSource dataSource;
  static Path directory;
  static PostgresDistributeFeature distribute;
  static DataSource euDataSource;
  static TaskHandler handler;
  static Instant instant;
  static String jdbcUrl;
  static Job job;
  static Logger log;
  static TaskSchedulerManager manager;
  static Instant now;
  static ObservationRegistry observationRegistry;
  static ServletContext servletContext;
  static MeterRegistry registry;
  static Databases replicas;
  static long runId;
  static Task task;
  static TenantRegistry tenantRegistry;
  static DataSource usDataSource;
  static ZoneId zone;

  static void bill(Connection transaction, Instant period) {}

  static String usage(Task task) {
    return null;
  }

  static void closeMonth(Connection connection) {}

  static void export(String file) {}

  static String exportPageAfter(String cursor) {
    return null;
  }

  static List<String> listFiles() {
    return null;
  }

  static void report(RunState state, List<TaskFailure> failures) {}

  static <T> ListAssert<T> assertThat(List<T> actual) {
    return null;
  }

  static void mail(String address) {}

  static void post(Webhook webhook) {}

  static void post(String url, String body, String header, long value) {}

  static void saveOrder(Connection connection) {}

  record Receipt(long order, String email) {}

  record Reminder(long order) {}

  record Webhook(String url, String body) {}

  interface Broker {
    void sendAndWait(String key, long id, String message);
  }

  interface Shop {
    void placeOrder(long order);
  }

  interface TenantRegistry {
    Map<String, DataSource> dataSourcesByTenant();
  }
}
