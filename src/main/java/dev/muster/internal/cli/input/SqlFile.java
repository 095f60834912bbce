package dev.muster.internal.cli.input;

import static java.nio.charset.StandardCharsets.UTF_8;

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

/** Reads SQL as editors save it, so that the same statement is the same sweep on every machine. */
public final class SqlFile {
  static final int MAX_BYTES = 256 * 1_024;

  private SqlFile() {}

  /** Reads the file, or standard input for {@code -}. */
  public static String read(String name) {
    try (InputStream in = name.equals("-") ? System.in : Files.newInputStream(Path.of(name))) {
      return decode(name, in.readNBytes(MAX_BYTES + 1));
    } catch (IOException e) {
      String why =
          e instanceof NoSuchFileException
              ? "there is no such file"
              : e instanceof AccessDeniedException ? "permission denied" : e.getMessage();
      throw new IllegalArgumentException("cannot read " + Texts.quote(name) + ": " + why, e);
    }
  }

  static String decode(String name, byte[] bytes) {
    if (bytes.length > MAX_BYTES) {
      throw new IllegalArgumentException(
          Texts.quote(name) + " is over 256 KiB; move long lists of values into a table");
    }
    String mark = HexFormat.of().formatHex(bytes, 0, Math.min(2, bytes.length));
    Charset charset = mark.equals("fffe") || mark.equals("feff") ? StandardCharsets.UTF_16 : UTF_8;
    String refusal = Texts.quote(name) + " is not UTF-8 text; save it as UTF-8";
    try {
      String text = charset.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
      if (text.indexOf('\0') >= 0) {
        throw new IllegalArgumentException(refusal);
      }
      return clean(text.replaceFirst("\u001a$", ""));
    } catch (CharacterCodingException e) {
      throw new IllegalArgumentException(refusal, e);
    }
  }

  /** Drops a byte order mark, outer spaces and a last semicolon, and makes each line end in LF. */
  public static String clean(String sql) {
    String text = sql.replaceFirst("^\uFEFF+", "").replaceAll("\r\n?", "\n").strip();
    return text.endsWith(";") ? text.substring(0, text.length() - 1).strip() : text;
  }
}
