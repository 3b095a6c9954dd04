package org.powertac.rowdy;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.joda.time.Instant;
import org.powertac.common.Broker;
import org.powertac.common.Competition;
import org.powertac.common.HourlyCharge;
import org.powertac.common.Order;
import org.powertac.common.Rate;
import org.powertac.common.RegulationRate;
import org.powertac.common.TariffSpecification;
import org.powertac.common.enumerations.PowerType;
import org.powertac.common.msg.BalancingOrder;
import org.powertac.common.msg.EconomicControlEvent;
import org.powertac.common.msg.TariffRevoke;
import org.powertac.common.msg.VariableRateUpdate;
import org.powertac.samplebroker.core.BrokerPropertiesService;
import org.powertac.samplebroker.interfaces.Activatable;
import org.powertac.samplebroker.interfaces.BrokerContext;
import org.powertac.samplebroker.interfaces.Initializable;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Service;

/**
 * Sends orders and tariff messages from a thread that ignores the game's clock, so that they reach
 * a stock server in every phase. Half of its tariffs have the signup payment {@code bonus}.
 */
@Service
public class Rowdy implements Initializable, Activatable {
  private static final PowerType[] POWERS = {
    PowerType.CONSUMPTION,
    PowerType.INTERRUPTIBLE_CONSUMPTION,
    PowerType.THERMAL_STORAGE_CONSUMPTION,
    PowerType.ELECTRIC_VEHICLE,
    PowerType.BATTERY_STORAGE,
    PowerType.SOLAR_PRODUCTION
  };

  @Autowired private BrokerPropertiesService properties;

  private final List<TariffSpecification> tariffs = new ArrayList<>();
  private Random random;
  private BrokerContext context;
  private double bonus;
  private volatile int now;

  @Override
  public void initialize(BrokerContext context) {
    this.context = context;
    random = new Random(properties.getIntegerProperty("seed", 0));
    bonus = properties.getIntegerProperty("bonus", 0);
  }

  @Override
  public void activate(int timeslot) {
    boolean first = now == 0;
    now = timeslot;
    if (first) {
      for (PowerType power : POWERS) {
        context.sendMessage(tariff(power));
      }
      Thread thread = new Thread(this::chatter);
      thread.setDaemon(true);
      thread.start();
    }
  }

  private void chatter() {
    try {
      while (true) {
        context.sendMessage(message());
        Thread.sleep(random.nextInt(30));
      }
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }

  private Object message() {
    Broker self = context.getBroker();
    TariffSpecification tariff = tariffs.get(random.nextInt(tariffs.size()));
    Rate rate = tariff.getRates().get(0);
    int roll = random.nextInt(200);
    if (roll < 3) {
      return tariff(POWERS[random.nextInt(POWERS.length)]);
    } else if (roll < 5 && tariffs.size() > POWERS.length) {
      tariffs.remove(tariff);
      return new TariffRevoke(self, tariff);
    } else if (roll < 60 && !rate.isFixed()) {
      Instant at = Competition.currentCompetition().getSimulationBaseTime().plus((now + 2) * 3600_000L);
      return new VariableRateUpdate(self, rate, new HourlyCharge(at, -0.06 - 0.1 * random.nextDouble()));
    } else if (roll < 50 && rate.getMaxCurtailment() > 0) {
      return new EconomicControlEvent(tariff, 0.3 * random.nextDouble(), now + 1);
    } else if (roll < 60 && rate.getMaxCurtailment() > 0) {
      return new BalancingOrder(self, tariff, 0.5, -0.1 * random.nextDouble());
    }
    double mwh = 2 * random.nextGaussian();
    return new Order(self, now + random.nextInt(26), mwh, -Math.signum(mwh) * 60 * random.nextDouble());
  }

  private TariffSpecification tariff(PowerType power) {
    double price = power.isProduction() ? 0.02 : -0.1;
    Rate rate = new Rate().withValue(price * (1 + 0.2 * random.nextDouble()));
    TariffSpecification tariff = new TariffSpecification(context.getBroker(), power);
    if (power == PowerType.INTERRUPTIBLE_CONSUMPTION) {
      rate.withMaxCurtailment(0.4);
    } else if (power.isStorage()) {
      tariff.addRate(new RegulationRate().withUpRegulationPayment(0.12).withDownRegulationPayment(-0.05));
    } else if (power == PowerType.CONSUMPTION && random.nextBoolean()) {
      rate = new Rate().withFixed(false).withMinValue(-0.05).withMaxValue(-0.2).withExpectedMean(-0.1);
    }
    tariff.addRate(rate).withSignupPayment(random.nextBoolean() ? bonus * 0.01 : 0);
    if (random.nextBoolean()) {
      tariff.withMinDuration(12 * 3600_000L).withEarlyWithdrawPayment(-0.5);
    }
    tariffs.add(tariff);
    return tariff;
  }
}
