package org.powertac.gridfork.reference;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.powertac.common.TariffTransaction.Type.CONSUME;
import static org.powertac.common.TariffTransaction.Type.SIGNUP;
import static org.powertac.common.TariffTransaction.Type.WITHDRAW;

import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.powertac.common.Broker;
import org.powertac.common.CustomerInfo;
import org.powertac.common.TariffTransaction;
import org.powertac.common.enumerations.PowerType;

class DemandTest {
  private static final double EXACT = 1e-9;

  private final Broker self = new Broker("me");
  private final CustomerInfo homes =
      new CustomerInfo("homes", 1000).withPowerType(PowerType.CONSUMPTION);
  private final CustomerInfo panels =
      new CustomerInfo("panels", 100).withPowerType(PowerType.SOLAR_PRODUCTION);
  private final Demand demand = new Demand();

  /** A home uses 1 kWh an hour, but 3 in hour 30 of the week. A panel makes 2 at noon. */
  @BeforeEach
  void bootstrap() {
    demand.bootstrap(
        homes,
        24,
        IntStream.range(24, 360).mapToDouble(slot -> slot % 168 == 30 ? -3000 : -1000).toArray());
    demand.bootstrap(
        panels,
        24,
        IntStream.range(24, 360).mapToDouble(slot -> slot % 24 == 12 ? 200 : 0).toArray());
  }

  /** Names no tariff, as for one that the broker has not heard of. */
  private void receive(
      int slot, TariffTransaction.Type type, CustomerInfo customer, int count, double kWh) {
    demand.record(new TariffTransaction(self, slot, type, null, customer, count, kWh, 0));
  }

  @Test
  void scalesTheBootRecordByMembersAndHourOfWeek() {
    assertEquals(0, demand.needMWh(365), EXACT);
    receive(361, SIGNUP, homes, 500, 0);
    demand.learn();
    assertEquals(0.5, demand.needMWh(365), EXACT);
    assertEquals(1.5, demand.needMWh(366), EXACT);
    assertEquals(0.5, demand.needMWh(366 + 24), EXACT);
  }

  @Test
  void productionIsASurplus() {
    receive(361, SIGNUP, panels, 50, 0);
    demand.learn();
    assertEquals(-0.1, demand.needMWh(372), EXACT);
  }

  @Test
  void aSurpriseFadesOverHoursAndIsRememberedNextWeek() {
    receive(400, CONSUME, homes, 1000, -2000);
    demand.learn();
    assertTrue(demand.needMWh(401) > 1.8);
    assertEquals(1, demand.needMWh(424), 0.03);
    assertEquals(1.3, demand.needMWh(400 + 168), EXACT);
  }

  @Test
  void addsUpTariffsAndThenThoseWhoMove() {
    receive(400, CONSUME, homes, 300, -300);
    receive(400, CONSUME, homes, 200, -200);
    receive(400, WITHDRAW, homes, 300, 0);
    receive(400, SIGNUP, homes, 100, 0);
    demand.learn();
    assertEquals(0.3, demand.needMWh(401), EXACT);
  }

  @Test
  void billsMakeUpForALostWithdrawal() {
    receive(400, CONSUME, homes, 500, -500);
    demand.learn();
    receive(401, CONSUME, panels, 10, 0);
    demand.learn();
    assertEquals(0, demand.needMWh(402), EXACT);
  }

  @Test
  void silenceChangesNothing() {
    receive(400, CONSUME, homes, 500, -500);
    demand.learn();
    demand.learn();
    assertEquals(0.5, demand.needMWh(403), EXACT);
  }

  @Test
  void delayedBillsAreNotCountedTogether() {
    receive(400, CONSUME, homes, 500, -500);
    receive(401, CONSUME, homes, 400, -400);
    receive(399, CONSUME, homes, 100, -900);
    demand.learn();
    assertEquals(0.4, demand.needMWh(403), EXACT);
  }

  @Test
  void regulationIsNoHabit() {
    receive(400, CONSUME, homes, 500, -500);
    demand.record(new TariffTransaction(self, 400, CONSUME, null, homes, 500, -400, 0, true));
    demand.learn();
    assertEquals(0.5, demand.needMWh(401), EXACT);
  }
}
