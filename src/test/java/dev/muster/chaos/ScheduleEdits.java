package dev.muster.chaos;

import dev.muster.job.DayOffPolicy;
import dev.muster.job.MusterException;
import dev.muster.job.Schedule;
import dev.muster.job.WorkCalendar;
import java.time.Duration;
import java.time.ZoneId;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** A job whose schedule is edited while leaders die. All its schedules have the same fire times. */
final class ScheduleEdits {
  static final String JOB = "ticking";
  static final Schedule CODE = Schedule.fixedRate(Duration.ofSeconds(2));

  private static final List<Schedule> ALIKE =
      List.of(
          Schedule.cron("*/2 * * * * *", ZoneId.of("Asia/Kathmandu")),
          CODE.jitter(Duration.ofHours(1)),
          CODE.calendar("open", DayOffPolicy.SKIP));

  private ScheduleEdits() {}

  /** Overrides and resets the schedule a few times. False if another fault cut that short. */
  static boolean edit(Servers servers, Random random) {
    try {
      return servers.administer(
          admin -> {
            admin.putCalendar(WorkCalendar.named("open").weekend(Set.of()));
            for (int edits = random.nextInt(1, 4); edits > 0; edits--) {
              if (random.nextInt(4) == 0) {
                admin.resetSchedule(JOB);
              } else {
                admin.overrideSchedule(JOB, ALIKE.get(random.nextInt(ALIKE.size())));
              }
            }
            KeyScheduleEdits.edit(admin, ALIKE, random);
            return true;
          });
    } catch (MusterException e) {
      return false;
    }
  }

  /** Brings out the firings that jitter still holds back, and ends the keys' schedules. */
  static void reset(Servers servers) {
    KeyScheduleEdits.end(servers);
    servers.administer(
        admin -> {
          admin.resetSchedule(JOB);
          return true;
        });
  }
}
