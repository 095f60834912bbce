package example;

import dev.muster.admin.Admin;
import dev.muster.job.Job;
import dev.muster.job.RetryPolicy;
import dev.muster.job.TaskSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.session.jdbc.config.annotation.web.http.EnableJdbcHttpSession;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

/** An application with its own sign-in, whose instances share sessions through the database. */
@SpringBootApplication
@EnableJdbcHttpSession
public class WebApplication {
  private static final Logger LOG = LoggerFactory.getLogger(WebApplication.class);

  public static void main(String[] arguments) {
    var context = SpringApplication.run(WebApplication.class, arguments);
    System.out.println("mustache views " + context.containsBean("mustacheViewResolver"));
    System.out.println("serving on " + context.getEnvironment().getProperty("local.server.port"));
  }

  @Bean
  SecurityFilterChain security(HttpSecurity http) throws Exception {
    return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
        .formLogin(Customizer.withDefaults())
        .build();
  }

  @Bean
  UserDetailsService users() {
    return new InMemoryUserDetailsManager(
        User.withUsername("ada").password("{noop}secret").roles("OPS").build(),
        User.withUsername("vic").password("{noop}secret").roles("STAFF").build(),
        User.withUsername("customer").password("{noop}secret").roles("CUSTOMER").build());
  }

  /** Triggers the job, and answers with the request's trace id. */
  @Bean
  RouterFunction<ServerResponse> bill(Admin muster) {
    return RouterFunctions.route()
        .GET(
            "/bill",
            request -> {
              muster.trigger("invoices");
              return ServerResponse.ok().body("trace " + MDC.get("traceId"));
            })
        .build();
  }

  /** Fails for as long as the table {@code outage} has a row. */
  @Bean
  Job invoices(JdbcTemplate jdbc) {
    return Job.named("invoices")
        .tasks(TaskSource.of("eu"))
        .retry(RetryPolicy.NONE)
        .handler(
            task -> {
              for (String cause : jdbc.queryForList("SELECT cause FROM outage", String.class)) {
                LOG.warn("The gateway said {}", cause);
                throw new IllegalStateException(cause);
              }
            })
        .build();
  }
}
