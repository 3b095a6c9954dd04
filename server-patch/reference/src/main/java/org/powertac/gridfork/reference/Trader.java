package org.powertac.gridfork.reference;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToDoubleFunction;
import org.powertac.common.Broker;
import org.powertac.common.Order;

/**
 * Closes the gap between forecast and position in slices, since a clearing's one price rises with
 * its volume. Limits are wide: a bid pays little more than the ask that it meets, and an order that
 * nearly always fills responds smoothly to what others do.
 */
record Trader(Broker self, Traits traits, Prices prices, double leastMWh) {
  /**
   * The rounds in which a delivery is traded, as timeslots before it. The last chance comes first.
   */
  private static final int[] LEADS = {1, 2, 4, 8, 12, 16, 20, 24};

  private static final double JITTER = 0.03;

  List<Order> orders(int now, int lastOpen, IntToDoubleFunction shortfallMWh, Dice dice) {
    List<Order> orders = new ArrayList<>();
    for (int round = 0; round < LEADS.length && now + LEADS[round] <= lastOpen; round++) {
      int delivery = now + LEADS[round];
      double mWh =
          shortfallMWh.applyAsDouble(delivery) * Math.min(1, traits.eagerness() / (round + 1));
      if (Math.abs(mWh) >= leastMWh) {
        Double limit = round == 0 ? null : limit(delivery, round, mWh > 0, dice);
        orders.add(new Order(self, delivery, mWh, limit));
      }
    }
    return orders;
  }

  /** In Power TAC's signs: a buyer's limit is negative. */
  private Double limit(int delivery, int round, boolean buying, Dice dice) {
    double urgency = 1 - (double) round / LEADS.length;
    double price = prices.expected(delivery) * (1 + JITTER * dice.roll("limit", delivery));
    return buying ? -price * (1.4 + 0.8 * urgency) : price * (1 - 0.6 * urgency);
  }
}
