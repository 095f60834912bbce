package dev.muster.dashboard;

import dev.muster.admin.Admin;
import dev.muster.job.MusterException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Finds a route's page and renders it in the common frame. */
record Pages(Admin admin, Viewer viewer) {
  private static final Set<String> UNTYPED = Set.of("token", "key", "do", "target");

  /** A live update would undo what is being typed. */
  private static final Set<String> FORMS =
      Set.of("confirm", "schedule", "calendar", "steer", "rerun", "mark", "backfill");

  Response show(String route, Fields query) {
    Optional<String> queue = QueuePages.inPlaceOf(admin, route, query);
    if (queue.isPresent()) {
      return Response.redirect(queue.get());
    }
    Function<Visit, Model> page =
        switch (route) {
          case "" -> ClusterPage::cluster;
          case "jobs" -> JobPages::jobs;
          case "job" -> JobPages::job;
          case "queues" -> QueuePages::queues;
          case "queue" -> QueuePages::queue;
          case "runs" -> RunPages::runs;
          case "run" -> SteeringForm::run;
          case "steer" -> this::steer;
          case "tasks" -> TaskPages::tasks;
          case "task" -> TaskPages::task;
          case "schedule" -> this::editSchedule;
          case "schedules" -> KeySchedulePages::list;
          case "calendars" -> CalendarPages::calendars;
          case "calendar" -> CalendarPages::calendar;
          case "history" -> HistoryPage::history;
          case "confirm" -> this::confirm;
          case "rerun" -> writable(RepairForms::rerun);
          case "mark" -> writable(RepairForms::mark);
          case "backfill" -> writable(RepairForms::backfill);
          default -> throw new Refusal(404, "Not found", "There is no such page.");
        };
    Model model =
        page.apply(new Visit(admin, query, admin.cluster()))
            .with("notice", query.choice("done", Action.class).map(action -> action.notice));
    return render(200, route.isEmpty() ? "cluster" : route, model, !FORMS.contains(route));
  }

  Response act(Fields query, Fields form) {
    checkWritable();
    Admin acting = admin.actingAs(viewer.name(), "dashboard");
    try {
      return Response.redirect(Actions.perform(acting, query, form));
    } catch (Refusal | IllegalArgumentException e) {
      int status = e instanceof Refusal refusal ? refusal.status : 400;
      if (status != 400 || !query.choice("do", Action.class).equals(Optional.of(Action.TRIGGER))) {
        throw e;
      }
      Model again =
          Actions.confirmation(new Visit(admin, query, admin.cluster()))
              .with("error", String.valueOf(e.getMessage()))
              .with("parameters", form.text("parameters"))
              .with("at", form.text("at"))
              .with("notice", "");
      return render(status, "confirm", again, false);
    }
  }

  Response problem(Refusal refusal, Fields typed) {
    return render(refusal.status, "problem", message(refusal.title, refusal.detail, typed), false);
  }

  Response databaseDown(MusterException cause, boolean acting, Fields typed) {
    Model model =
        message("The database is not answering", String.valueOf(cause.getMessage()), typed);
    return render(503, "down", model, !acting);
  }

  private Model message(String title, String detail, Fields typed) {
    List<String> names =
        typed.names().stream()
            .filter(
                name ->
                    !UNTYPED.contains(name)
                        && !viewer.hostFields().containsKey(name)
                        && !typed.text(name).isBlank())
            .toList();
    return new Model()
        .with("title", title)
        .with("detail", detail)
        .with("notice", "")
        .list("typed", names, name -> Model.pair(name, typed.text(name)));
  }

  private Model confirm(Visit visit) {
    checkWritable();
    return Actions.confirmation(visit);
  }

  private Model editSchedule(Visit visit) {
    checkWritable();
    return ScheduleForm.page(visit);
  }

  private Model steer(Visit visit) {
    checkWritable();
    return SteeringForm.page(visit);
  }

  private Function<Visit, Model> writable(Function<Visit, Model> page) {
    checkWritable();
    return page;
  }

  private void checkWritable() {
    if (!viewer.mayAct()) {
      throw new Refusal(403, "This dashboard is read-only", viewer.readOnly());
    }
  }

  private Response render(int status, String page, Model model, boolean live) {
    model
        .with("scheduler", admin.scheduler())
        .with("readOnly", !viewer.mayAct())
        .with("user", viewer.name().equals(Viewer.ANONYMOUS) ? "" : viewer.name())
        .with("token", viewer.token())
        .list(
            "hostFields",
            List.copyOf(viewer.hostFields().entrySet()),
            field -> Model.pair(field.getKey(), field.getValue()))
        .with("inHistory", page.equals("history"))
        .with("live", live)
        .with("inCluster", page.equals("cluster"))
        .with("inJobs", page.startsWith("job") || page.startsWith("schedule"))
        .with("inQueues", page.startsWith("queue"))
        .with("inCalendars", page.startsWith("calendar"))
        .with("inRuns", page.startsWith("run") || page.startsWith("task"));
    return Response.of(status, "text/html", model.render(page));
  }
}
