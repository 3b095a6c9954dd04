package org.gridfork.server;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import org.gridfork.wire.Bytes;
import org.gridfork.wire.Encoder;

/** The running hash of every message since the game began. */
final class Digest {
  private static final int LENGTH = 16;

  private final Encoder encoder = new Encoder(Digest.class.getClassLoader(), true);
  private final Bytes buffer = new Bytes();
  private final MessageDigest hash;

  Digest() {
    try {
      hash = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  void add(Object message, String broker) {
    buffer.clear();
    int start = buffer.open(1);
    encoder.write(message, broker, buffer);
    buffer.close(start);
    hash.update(buffer.array(), 0, buffer.size());
  }

  /** Ends a timeslot; the next one's hash starts from this one. */
  String seal() {
    byte[] value = hash.digest();
    hash.update(value);
    return HexFormat.of().formatHex(value, 0, LENGTH);
  }
}
