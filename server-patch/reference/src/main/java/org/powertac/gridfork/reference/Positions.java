package org.powertac.gridfork.reference;

/**
 * The MWh bought for each delivery, whoever ordered them. The server reports both trades and
 * totals, so either is enough.
 */
final class Positions {
  private static final int RING = 512;

  private final int[] deliveries = new int[RING];
  private final int[] reportedAt = new int[RING];
  private final double[] mWh = new double[RING];

  void reported(int now, int delivery, double totalMWh) {
    int i = index(delivery);
    mWh[i] = totalMWh;
    reportedAt[i] = now;
  }

  void traded(int tradedAt, int delivery, double tradedMWh) {
    int i = index(delivery);
    // A total already holds every trade of its timeslot, also those that are reported after it.
    if (tradedAt > reportedAt[i]) {
      mWh[i] += tradedMWh;
    }
  }

  double mWh(int delivery) {
    return mWh[index(delivery)];
  }

  private int index(int delivery) {
    int i = delivery % RING;
    if (deliveries[i] != delivery) {
      deliveries[i] = delivery;
      reportedAt[i] = 0;
      mWh[i] = 0;
    }
    return i;
  }
}
