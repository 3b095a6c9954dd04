package org.gridfork.server;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.DoubleSupplier;
import java.util.function.ToLongFunction;
import org.gridfork.patch.Keys;
import org.gridfork.patch.Reflect;
import org.powertac.common.Tariff;

/**
 * A customer's choice of tariff, as a race between brokers and then between the winner's tariffs.
 *
 * <p>Stock customers walk down a ranking with one draw, so a new tariff at its top shifts everyone
 * else's place. Here each runner has its own keyed, exponential time, at a rate that is its chance.
 * The chances stay the same, and a broker that adds a tariff can only gain customers by it.
 */
public final class Race {
  /** The set in which a customer ranks its alternatives. */
  @SuppressWarnings("serial")
  public static final class Ranking extends TreeSet<Object> {
    public Ranking() {
      ranking = this;
      runners = null;
    }
  }

  /** {@code sample} is the draw with which the stock walk stops at it. */
  private record Runner(long broker, long name, double chance, double sample) {}

  private static Ranking ranking;
  private static List<Runner> runners;

  private Race() {}

  static long broker(Tariff tariff) {
    return Keys.of(0, tariff.getBroker().getUsername());
  }

  static double sample(DoubleSupplier draw, ToLongFunction<Tariff> names) {
    if (runners == null) { // only now are the chances known
      runners = lineUp(names);
    }
    Map<Long, Double> chances = new LinkedHashMap<>();
    runners.forEach(each -> chances.merge(each.broker, each.chance, Double::sum));
    long broker = winner(draw, chances);
    chances.clear();
    for (Runner each : runners) {
      if (each.broker == broker) {
        chances.put(each.name, each.chance);
      }
    }
    long name = winner(draw, chances);
    for (Runner each : runners) {
      if (each.name == name) {
        return each.sample;
      }
    }
    return 1; // No tariff has a chance, and the stock walk then stops nowhere.
  }

  private static List<Runner> lineUp(ToLongFunction<Tariff> names) {
    List<Runner> found = new ArrayList<>();
    double passed = 0;
    for (Object utility : ranking) {
      Tariff tariff = (Tariff) Reflect.get(utility, "tariff");
      double chance = (double) Reflect.get(utility, "probability");
      found.add(new Runner(broker(tariff), names.applyAsLong(tariff), chance, passed + chance / 2));
      passed += chance;
    }
    return found;
  }

  private static long winner(DoubleSupplier draw, Map<Long, Double> chances) {
    long winner = 0;
    double soonest = Double.POSITIVE_INFINITY;
    for (Map.Entry<Long, Double> each : chances.entrySet()) {
      Draws.enter(each.getKey());
      double time = -StrictMath.log(1 - draw.getAsDouble()) / each.getValue();
      Draws.leave();
      if (time < soonest) {
        winner = each.getKey();
        soonest = time;
      }
    }
    return winner;
  }
}
