package org.powertac.gridfork.reference;

import java.util.LinkedHashMap;
import java.util.Map;
import org.powertac.common.CustomerInfo;
import org.powertac.common.TariffTransaction;

/**
 * Forecasts what our customers will use, whichever of our tariffs they are on and whoever made it.
 */
final class Demand {
  private final Map<String, Customer> customers = new LinkedHashMap<>();
  private int newestSlot = -1;

  void bootstrap(CustomerInfo info, int firstSlot, double[] kWh) {
    customer(info).bootstrap(firstSlot, kWh);
  }

  void record(TariffTransaction tx) {
    // Regulation is the balancing market's doing, and says nothing of habits.
    if (tx.getCustomerInfo() == null || tx.isRegulation()) {
      return;
    }
    Customer customer = customer(tx.getCustomerInfo());
    int slot = tx.getPostedTimeslotIndex();
    newestSlot = Math.max(newestSlot, slot);
    switch (tx.getTxType()) {
      case CONSUME, PRODUCE -> customer.used(slot, tx.getCustomerCount(), tx.getKWh());
      case SIGNUP -> customer.joined(slot, tx.getCustomerCount());
      case WITHDRAW -> customer.joined(slot, -tx.getCustomerCount());
      default -> {}
    }
  }

  /** Learns from the transactions so far. Where none has come, the customers are taken to stay. */
  void learn() {
    customers.values().forEach(customer -> customer.recount(newestSlot));
  }

  /** Positive where our customers use more than they produce. */
  double needMWh(int slot) {
    double kWh = 0;
    for (Customer customer : customers.values()) {
      kWh -= customer.forecastKWh(slot);
    }
    return kWh / 1000;
  }

  private Customer customer(CustomerInfo info) {
    return customers.computeIfAbsent(
        info.getName(),
        name -> new Customer(info.getPopulation(), info.getPowerType().isProduction()));
  }
}
