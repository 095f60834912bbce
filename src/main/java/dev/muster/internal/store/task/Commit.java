package dev.muster.internal.store.task;

import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a task commits through its fence, with the tasks that it has added since the last. */
public sealed interface Commit {
  ClaimKey key();

  List<NewTask> added();

  /** The task's success. */
  record Completion(ClaimKey key, List<NewTask> added, @Nullable String result) implements Commit {
    @Override
    public String toString() {
      return key.toString(); // never the result
    }
  }

  /** A checkpoint, which is refused unless it follows the previous one. */
  record Checkpoint(ClaimKey key, String value, Optional<String> previous, List<NewTask> added)
      implements Commit {
    @Override
    public String toString() {
      return key.toString(); // never the value
    }
  }
}
