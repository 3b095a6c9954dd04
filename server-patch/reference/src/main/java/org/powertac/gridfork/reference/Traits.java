package org.powertac.gridfork.reference;

import java.util.Random;

/**
 * What sets one reference broker apart from another, for a whole game.
 *
 * @param openingMarkup how far above its costs it starts, as a share of them
 * @param leastMarkup how far above its costs it stays
 * @param undercut the share by which it beats the best rival's price
 * @param reviewCycle which of the tariff market's six-hour cycles it reprices in
 * @param eagerness how early it trades: 1 spreads a need evenly over the rounds that are left
 */
record Traits(
    double openingMarkup, double leastMarkup, double undercut, int reviewCycle, double eagerness) {

  static Traits draw(Random random) {
    return new Traits(
        0.60 + 0.15 * random.nextDouble(),
        0.20 + 0.06 * random.nextDouble(),
        0.02 + 0.02 * random.nextDouble(),
        random.nextInt(12),
        1.5 + 0.5 * random.nextDouble());
  }
}
