package dev.muster.internal.pool;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketOption;
import java.util.List;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;

/** Sockets with libpq's keepalive timings, for which the driver has no settings of its own. */
public final class KeepAliveSockets extends SocketFactory {
  private static final List<SocketOption<Integer>> OPTIONS =
      List.of(
          ExtendedSocketOptions.TCP_KEEPIDLE,
          ExtendedSocketOptions.TCP_KEEPINTERVAL,
          ExtendedSocketOptions.TCP_KEEPCOUNT);

  private final String[] values;

  /** The driver passes {@code socketFactoryArg}: "idle,interval,count", with 0 for a default. */
  public KeepAliveSockets(String timings) {
    values = timings.split(",", -1);
  }

  @Override
  public Socket createSocket() throws IOException {
    Socket socket = new Socket();
    try {
      for (int i = 0; i < OPTIONS.size(); i++) {
        int value = Integer.parseInt(values[i]);
        if (value > 0) {
          socket.setOption(OPTIONS.get(i), value);
        }
      }
      return socket;
    } catch (IOException | UnsupportedOperationException e) {
      socket.close();
      throw new IOException("this system refuses the keepalives_* settings", e);
    }
  }

  @Override
  public Socket createSocket(String host, int port) {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(InetAddress host, int port) {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(String host, int port, InetAddress local, int localPort) {
    throw unconnectedOnly();
  }

  @Override
  public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
    throw unconnectedOnly();
  }

  private static UnsupportedOperationException unconnectedOnly() {
    return new UnsupportedOperationException("the driver connects its sockets itself");
  }
}
