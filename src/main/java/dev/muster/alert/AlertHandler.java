package dev.muster.alert;

/** Tells someone. {@link AlertWebhook} is a ready one. */
@FunctionalInterface
public interface AlertHandler {
  /**
   * Called on one node, for one alert at a time and in order. If it throws or its node dies, it is
   * called again with the same alert.
   */
  void handle(Alert alert) throws Exception;
}
