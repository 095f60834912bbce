package dev.muster.internal.cli.input;

import dev.muster.internal.text.Texts;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HexFormat;

/** Reads a file as editors save it: UTF-8, or UTF-16 with a byte order mark. */
public final class TextFile {
  private TextFile() {}

  /**
   * Reads the file, or standard input for {@code -}. The last argument completes the refusal of one
   * that is too large.
   */
  public static String read(String name, int maxBytes, String tooLarge) {
    byte[] bytes = bytes(name, maxBytes + 1);
    if (bytes.length > maxBytes) {
      throw new IllegalArgumentException(Texts.quote(name) + " " + tooLarge);
    }
    return decode(name, bytes);
  }

  static byte[] bytes(String name, int limit) {
    try (InputStream in = name.equals("-") ? System.in : Files.newInputStream(Path.of(name))) {
      return in.readNBytes(limit);
    } catch (IOException e) {
      String why =
          e instanceof NoSuchFileException
              ? "there is no such file"
              : e instanceof AccessDeniedException ? "permission denied" : e.getMessage();
      throw new IllegalArgumentException("cannot read " + Texts.quote(name) + ": " + why, e);
    }
  }

  static String decode(String name, byte[] bytes) {
    String mark = HexFormat.of().formatHex(bytes, 0, Math.min(2, bytes.length));
    Charset charset =
        mark.equals("fffe") || mark.equals("feff")
            ? StandardCharsets.UTF_16
            : StandardCharsets.UTF_8;
    String refusal = Texts.quote(name) + " is not UTF-8 text; save it as UTF-8";
    try {
      String text = charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
      if (text.indexOf('\0') >= 0) {
        throw new IllegalArgumentException(refusal);
      }
      return text.replaceFirst("\u001a$", "");
    } catch (CharacterCodingException e) {
      throw new IllegalArgumentException(refusal, e);
    }
  }
}
