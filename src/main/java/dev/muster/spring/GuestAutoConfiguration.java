package dev.muster.spring;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.context.annotation.Import;

/**
 * Keeps Boot from acting on libraries that came only with Muster, whether or not Muster is on. As a
 * registrar it runs when the application's own beans are known and Boot's have yet to be decided.
 */
@AutoConfiguration(
    beforeName = {
      "org.springframework.boot.autoconfigure.mustache.MustacheAutoConfiguration",
      "org.springframework.boot.autoconfigure.flyway.FlywayAutoConfiguration",
      "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
      "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration"
    })
@Import(GuestDefaults.class)
final class GuestAutoConfiguration {}
