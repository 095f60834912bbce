package dev.muster.internal.catalog;

import java.util.List;

/** A source that gives every run the same tasks, known by their names alone. */
public interface FixedTasks {
  List<String> names();
}
