package dev.muster.internal.runtime;

/** Knows which threads are running the application's code for a node, and so cannot wait for it. */
public final class Callbacks {
  private static final ThreadLocal<NodeSettings> NODE = new ThreadLocal<>();

  private Callbacks() {}

  /** Whether this thread is in one of that node's handlers, task sources or listeners. */
  @SuppressWarnings("ReferenceEquality") // two managers may have equal settings
  public static boolean isInside(NodeSettings node) {
    return NODE.get() == node;
  }

  public static void run(NodeSettings node, Runnable callback) {
    NODE.set(node);
    try {
      callback.run();
    } finally {
      NODE.remove();
    }
  }
}
