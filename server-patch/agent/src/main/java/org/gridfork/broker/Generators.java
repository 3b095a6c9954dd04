package org.gridfork.broker;

import java.io.IOException;
import java.lang.reflect.Field;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.WeakHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.gridfork.patch.Gate;
import org.gridfork.patch.Keys;
import org.gridfork.patch.Reflect;

/**
 * Seeds the generators that a broker makes without a seed, and reseeds all of them each timeslot.
 *
 * <p>A generator is keyed by the turn and the method that made it, and its ordinal there, so that
 * one more made elsewhere shifts no other.
 */
public final class Generators {
  public static final class Made implements Consumer<Object> {
    @Override
    public void accept(Object generator) {
      made(generator);
    }
  }

  public static final class MadeUnseeded implements Consumer<Object> {
    @Override
    public void accept(Object generator) {
      madeUnseeded(generator);
    }
  }

  private static final Map<Object, Long> KEYS = new WeakHashMap<>();
  private static final Map<String, Integer> ORDINALS = new HashMap<>();
  private static final Field THREAD_SEED = Reflect.field(Thread.class, "threadLocalRandomSeed");
  private static final Field SPLITTABLE_SEED = Reflect.field(SplittableRandom.class, "defaultGen");

  /** What keys or seeds a generator that is made before the gate. Null once there is a seed. */
  private static List<Runnable> early = Gate.ahead() ? new ArrayList<>() : null;

  private static long turn = firstTurn();

  private Generators() {}

  static void start() {
    // The JDK makes these two on first use, which must not depend on the game.
    Math.random();
    Collections.shuffle(new ArrayList<>());
    seedShared();
  }

  /** Only the reference broker has a gate, and it draws nothing before. */
  public static void learnGame(Object broker) throws IOException, InterruptedException {
    Gate.pass();
    synchronized (Generators.class) {
      turn = firstTurn();
      early.forEach(Runnable::run);
      early = null;
      seedShared();
    }
  }

  /** By place as well, or two copies of one broker would draw alike. */
  private static long firstTurn() {
    return Keys.of(Keys.master(), System.getProperty("gridfork.place", ""));
  }

  private static void nowAndAtGate(Runnable step) {
    step.run();
    if (early != null) {
      early.add(step);
    }
  }

  public static synchronized void made(Object generator) {
    boolean seedable =
        !(generator instanceof SecureRandom || generator instanceof ThreadLocalRandom);
    if (seedable && !KEYS.containsKey(generator)) {
      String site = site(generator.getClass());
      int ordinal = ORDINALS.merge(site, 1, Integer::sum);
      nowAndAtGate(() -> KEYS.put(generator, Keys.of(Keys.of(turn, site), ordinal)));
    }
  }

  public static synchronized void madeUnseeded(Object generator) {
    made(generator);
    // A subclass of Random that is still under construction takes setSeed from the JDK too.
    if (KEYS.containsKey(generator)) {
      nowAndAtGate(() -> seed(generator, KEYS.get(generator)));
    }
  }

  static synchronized void reseed(long seed) {
    turn = seed;
    ORDINALS.clear();
    new HashMap<>(KEYS).forEach((generator, key) -> seed(generator, Keys.of(seed, key)));
    seedShared();
  }

  private static void seed(Object generator, long seed) {
    if (generator instanceof Random) {
      ((Random) generator).setSeed(seed);
      return;
    }
    try {
      Reflect.call(generator, generator.getClass().getMethod("setSeed", long.class), seed);
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException(e);
    }
  }

  private static void seedShared() {
    ((AtomicLong) Reflect.get(null, SPLITTABLE_SEED)).set(Keys.of(turn, "splittable"));
    ThreadLocalRandom.current();
    try {
      THREAD_SEED.setLong(Thread.currentThread(), Keys.of(turn, "thread"));
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  private static String site(Class<?> type) {
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      String name = frame.getClassName();
      if (!name.startsWith(Generators.class.getName())
          && !name.equals(type.getName())
          && !name.equals(Random.class.getName())
          && !name.startsWith("org.apache.commons.math3.")) {
        return name + "." + frame.getMethodName();
      }
    }
    return "";
  }
}
