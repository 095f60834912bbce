package dev.muster.demo;

import dev.muster.PostgresDistributeFeature;
import dev.muster.TaskSchedulerManager;
import dev.muster.job.Job;

/** One of the demo's processes: all that an application needs to be a node. */
final class DemoNode {
  static final String STATE_URL = "DEMO_STATE_URL";
  static final String JOB = "DEMO_JOB";
  static final String JOINED = "joined the cluster";
  static final int THREADS = 4;

  private DemoNode() {}

  public static void main(String[] arguments) {
    var distribute = PostgresDistributeFeature.connect(System.getenv(STATE_URL));
    Job job =
        System.getenv(JOB).equals(Backfill.JOB)
            ? Backfill.sweep(distribute)
            : Checksums.sweep(distribute);
    var node =
        TaskSchedulerManager.builder(Demo.SCHEDULER, distribute)
            .nodeName(arguments[0])
            .threads(THREADS)
            .addJob(job);
    Showcase.jobs().forEach(node::addJob);
    node.build().start();
    System.out.println(JOINED);
  }
}
