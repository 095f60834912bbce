package dev.muster.admin;

import java.time.Instant;
import java.util.Optional;

/** Why a run or a task is not being worked on. Not for users to implement. */
public interface WaitReason {
  /** What holds it. Later releases may add more. */
  enum Kind {
    /** A workflow's earlier step, or its task of the same name, has yet to end. */
    NEEDS,
    /** It, its run or its job is paused. */
    PAUSE,
    /** No live node has the job. */
    NO_NODE,
    /** It was asked for at a later time, or suspended itself. */
    TIME,
    /** It failed, and its retry is not due. */
    BACK_OFF,
    /** The job's daily window is closed. */
    WINDOW,
    /** An earlier task of its group or its key has not ended. */
    GROUP,
    /** The job has as many tasks running as it may, or is at a rate limit. */
    LIMIT,
    /** Other runs or tasks are ahead of it. */
    TURN
  }

  /** What holds it. If several things do, this is the first in the order of {@link Kind}. */
  Kind kind();

  /** The reason as a clause, such as "its job is paused". */
  String text();

  /** When this reason ends, if that is known. */
  Optional<Instant> until();
}
