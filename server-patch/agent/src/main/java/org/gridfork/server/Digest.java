package org.gridfork.server;

import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.gridfork.wire.Bytes;
import org.gridfork.wire.Encoder;
import org.powertac.common.BrokerTransaction;
import org.powertac.common.Order;
import org.powertac.common.Orderbook;

/** The running hash of every message since the game began, which a second thread works out. */
final class Digest {
  private static final int LENGTH = 16;

  /** Enough work to be worth waking the thread. */
  private static final int BATCH = 128;

  private final Executor thread =
      Executors.newSingleThreadExecutor(Thread.ofPlatform().name("digest").daemon().factory());
  private final Writer now = new Writer();
  private final Writer later = new Writer();
  private final MessageDigest hash;
  private List<Runnable> batch = new ArrayList<>();
  private CompletableFuture<Void> done = CompletableFuture.completedFuture(null);

  private static final class Writer {
    private final Encoder encoder = new Encoder(Digest.class.getClassLoader(), true);
    private final Bytes buffer = new Bytes();

    Bytes write(Object message, String broker) {
      buffer.clear();
      int start = buffer.open(1);
      encoder.write(message, broker, buffer);
      buffer.close(start);
      return buffer;
    }
  }

  Digest() {
    try {
      hash = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException(e);
    }
  }

  void add(Object message, String broker) {
    // These are most of the messages, and stay as they are until the seal. Others may change.
    if (message instanceof Order
        || message instanceof BrokerTransaction
        || message instanceof Orderbook) {
      batch.add(() -> {
        Bytes bytes = later.write(message, broker);
        hash.update(bytes.array(), 0, bytes.size());
      });
    } else {
      byte[] bytes = now.write(message, broker).copy();
      batch.add(() -> hash.update(bytes));
    }
    if (batch.size() == BATCH) {
      handOver();
    }
  }

  /** Has the thread start on all that was added. */
  void handOver() {
    List<Runnable> taken = take();
    done = done.thenRunAsync(() -> taken.forEach(Runnable::run), thread);
  }

  /** Ends a timeslot; the next one's hash starts from this one. */
  String seal() {
    done.join();
    take().forEach(Runnable::run);
    byte[] value = hash.digest();
    hash.update(value);
    return HexFormat.of().formatHex(value, 0, LENGTH);
  }

  private List<Runnable> take() {
    List<Runnable> taken = batch;
    batch = new ArrayList<>(BATCH);
    return taken;
  }
}
