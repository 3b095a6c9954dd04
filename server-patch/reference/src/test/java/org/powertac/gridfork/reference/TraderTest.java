package org.powertac.gridfork.reference;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.powertac.common.Broker;
import org.powertac.common.Competition;
import org.powertac.common.Order;

class TraderTest {
  private final Prices prices = new Prices();
  private final Trader trader =
      new Trader(new Broker("me"), Traits.draw(new Random(1)), prices, 0.01);

  /** An order looks up the least quantity as it is made. */
  @BeforeAll
  static void startCompetition() {
    Competition.newInstance("test");
  }

  private List<Order> orders(IntToDoubleFunction shortfallMWh) {
    return trader.orders(400, 424, shortfallMWh, new Dice(7));
  }

  private static double lastLimit(List<Order> orders) {
    return orders.get(orders.size() - 1).getLimitPrice();
  }

  @Test
  void slicesAddUpToTheNeedAndLeaveLittleToTheLastChance() {
    double[] bought = {0};
    double last = 0;
    for (int now = 400; now < 424; now++) {
      for (Order order :
          trader.orders(now, now + 24, slot -> slot == 424 ? 30 - bought[0] : 0, new Dice(now))) {
        bought[0] += order.getMWh();
        last = order.getMWh();
      }
    }
    assertEquals(30, bought[0], 0.01);
    assertTrue(last < 3);
  }

  @Test
  void onlyTheLastChanceIsAMarketOrder() {
    List<Order> bids = orders(slot -> 10);
    assertEquals(401, bids.get(0).getTimeslotIndex());
    assertEquals(10, bids.get(0).getMWh());
    assertNull(bids.get(0).getLimitPrice());
    assertTrue(
        bids.stream().skip(1).allMatch(bid -> bid.getMWh() > 0 && bid.getLimitPrice() < -40));
  }

  @Test
  void sellsASurplusMoreCheaplyAsDeliveryNears() {
    List<Order> asks = orders(slot -> -10);
    assertTrue(asks.stream().allMatch(ask -> ask.getMWh() < 0));
    assertTrue(0 < asks.get(1).getLimitPrice() && asks.get(1).getLimitPrice() < lastLimit(asks));
  }

  @Test
  void sendsNothingThatTheServerWouldDrop() {
    assertEquals(List.of(), orders(slot -> 0.009));
    assertEquals(List.of(), trader.orders(400, 412, slot -> slot > 412 ? 10 : 0, new Dice(7)));
  }

  @Test
  void limitsFollowClearingPrices() {
    double before = lastLimit(orders(slot -> 10));
    prices.traded(400, 300, 120);
    assertEquals(2 * before, lastLimit(orders(slot -> 10)), 1e-9);
  }

  @Test
  void aLimitDependsOnTheTurnButNotOnOtherOrders() {
    double limit = lastLimit(orders(slot -> 10));
    assertEquals(limit, lastLimit(orders(slot -> slot == 424 ? 10 : 0)));
    assertNotEquals(limit, lastLimit(trader.orders(400, 424, slot -> 10, new Dice(8))));
  }
}
