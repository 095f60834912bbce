package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.job.MusterException;
import java.util.Set;
import java.util.function.Function;

/** Finds a route's page and renders it in the common frame. */
record Pages(Admin admin, boolean readOnly) {
  /** A live update would undo what is being typed. */
  private static final Set<String> FORMS = Set.of("confirm", "schedule", "calendar");

  Response show(String route, Fields query, String token) {
    Function<Visit, Model> page =
        switch (route) {
          case "" -> ClusterPage::cluster;
          case "jobs" -> JobPages::jobs;
          case "job" -> JobPages::job;
          case "runs" -> RunPages::runs;
          case "run" -> RunPages::run;
          case "tasks" -> TaskPages::tasks;
          case "task" -> TaskPages::task;
          case "schedule" -> this::editSchedule;
          case "calendars" -> CalendarPages::calendars;
          case "calendar" -> CalendarPages::calendar;
          case "confirm" -> this::confirm;
          default -> throw new Refusal(404, "Not found", "There is no such page.");
        };
    Model model =
        page.apply(new Visit(admin, query, admin.cluster()))
            .with("token", token)
            .with("notice", query.choice("done", Action.class).map(action -> action.notice));
    return render(200, route.isEmpty() ? "cluster" : route, model, !FORMS.contains(route));
  }

  Response act(Fields query, Fields form) {
    checkWritable();
    return Response.redirect(Actions.perform(admin, query, form));
  }

  Response problem(Refusal refusal) {
    return render(refusal.status, "problem", message(refusal.title, refusal.detail), false);
  }

  Response databaseDown(MusterException cause, boolean acting) {
    Model model = message("The database is not answering", String.valueOf(cause.getMessage()));
    return render(503, "down", model, !acting);
  }

  private static Model message(String title, String detail) {
    return new Model().with("title", title).with("detail", detail).with("notice", "");
  }

  private Model confirm(Visit visit) {
    checkWritable();
    return Actions.confirmation(visit);
  }

  private Model editSchedule(Visit visit) {
    checkWritable();
    return ScheduleForm.page(visit);
  }

  private void checkWritable() {
    if (readOnly) {
      throw new Refusal(
          403,
          "This dashboard is read-only",
          "Use the command line, or a dashboard that was started without that setting.");
    }
  }

  private Response render(int status, String page, Model model, boolean live) {
    model
        .with("scheduler", admin.scheduler())
        .with("readOnly", readOnly)
        .with("live", live)
        .with("inCluster", page.equals("cluster"))
        .with("inJobs", page.startsWith("job") || page.startsWith("schedule"))
        .with("inCalendars", page.startsWith("calendar"))
        .with("inRuns", page.startsWith("run") || page.startsWith("task"));
    return Response.of(status, "text/html", model.render(page));
  }
}
