package org.powertac.gridfork.reference;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class PositionsTest {
  private final Positions positions = new Positions();

  @Test
  void aTotalAmongItsOwnTradesCountsOnce() {
    positions.traded(400, 410, 2);
    positions.reported(400, 410, 5);
    positions.traded(400, 410, 3);
    assertEquals(5, positions.mWh(410));
  }

  @Test
  void tradesMakeUpForALostTotal() {
    positions.reported(400, 410, 5);
    positions.traded(401, 410, -1);
    assertEquals(4, positions.mWh(410));
  }

  @Test
  void noLaterDeliveryInheritsAPosition() {
    positions.reported(400, 410, 5);
    for (int delivery = 411; delivery < 2000; delivery++) {
      assertEquals(0, positions.mWh(delivery));
    }
  }
}
