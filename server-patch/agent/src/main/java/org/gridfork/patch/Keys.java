package org.gridfork.patch;

/** Hashes names and numbers into seeds. Recorded games depend on these exact values. */
public final class Keys {
  private Keys() {}

  /** The game's seed, which a JVM with a {@link Gate} learns there. */
  public static long master() {
    return Long.getLong("gridfork.seed", 0L);
  }

  /** SplitMix64's output for the state {@code key}, {@code part + 1} steps on. */
  private static long split(long key, long part) {
    long z = key + (part + 1) * 0x9E3779B97F4A7C15L;
    z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
    z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
    return z ^ (z >>> 31);
  }

  public static long of(long key, long part) {
    return split(split(key, 0), part);
  }

  public static long of(long key, String part) {
    long hash = of(key, part.length());
    for (int index = 0; index < part.length(); index++) {
      hash = split(hash, part.charAt(index));
    }
    return hash;
  }
}
