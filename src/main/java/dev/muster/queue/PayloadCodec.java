package dev.muster.queue;

/**
 * Turns a queue's payloads into text and back. It is called from many threads. What it throws is
 * reported by its class alone, since a message may hold the payload.
 */
public interface PayloadCodec<T> {
  /** Text of up to 1 MiB. */
  String encode(T payload) throws Exception;

  /** The payload that the text stands for. If this throws, the task fails and is not retried. */
  T decode(String text) throws Exception;
}
