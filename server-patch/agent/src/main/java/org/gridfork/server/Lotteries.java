package org.gridfork.server;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Proto;
import org.powertac.common.CustomerInfo;
import org.powertac.common.Tariff;

/**
 * Customers' inertia depends on whether the last alternative in a hash set of tariffs has a signup
 * bonus. An imported game names the tariffs that come last, so that it goes as the stock game went.
 */
public final class Lotteries {
  /** The set that customers weigh. */
  @SuppressWarnings("serial")
  public static final class Alternatives extends HashSet<Tariff> {
    public Alternatives(Collection<Tariff> tariffs) {
      super(tariffs);
    }

    @Override
    public Iterator<Tariff> iterator() {
      List<Tariff> order = new ArrayList<>();
      super.iterator().forEachRemaining(order::add);
      order.sort(Comparator.comparingInt(tariff -> last.indexOf(tariff.getId())));
      return order.iterator();
    }
  }

  /** By group. Each holds until the next one for its group. */
  private static final Map<String, List<Long>> DRAWN = new HashMap<>();

  /** The tariffs that come last for the customer whose turn it is. */
  static List<Long> last = List.of();

  private Lotteries() {}

  static void draw(List<Proto.Lottery> lotteries) {
    lotteries.forEach(each -> DRAWN.put(each.getGroup(), each.getLastList()));
  }

  public static void begin(Object evaluator) {
    last = DRAWN.getOrDefault(group(evaluator), List.of());
  }

  /** Customers of one group weigh the same set. */
  static String group(Object evaluator) {
    return customer(evaluator).getPowerType() + " " + Reflect.get(evaluator, "tariffEvalDepth");
  }

  static CustomerInfo customer(Object evaluator) {
    return (CustomerInfo) Reflect.get(evaluator, "customerInfo");
  }
}
