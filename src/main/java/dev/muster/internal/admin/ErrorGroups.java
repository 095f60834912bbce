package dev.muster.internal.admin;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Puts errors together that differ only in an id, a key or a count, and keeps apart those that
 * differ in a code. An id is told from a code by how many values it takes.
 */
final class ErrorGroups {
  private static final int MAX_CODES = 8;
  private static final String ANY = "…";

  /** A word that holds a digit, as numbers, UUIDs and hashes do. */
  private static final Pattern VALUE = Pattern.compile("(?<![\\w-])[a-zA-Z_-]*+\\d[\\w-]*+");

  /** An error, and its tasks' ids in rising order. */
  record Alike(String error, List<Long> tasks) {
    long first() {
      return tasks.get(0);
    }
  }

  private record Split(Alike exact, List<String> words, List<String> values) {}

  private ErrorGroups() {}

  /** Largest first, each with an ellipsis where its errors differ. */
  static List<Alike> of(List<Alike> exact) {
    Map<List<String>, List<Split>> byWords =
        exact.stream().map(ErrorGroups::split).collect(Collectors.groupingBy(Split::words));
    List<Alike> groups = new ArrayList<>();
    for (List<Split> same : byWords.values()) {
      int[] codes =
          IntStream.range(0, same.get(0).values().size())
              .filter(place -> !takesMoreThan(MAX_CODES, same, place))
              .toArray();
      same.stream()
          .collect(
              Collectors.groupingBy(
                  one -> IntStream.of(codes).mapToObj(one.values()::get).toList()))
          .values()
          .forEach(group -> groups.add(join(group)));
    }
    groups.sort(
        Comparator.comparingInt((Alike group) -> -group.tasks().size())
            .thenComparingLong(Alike::first));
    return groups;
  }

  private static Split split(Alike exact) {
    List<String> words = new ArrayList<>();
    List<String> values = new ArrayList<>();
    int end = 0;
    for (Matcher value = VALUE.matcher(exact.error()); value.find(); end = value.end()) {
      words.add(exact.error().substring(end, value.start()));
      values.add(value.group());
    }
    words.add(exact.error().substring(end));
    return new Split(exact, words, values);
  }

  private static Alike join(List<Split> group) {
    Split first = group.get(0);
    StringBuilder error = new StringBuilder(first.words().get(0));
    for (int place = 0; place < first.values().size(); place++) {
      error.append(takesMoreThan(1, group, place) ? ANY : first.values().get(place));
      error.append(first.words().get(place + 1));
    }
    return new Alike(
        error.toString(),
        group.stream().flatMap(one -> one.exact().tasks().stream()).sorted().toList());
  }

  private static boolean takesMoreThan(int count, List<Split> errors, int place) {
    return errors.stream().map(one -> one.values().get(place)).distinct().limit(count + 1L).count()
        > count;
  }
}
