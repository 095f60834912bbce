package dev.muster.bench.events;

import java.sql.Connection;

/** A queue that eight producers fill while it is drained. */
interface Broker extends AutoCloseable {
  /** Enqueues one event in its connection's transaction. */
  interface Producer {
    void enqueue(long order) throws Exception;

    default void committed() {}
  }

  /** Sets a broker up in a new database, and starts its consumers. */
  interface Factory {
    Broker start(String url) throws Exception;
  }

  Producer producer(Connection connection) throws Exception;

  /** How many events have reached their handler. */
  long handled() throws Exception;

  @Override
  void close();
}
