package org.gridfork.server;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.gridfork.patch.Keys;

/**
 * One stream's keyed draws. Each is a hash of the stream's seed, the future, the timeslot, what it
 * decides, and its ordinal among the draws that share all of those.
 */
final class Draws {
  /** What is being decided, innermost last. The timeslot is part of the outermost key. */
  private static final long[] DECISIONS = new long[32];

  private static int depth;
  private static Long future;
  private static int timeslot = -1;

  /** Draws on each stream that was seeded before play, for {@link #burn}. */
  private static final List<Runnable> STREAMS = new ArrayList<>();

  private final long seed;
  private Map<Long, int[]> ordinals;
  private int ordinalsTimeslot = -1;

  /** Of the last draw. Most draws decide the same as the one before. */
  private long decision;

  private long key;
  private int[] ordinal;

  Draws(long seed, Runnable draw) {
    this.seed = seed;
    if (timeslot < 0) {
      STREAMS.add(draw);
    }
  }

  /** Starts a timeslot; a null future leaves the stock streams running. */
  static void begin(int next, Long key) {
    timeslot = next;
    future = key;
    depth = 0;
    DECISIONS[0] = Keys.of(key == null ? 0 : key, next);
  }

  static boolean keyed() {
    return future != null;
  }

  /** A key for something made now, which differs between futures. */
  static long now() {
    return DECISIONS[0];
  }

  static void enter(long decision) {
    DECISIONS[depth + 1] = Keys.of(DECISIONS[depth], decision);
    depth++;
  }

  /** For a value that is drawn once, whenever and for whomever it is first needed. */
  static void enterTimeless(long decision) {
    DECISIONS[++depth] = Keys.of(~(future == null ? 0 : future), decision);
  }

  static void leave() {
    depth--;
  }

  static void burn(int count) {
    enter(Keys.of(0, "burn"));
    for (int round = 0; round < count; round++) {
      STREAMS.forEach(Runnable::run);
    }
    leave();
  }

  int next(int bits) {
    if (ordinalsTimeslot != timeslot) {
      ordinals = new HashMap<>();
      ordinalsTimeslot = timeslot;
      ordinal = null;
    }
    if (ordinal == null || decision != DECISIONS[depth]) {
      decision = DECISIONS[depth];
      key = Keys.of(seed, decision);
      ordinal = ordinals.computeIfAbsent(decision, _ -> new int[1]);
    }
    return (int) (Keys.of(key, ordinal[0]++) >>> (64 - bits));
  }
}
