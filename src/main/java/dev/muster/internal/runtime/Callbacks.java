package dev.muster.internal.runtime;

import java.util.function.Supplier;

/** Knows which threads are running the application's code for a node, and so cannot wait for it. */
public final class Callbacks {
  private static final ThreadLocal<Context> CONTEXT = new ThreadLocal<>();

  /** A run that a handler waits for. */
  public record Awaited(String scheduler, long run, String job) {}

  /** Frees a handler's place for as long as it waits. */
  public interface Lender {
    /** Returns what takes the place back. */
    Runnable lend(Awaited awaited);
  }

  private record Context(NodeSettings node, Lender lender) {}

  private Callbacks() {}

  /** Whether this thread is in one of that node's handlers, task sources or listeners. */
  @SuppressWarnings("ReferenceEquality") // two managers may have equal settings
  public static boolean isInside(NodeSettings node) {
    Context context = CONTEXT.get();
    return context != null && context.node() == node;
  }

  public static void run(NodeSettings node, Runnable callback) {
    run(node, awaited -> () -> {}, callback);
  }

  public static void run(NodeSettings node, Lender lender, Runnable callback) {
    CONTEXT.set(new Context(node, lender));
    try {
      callback.run();
    } finally {
      CONTEXT.remove();
    }
  }

  /** Waits for a run. In a handler, the run may use the handler's place meanwhile. */
  public static <T> T awaiting(Awaited awaited, Supplier<T> wait) {
    Context context = CONTEXT.get();
    Runnable takeBack =
        context != null && context.node().scheduler().equals(awaited.scheduler())
            ? context.lender().lend(awaited)
            : () -> {};
    try {
      return wait.get();
    } finally {
      takeBack.run();
    }
  }
}
