package org.powertac.gridfork.reference;

/**
 * What a kWh costs us. The figures change once a week, when the capacity fee has been assessed, so
 * that fees and sales cover the same span and no single trade brings on a new tariff.
 */
final class Costs {
  private static final int WEEK = 168;

  // Capacity and meter fees under the server's default settings, weighted as about two days' sales.
  private static final double USUAL_FEES_PER_KWH = 0.08;
  private static final double USUAL_FEES_WEIGHT_KWH = 1e6;

  private final Prices prices;
  private final int firstSlot;
  private int week = -1;
  private double fees;
  private double soldKWh;
  private double energyPerKWh;
  private double feesPerKWh;

  Costs(Prices prices, int firstSlot) {
    this.prices = prices;
    this.firstSlot = firstSlot;
  }

  void paidFee(double amount) {
    fees += amount;
  }

  void sold(double kWh) {
    soldKWh += kWh;
  }

  void update(int now) {
    int thisWeek = (now - firstSlot) / WEEK;
    if (thisWeek > week) {
      week = thisWeek;
      energyPerKWh = prices.mean() / 1000;
      feesPerKWh =
          (fees + USUAL_FEES_PER_KWH * USUAL_FEES_WEIGHT_KWH) / (soldKWh + USUAL_FEES_WEIGHT_KWH);
      // One week's peaks are a poor guide, so earlier weeks keep some weight.
      fees *= 0.75;
      soldKWh *= 0.75;
    }
  }

  double energyPerKWh() {
    return energyPerKWh;
  }

  double totalPerKWh() {
    return energyPerKWh + feesPerKWh;
  }
}
