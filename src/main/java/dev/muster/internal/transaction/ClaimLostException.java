package dev.muster.internal.transaction;

import dev.muster.job.MusterException;
import org.jspecify.annotations.Nullable;

/**
 * The claim is over through no fault of the handler, and nothing more may be committed under it.
 */
final class ClaimLostException extends MusterException {
  private static final long serialVersionUID = 1L;

  ClaimLostException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
