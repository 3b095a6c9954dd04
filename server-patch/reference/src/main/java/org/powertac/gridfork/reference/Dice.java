package org.powertac.gridfork.reference;

import java.util.SplittableRandom;

/** A turn's draws. Each is a hash of what it decides, so making or omitting one shifts no other. */
record Dice(long turnSeed) {

  /** Uniform between -1 and 1. */
  double roll(String purpose, int delivery) {
    long key = ((long) purpose.hashCode() << 32) + delivery;
    return new SplittableRandom(turnSeed ^ key).nextDouble(-1, 1);
  }
}
