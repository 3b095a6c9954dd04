package org.powertac.gridfork.reference;

import java.util.Arrays;

/** Expected wholesale prices per MWh, by hour of the day. */
final class Prices {
  private static final double PRICE_WITHOUT_HISTORY = 40;

  /** A trade of this size moves its hour's price halfway to its own. */
  private static final double HALFWAY_MWH = 300;

  private final double[] byHour = new double[24];

  Prices() {
    Arrays.fill(byHour, PRICE_WITHOUT_HISTORY);
  }

  void traded(int delivery, double mWh, double price) {
    int hour = delivery % 24;
    byHour[hour] += (price - byHour[hour]) * mWh / (mWh + HALFWAY_MWH);
  }

  double expected(int delivery) {
    return byHour[delivery % 24];
  }

  double mean() {
    return Arrays.stream(byHour).sum() / 24;
  }
}
