package org.gridfork.server;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.gridfork.patch.Reflect;
import org.powertac.accounting.AccountingService;
import org.powertac.common.Broker;
import org.powertac.common.Orderbook;
import org.powertac.common.Tariff;
import org.powertac.common.Timeslot;
import org.powertac.common.repo.BrokerRepo;
import org.powertac.common.repo.OrderbookRepo;
import org.powertac.common.repo.TariffRepo;
import org.powertac.common.repo.TariffSubscriptionRepo;
import org.powertac.common.spring.SpringApplicationContext;
import org.powertac.du.DefaultBrokerService;

/** Frees the past that the stock server keeps and never reads, so that a long game stays small. */
public final class Pruning {
  /** Beyond the 26 timeslots that the customers' time series look back. */
  private static final int KEPT = 48;

  private static final String[] BY_TIMESLOT = {
    "baseCapacities",
    "forecastCapacities",
    "actualCapacities",
    "curtailedCapacities",
    "shiftedCurtailments",
    "genSeries"
  };

  private static final List<Object> MODELS = new ArrayList<>();
  private static final List<Tariff> DESERTED = new ArrayList<>();

  /** More than a game of the usual length fills. */
  private static long collectAboveBytes = 192 << 20;

  private Pruning() {}

  public static void watch(Object model) {
    MODELS.add(model);
  }

  /** Call once the timeslot's mail is delivered, and its digest sealed. */
  static void after(int timeslot, List<Letter> sent) {
    for (Letter letter : sent) {
      // Only its price is read again.
      if (letter.message instanceof Orderbook book) {
        book.getAsks().clear();
        book.getBids().clear();
      }
    }
    if (timeslot % 24 == 0) {
      pruneMarket(timeslot - KEPT);
      MODELS.forEach(model -> pruneModel(model, timeslot - KEPT));
      // On the stock streams, even a subscription without customers takes draws.
      if (Draws.keyed()) {
        pruneSubscriptions();
      }
      collect();
    }
  }

  /** The serial collector would rather grow the heap to its limit than clear the old generation. */
  private static void collect() {
    if (heapBytes() > collectAboveBytes) {
      System.gc();
      collectAboveBytes = Math.max(collectAboveBytes, 2 * heapBytes());
    }
  }

  private static long heapBytes() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  private static void pruneMarket(int oldest) {
    Reflect.set(bean(OrderbookRepo.class), "lookback", KEPT);
    prune(Reflect.get(bean(AccountingService.class), "pendingMarketTransactions"), oldest);
    prune(Reflect.get(bean(DefaultBrokerService.class), "lastOrder"), oldest);
    for (Broker broker : bean(BrokerRepo.class).list()) {
      prune(Reflect.get(broker, "mktPositions"), oldest);
    }
  }

  private static void pruneModel(Object model, int oldest) {
    for (String name : BY_TIMESLOT) {
      if (Reflect.has(model.getClass(), name)) {
        prune(Reflect.get(model, name), oldest);
      }
    }
    if (Reflect.has(model.getClass(), "forecastCapacitiesPerSub")) {
      Map<?, ?> forecasts = (Map<?, ?>) Reflect.get(model, "forecastCapacitiesPerSub");
      forecasts.values().forEach(each -> prune(each, oldest));
      forecasts.values().removeIf(each -> ((Map<?, ?>) each).isEmpty());
    }
  }

  /** Customers go on planning their use under a revoked tariff that they have all left. */
  private static void pruneSubscriptions() {
    TariffSubscriptionRepo subscriptions = bean(TariffSubscriptionRepo.class);
    DESERTED.forEach(subscriptions::removeSubscriptionsForTariff);
    DESERTED.clear();
    for (Tariff tariff : bean(TariffRepo.class).findTariffsByState(Tariff.State.KILLED)) {
      if (subscriptions.findSubscriptionsForTariff(tariff).stream()
          .allMatch(each -> each.getCustomersCommitted() == 0)) {
        DESERTED.add(tariff);
      }
    }
  }

  private static void prune(Object byTimeslot, int oldest) {
    ((Map<?, ?>) byTimeslot)
        .keySet()
        .removeIf(key ->
            (key instanceof Timeslot slot ? slot.getSerialNumber() : (Integer) key) < oldest);
  }

  private static <T> T bean(Class<T> type) {
    return SpringApplicationContext.getBeanByType(type);
  }
}
