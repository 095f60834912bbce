package dev.muster.internal.wiring;

import dev.muster.ManagerBuilder;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;

/**
 * How an application builds its node, so that the test kit can build more like it.
 *
 * @param joins whether the application's own node joins the cluster
 * @param settings gives a builder the application's jobs, wrappers and listeners
 */
public record NodeRecipe(
    DataSource dataSource,
    String schema,
    String scheduler,
    boolean joins,
    UnaryOperator<ManagerBuilder> settings) {}
