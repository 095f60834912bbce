package dev.muster.internal.transaction;

import dev.muster.job.MusterException;
import org.jspecify.annotations.Nullable;

/** The claim is over through no fault of the handler, and may commit nothing more. */
final class ClaimLostException extends MusterException {
  private static final long serialVersionUID = 1L;

  ClaimLostException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
