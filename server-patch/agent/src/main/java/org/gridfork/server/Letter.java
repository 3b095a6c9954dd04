package org.gridfork.server;

import org.gridfork.wire.Bytes;
import org.gridfork.wire.Encoder;

/** A message on its way, encoded at most once however many read it. */
final class Letter {
  static final Encoder ENCODER = new Encoder(Letter.class.getClassLoader(), false);
  private static final Bytes BUFFER = new Bytes();

  final Object message;

  /** Its recipient or sender; empty for a broadcast. */
  final String broker;

  private byte[] bytes;

  Letter(Object message, String broker) {
    this.message = message;
    this.broker = broker;
  }

  boolean reaches(String name) {
    return broker.isEmpty() || broker.equals(name);
  }

  byte[] bytes() {
    if (bytes == null) {
      BUFFER.clear();
      ENCODER.write(message, broker, BUFFER);
      bytes = BUFFER.copy();
    }
    return bytes;
  }
}
