package dev.muster.internal.cli.output;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** An aligned table. A heading that ends in {@code >} marks a column of numbers. */
public final class Grid {
  private static final Pattern NO_WIDTH = Pattern.compile("[\\p{Mn}\\p{Me}\\p{Cf}]");
  private static final Pattern DOUBLE_WIDTH =
      Pattern.compile(
          "[\\u1100-\\u115F\\u2E80-\\uA4CF\\uAC00-\\uD7A3\\uF900-\\uFAFF\\uFE30-\\uFE6F\\uFF00-\\uFF60\\x{1F300}-\\x{1FAFF}\\x{20000}-\\x{3FFFD}]");

  private final List<String> headings;
  private final List<List<Span>> rows = new ArrayList<>();

  public Grid(String... headings) {
    this.headings = List.of(headings);
  }

  /** Adds a row of spans, numbers and text. */
  public Grid row(Object... cells) {
    rows.add(Arrays.stream(cells).map(Span::of).toList());
    return this;
  }

  /** Prints it, without the columns in which every cell is empty. */
  public void print() {
    lines().forEach(line -> Terminal.print(line.toArray()));
  }

  /** Prints it after an empty line, if it has rows. */
  public void printSection() {
    if (!rows.isEmpty()) {
      Terminal.print("");
      print();
    }
  }

  List<List<Span>> lines() {
    List<List<Span>> all = new ArrayList<>(rows);
    if (headings.stream().anyMatch(heading -> !heading.isEmpty())) {
      all.add(0, headings.stream().map(text -> Span.heading(text.replace(">", ""))).toList());
    }
    List<List<Span>> lines = all.stream().<List<Span>>map(row -> new ArrayList<>()).toList();
    for (int index = 0; index < headings.size(); index++) {
      int column = index;
      if (rows.stream().allMatch(row -> row.get(column).text().isEmpty())) {
        continue;
      }
      int width = all.stream().mapToInt(row -> width(row.get(column))).max().orElse(0);
      boolean right = headings.get(column).endsWith(">");
      for (int row = 0; row < all.size(); row++) {
        Span cell = all.get(row).get(column);
        String padding = " ".repeat(width - width(cell));
        lines.get(row).add(Span.of(right ? padding : ""));
        lines.get(row).add(cell);
        lines.get(row).add(Span.of(right ? "  " : padding + "  "));
      }
    }
    return lines;
  }

  private static int width(Span cell) {
    String text = cell.text();
    return (int)
        (text.codePointCount(0, text.length())
            - NO_WIDTH.matcher(text).results().count()
            + DOUBLE_WIDTH.matcher(text).results().count());
  }
}
