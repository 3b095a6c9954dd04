package org.powertac.gridfork.reference;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Random;
import org.joda.time.Instant;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.powertac.common.Broker;
import org.powertac.common.Rate;
import org.powertac.common.TariffMessage;
import org.powertac.common.TariffSpecification;
import org.powertac.common.enumerations.PowerType;
import org.powertac.common.msg.TariffRevoke;
import org.powertac.common.msg.TariffStatus;

/** Costs start at 0.12 a kWh, so these traits open at 0.21 and stop at 0.15. */
class RetailerTest {
  private static final Traits TRAITS = new Traits(0.75, 0.25, 0.05, 1, 2);
  private static final double EXACT = 1e-12;

  /** Reviews consumption alone; later reviews come daily. */
  private static final int REVIEW = 394;

  private final Broker self = new Broker("me");
  private final Broker rival = new Broker("rival");
  private final Prices prices = new Prices();
  private final Costs costs = new Costs(prices, 360);
  private final Retailer retailer = new Retailer(self, TRAITS, costs);
  private TariffSpecification consumption;
  private TariffSpecification production;

  @BeforeEach
  void open() {
    List<TariffMessage> first = act(360);
    consumption = (TariffSpecification) first.get(0);
    production = (TariffSpecification) first.get(1);
    retailer.published(consumption);
    retailer.published(production);
  }

  private List<TariffMessage> act(int now) {
    return retailer.act(now, new Instant(now * 3_600_000L));
  }

  private <T> T only(Class<T> type, int now) {
    List<TariffMessage> messages = act(now);
    assertEquals(1, messages.size());
    return type.cast(messages.get(0));
  }

  private TariffSpecification offer(Broker broker, PowerType type, double rate) {
    TariffSpecification tariff =
        new TariffSpecification(broker, type).addRate(new Rate().withValue(rate));
    retailer.published(tariff);
    return tariff;
  }

  private void answer(TariffSpecification tariff, TariffStatus.Status status) {
    retailer.answered(new TariffStatus(self, tariff.getId(), tariff.getId(), status));
  }

  private static double rate(TariffSpecification tariff) {
    return tariff.getRates().get(0).getMinValue();
  }

  @Test
  void opensWithValidTariffsAndKeepsThemWhileUnchallenged() {
    assertTrue(consumption.isValid() && production.isValid());
    assertEquals(-0.21, rate(consumption), EXACT);
    assertEquals(0.016, rate(production), EXACT);
    for (int now = 361; now < 528; now++) {
      prices.traded(now, 20, 60);
      assertEquals(List.of(), act(now));
    }
  }

  @Test
  void undercutsAtItsReviewAndRevokesOnceConfirmed() {
    offer(rival, PowerType.CONSUMPTION, -0.2);
    assertEquals(List.of(), act(REVIEW - 1));
    TariffSpecification next = only(TariffSpecification.class, REVIEW);
    assertEquals(-0.19, rate(next), EXACT);
    assertEquals(List.of(consumption.getId()), next.getSupersedes());
    assertEquals(List.of(), act(REVIEW + 1));
    answer(next, TariffStatus.Status.success);
    assertEquals(consumption.getId(), only(TariffRevoke.class, REVIEW + 2).getTariffId());
    retailer.revoked(consumption.getId());
    assertEquals(List.of(), act(REVIEW + 24));
  }

  @Test
  void outbidsForProduction() {
    offer(rival, PowerType.PRODUCTION, 0.02);
    assertEquals(0.021, rate(only(TariffSpecification.class, 370)), EXACT);
  }

  @Test
  void stopsAtAFloorThatFollowsItsFeesWeekly() {
    offer(rival, PowerType.CONSUMPTION, -0.01);
    TariffSpecification next = only(TariffSpecification.class, REVIEW);
    assertEquals(-0.15, rate(next), EXACT);
    costs.sold(1e6);
    costs.paidFee(160_000);
    assertEquals(-0.15, rate(only(TariffSpecification.class, REVIEW + 24)), EXACT);
    assertEquals(-0.2, rate(only(TariffSpecification.class, 538)), EXACT);
  }

  @Test
  void countsARivalsPeriodicPayment() {
    offer(rival, PowerType.CONSUMPTION, -0.1).withPeriodicPayment(-2);
    assertEquals(-0.19, rate(only(TariffSpecification.class, REVIEW)), EXACT);
  }

  @Test
  void ignoresRevokedAndExpiredTariffsAndThoseInItsOwnName() {
    retailer.revoked(offer(rival, PowerType.CONSUMPTION, -0.16).getId());
    offer(rival, PowerType.CONSUMPTION, -0.16).withExpiration(new Instant(1));
    answer(offer(self, PowerType.CONSUMPTION, -0.16), TariffStatus.Status.success);
    assertEquals(List.of(), act(REVIEW));
  }

  @Test
  void repeatsALostTariffAndThenClearsUpEveryEarlierOne() {
    offer(rival, PowerType.CONSUMPTION, -0.2);
    TariffSpecification lost = only(TariffSpecification.class, REVIEW);
    retailer.published(only(TariffSpecification.class, REVIEW + 24));
    assertEquals(
        List.of(consumption.getId(), lost.getId()),
        act(REVIEW + 25).stream().map(revoke -> ((TariffRevoke) revoke).getTariffId()).toList());
    answer(lost, TariffStatus.Status.noSuchTariff);
    assertEquals(consumption.getId(), only(TariffRevoke.class, REVIEW + 48).getTariffId());
  }

  @Test
  void replacesATariffThatSomeoneElseRevoked() {
    retailer.revoked(consumption.getId());
    assertEquals(rate(consumption), rate(only(TariffSpecification.class, REVIEW)));
  }

  @Test
  void traitsFollowTheSeed() {
    assertEquals(Traits.draw(new Random(1)), Traits.draw(new Random(1)));
    assertNotEquals(Traits.draw(new Random(1)), Traits.draw(new Random(2)));
  }
}
