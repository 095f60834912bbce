package dev.muster.spring;

import dev.muster.PostgresDistributeFeature;
import dev.muster.dashboard.DashboardServlet;
import dev.muster.internal.text.UrlPaths;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.PropertyAccessorFactory;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** Mounts the dashboard at {@code muster.dashboard.path}, behind the application's filters. */
@Configuration(proxyBeanMethods = false)
final class DashboardConfiguration {
  private static final Logger LOG = LoggerFactory.getLogger(MusterAutoConfiguration.class);
  private static final String PATH = "muster.dashboard.path";

  /** The same properties often serve a worker or a test, so a missing server is only a warning. */
  @Bean
  SmartInitializingSingleton musterDashboardCheck(
      MusterProperties properties, ApplicationContext context) {
    MusterProperties.Mount mount = properties.dashboard();
    if (mount.path() == null
        && (mount.viewRole() != null || mount.actRole() != null || mount.viewersAct())) {
      throw new IllegalArgumentException(
          "muster.dashboard says who may use it but has no path; set " + PATH + "=/muster");
    }
    return () -> {
      if (mount.path() != null && !context.containsBean("musterDashboard")) {
        LOG.warn(
            "{} is set, but this is not a servlet web application, so there is no dashboard. Dashboard.start serves one on a port of its own",
            PATH);
      }
    };
  }

  @Configuration(proxyBeanMethods = false)
  @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
  @ConditionalOnProperty(PATH)
  static final class Mounted {
    private static final String CSRF = "org.springframework.security.web.csrf.CsrfToken";

    @Bean
    ServletRegistrationBean<DashboardServlet> musterDashboard(
        MusterProperties properties, PostgresDistributeFeature distribute) {
      MusterProperties.Mount mount = properties.dashboard();
      String path =
          UrlPaths.clean(PATH, String.valueOf(mount.path()).replaceFirst("/\\*{1,2}\\s*$", ""));
      if (path.isEmpty()) {
        throw new IllegalArgumentException(
            PATH + " would take over the whole application; give it a path such as /muster");
      }
      DashboardServlet.Builder servlet =
          DashboardServlet.builder(distribute.admin(properties.name()))
              .viewersAct(mount.viewersAct())
              .formFields(Mounted::csrfField);
      Optional.ofNullable(mount.actRole()).ifPresent(servlet::actRole);
      Optional.ofNullable(mount.viewRole())
          .ifPresentOrElse(
              servlet::viewRole,
              () ->
                  LOG.warn(
                      "Everyone whom the application lets reach {} sees its jobs, errors and task logs. Set muster.dashboard.view-role to narrow that",
                      path));
      var registration = new ServletRegistrationBean<>(servlet.build(), path + "/*");
      registration.setName("musterDashboard");
      return registration;
    }

    /** Read as a bean, so that Muster needs no version of Spring Security. */
    private static Map<String, String> csrfField(HttpServletRequest request) {
      Object token = request.getAttribute(CSRF);
      if (token == null) {
        return Map.of();
      }
      BeanWrapper bean = PropertyAccessorFactory.forBeanPropertyAccess(token);
      return Map.of(
          String.valueOf(bean.getPropertyValue("parameterName")),
          String.valueOf(bean.getPropertyValue("token")));
    }
  }
}
