package org.powertac.gridfork.reference;

import java.util.Random;
import org.powertac.common.CapacityTransaction;
import org.powertac.common.ClearedTrade;
import org.powertac.common.Competition;
import org.powertac.common.CustomerInfo;
import org.powertac.common.DistributionTransaction;
import org.powertac.common.MarketPosition;
import org.powertac.common.MarketTransaction;
import org.powertac.common.TariffSpecification;
import org.powertac.common.TariffTransaction;
import org.powertac.common.msg.CustomerBootstrapData;
import org.powertac.common.msg.MarketBootstrapData;
import org.powertac.common.msg.TariffRevoke;
import org.powertac.common.msg.TariffStatus;
import org.powertac.common.msg.TimeslotUpdate;
import org.powertac.samplebroker.interfaces.Activatable;
import org.powertac.samplebroker.interfaces.BrokerContext;
import org.powertac.samplebroker.interfaces.Initializable;
import org.springframework.stereotype.Service;

/**
 * Gridfork's own broker. broker-core finds it by its package, and its handlers by their name. It
 * delivers messages and turns on different threads, hence the lock.
 */
@Service
public class ReferenceBroker implements Initializable, Activatable {
  /** In a Gridfork game the agent seeds this, and reseeds it before every timeslot. */
  private final Random random = new Random();

  private final Demand demand = new Demand();
  private final Prices prices = new Prices();
  private final Positions positions = new Positions();
  private BrokerContext context;
  private Traits traits;
  private Competition competition;
  private Costs costs;
  private Trader trader;
  private Retailer retailer;
  private TimeslotUpdate clock;

  @Override
  public synchronized void initialize(BrokerContext context) {
    this.context = context;
    traits = Traits.draw(random);
  }

  @Override
  public synchronized void activate(int now) {
    Dice dice = new Dice(random.nextLong());
    demand.learn();
    retailer.act(now, clock.getPostedTime()).forEach(context::sendMessage);
    trader
        .orders(
            now, clock.getLastEnabled(), slot -> demand.needMWh(slot) - positions.mWh(slot), dice)
        .forEach(context::sendMessage);
  }

  public synchronized void handleMessage(Competition competition) {
    this.competition = competition;
    costs = new Costs(prices, firstBootSlot() + competition.getBootstrapTimeslotCount());
    trader = new Trader(context.getBroker(), traits, prices, competition.getMinimumOrderQuantity());
    retailer = new Retailer(context.getBroker(), traits, costs);
  }

  public synchronized void handleMessage(CustomerBootstrapData data) {
    for (CustomerInfo customer : competition.getCustomers()) {
      if (customer.getName().equals(data.getCustomerName())) {
        demand.bootstrap(customer, firstBootSlot(), data.getNetUsage());
      }
    }
  }

  public synchronized void handleMessage(MarketBootstrapData data) {
    // These are the default broker's trades, in its own signs.
    for (int i = 0; i < data.getMwh().length; i++) {
      prices.traded(
          firstBootSlot() + i, Math.abs(data.getMwh()[i]), Math.abs(data.getMarketPrice()[i]));
    }
  }

  public synchronized void handleMessage(TimeslotUpdate update) {
    clock = update;
  }

  public synchronized void handleMessage(ClearedTrade trade) {
    prices.traded(trade.getTimeslotIndex(), trade.getExecutionMWh(), trade.getExecutionPrice());
  }

  public synchronized void handleMessage(MarketTransaction tx) {
    positions.traded(tx.getPostedTimeslotIndex(), tx.getTimeslotIndex(), tx.getMWh());
  }

  public synchronized void handleMessage(MarketPosition position) {
    positions.reported(
        clock.getFirstEnabled() - 1, position.getTimeslotIndex(), position.getOverallBalance());
  }

  public synchronized void handleMessage(TariffTransaction tx) {
    demand.record(tx);
    if (tx.getTxType() == TariffTransaction.Type.CONSUME) {
      costs.sold(-tx.getKWh());
    }
  }

  public synchronized void handleMessage(DistributionTransaction tx) {
    costs.paidFee(-tx.getCharge());
  }

  public synchronized void handleMessage(CapacityTransaction tx) {
    costs.paidFee(-tx.getCharge());
  }

  public synchronized void handleMessage(TariffSpecification tariff) {
    retailer.published(tariff);
  }

  public synchronized void handleMessage(TariffRevoke revoke) {
    retailer.revoked(revoke.getTariffId());
  }

  public synchronized void handleMessage(TariffStatus status) {
    retailer.answered(status);
  }

  private int firstBootSlot() {
    return competition.getBootstrapDiscardedTimeslots();
  }
}
