package dev.muster.internal.cron;

import static org.assertj.core.api.Assertions.assertThat;

import com.cronutils.model.CronType;
import com.cronutils.model.definition.CronDefinitionBuilder;
import com.cronutils.model.field.constraint.FieldConstraintsBuilder;
import com.cronutils.model.field.expression.Between;
import com.cronutils.model.field.expression.Every;
import com.cronutils.model.field.expression.FieldExpression;
import com.cronutils.model.field.expression.On;
import com.cronutils.model.time.ExecutionTime;
import com.cronutils.parser.CronParser;
import com.cronutils.parser.FieldParser;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.BitSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Compares with cron-utils, on random terms and expressions from a fixed seed. */
class CronOracleTest {
  private static final FieldParser TERMS =
      new FieldParser(
          FieldConstraintsBuilder.instance()
              .addLSupport()
              .addHashSupport()
              .createConstraintsInstance());

  private final Random random = new Random(20_260_101);

  @ParameterizedTest
  @EnumSource
  void aRangeSelectsTheSameValues(Syntax syntax) {
    for (Position position : Position.values()) {
      for (int i = 0; i < 500; i++) {
        String term =
            range(
                position.lowest(syntax), position.max, position.size(), position != Position.YEAR);
        assertThat(FieldReader.read(term, position, syntax).values())
            .as("%s in the %s field", term, position)
            .isEqualTo(values(TERMS.parse(term), position, syntax));
      }
    }
  }

  @Test
  void everySpecialDayIsReadAlike() {
    for (int days = 0; days <= 30; days++) {
      var last = DayRule.beforeLast(((On) TERMS.parse("L-" + days)).getNth().getValue());
      var day = DayRule.numbered(((On) TERMS.parse("" + (days + 1))).getTime().getValue());
      String field = "L-%1$s,L-%1$sW,%2$sW".formatted(days, days + 1);
      assertThat(FieldReader.read(field, Position.DAY_OF_MONTH, Syntax.QUARTZ).rules())
          .map(DayRule::words)
          .containsExactly(
              last.words(), last.nearestWeekday().words(), day.nearestWeekday().words());
    }
  }

  @ParameterizedTest
  @EnumSource
  void everySpecialWeekdayIsReadAlike(Syntax syntax) {
    Position position = Position.DAY_OF_WEEK;
    for (int day = position.lowest(syntax); day <= position.max; day++) {
      for (String suffix : List.of("L", "#1", "#2", "#3", "#4", "#5")) {
        On on = (On) TERMS.parse(day + suffix);
        int weekday = position.standard(on.getTime().getValue(), syntax);
        int nth = on.getNth().getValue();
        DayRule rule = nth < 0 ? DayRule.lastOfMonth(weekday) : DayRule.nthOfMonth(weekday, nth);
        assertThat(FieldReader.read(day + suffix, position, syntax).rules())
            .map(DayRule::words)
            .containsExactly(rule.words());
      }
    }
  }

  /** In UTC and without ranges that wrap, since cron-utils is no guide to either. */
  @Test
  void anExpressionFiresAtTheSameTimes() {
    var parser = new CronParser(CronDefinitionBuilder.instanceDefinitionFor(CronType.QUARTZ));
    for (int i = 0; i < 300; i++) {
      String days =
          random.nextBoolean() ? range(1, 28, 9, false) + " %s ?" : "? %s " + range(1, 7, 3, false);
      String expression =
          String.join(
              " ",
              range(0, 59, 59, false),
              range(0, 59, 59, false),
              range(0, 23, 23, false),
              days.formatted(range(1, 12, 11, false)));
      ExecutionTime oracle = ExecutionTime.forCron(parser.parse(expression));
      var cron = new ZonedCron(expression, ZoneOffset.UTC, Syntax.QUARTZ);
      Instant at = Instant.ofEpochSecond(random.nextInt(2_000_000_000));
      for (int firing = 0; firing < 3; firing++) {
        Instant next =
            oracle
                .nextExecution(at.atZone(ZoneOffset.UTC))
                .map(ZonedDateTime::toInstant)
                .orElseThrow();
        assertThat(cron.next(at)).as("%s after %s", expression, at).contains(next);
        at = next;
      }
    }
  }

  private String range(int min, int max, int longestStep, boolean mayWrap) {
    int first = random.nextInt(min, max + 1);
    int last = random.nextInt(mayWrap ? min : first, max + 1);
    String step = "/" + random.nextInt(1, longestStep + 1);
    List<String> forms =
        List.of(
            "*",
            "*" + step,
            step,
            "" + first,
            "0" + first,
            first + step,
            first + "-" + last,
            first + "-" + last + step);
    return forms.get(random.nextInt(forms.size()));
  }

  private static BitSet values(FieldExpression term, Position position, Syntax syntax) {
    FieldExpression range = term instanceof Every every ? every.getExpression() : term;
    int step = term instanceof Every every ? every.getPeriod().getValue() : 1;
    int first = position.start(syntax);
    int last = position.max;
    if (range instanceof On on) {
      first = on.getTime().getValue();
      last = term instanceof Every ? last : first;
    } else if (range instanceof Between between) {
      first = (Integer) between.getFrom().getValue();
      last = (Integer) between.getTo().getValue();
    }
    int end = last < first ? last + position.size() : last;
    BitSet values = new BitSet();
    IntStream.iterate(first, value -> value <= end, value -> value + step)
        .map(value -> value > position.max ? value - position.size() : value)
        .forEach(value -> values.set(position.standard(value, syntax)));
    return values;
  }
}
