package org.gridfork.server;

import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.function.DoubleSupplier;
import org.gridfork.patch.Keys;
import org.gridfork.patch.Reflect;
import org.powertac.common.CustomerInfo;
import org.powertac.common.Tariff;
import org.powertac.common.TariffEvaluator;
import org.powertac.common.TariffSubscription;
import org.powertac.common.Timeslot;
import org.powertac.common.interfaces.CustomerModelAccessor;

/** Says what the coming draws decide, by names and ordinals: one trade shifts every later id. */
public final class Decisions {
  private enum Purpose {
    TARIFF,
    SUBSCRIBERS,
    INERTIA,
    CHOICE,
    PROFILE,
    CAPACITY,
    SERIES,
    LIMIT,
    OFFERS,
    CURVE,
    LADDER;

    long of(long part) {
      return Keys.of(ordinal(), part);
    }
  }

  /** Games recorded under the first rules keyed customers' choices by tariff, with one draw. */
  private static final boolean BY_BROKER = Integer.getInteger("gridfork.randomness", 0) != 1;

  private static final Field CUSTOMER = Reflect.field(TariffEvaluator.class, "customerInfo");
  private static final Map<Object, Long> NAMES = new IdentityHashMap<>();
  private static final Map<Long, Integer> NAMESAKES = new HashMap<>();
  private static final Map<Long, int[]> CHUNKS = new HashMap<>();
  private static int originators;
  private static int[] chunk;

  private Decisions() {}

  /** By when it was sent, its broker and its power type, then by its place among such tariffs. */
  public static void nameTariff(Object made) {
    Tariff tariff = (Tariff) made;
    long name =
        Keys.of(
            Keys.of(Keys.master(), Draws.now()),
            tariff.getBroker().getUsername() + ";" + tariff.getPowerType());
    NAMES.put(tariff, Keys.of(name, NAMESAKES.merge(name, 1, Integer::sum)));
  }

  public static int hashTariff(Object tariff) {
    return Long.hashCode(NAMES.get(tariff));
  }

  public static void nameOriginator(Object originator) {
    NAMES.put(originator, (long) originators++);
  }

  public static void done(Object model) {
    Draws.leave();
  }

  public static void customer(Object evaluator) {
    CustomerInfo customer = (CustomerInfo) Reflect.get(evaluator, CUSTOMER);
    Draws.enter(Keys.of(Keys.of(0, customer.getName()), customer.getPowerType().toString()));
    CHUNKS.clear();
  }

  public static void tariff(Object evaluator, Object tariff) {
    Draws.enter(Purpose.TARIFF.of(NAMES.get(tariff)));
  }

  /**
   * A customer that moves as one draws the same numbers on whichever tariff it is. One that splits
   * counts its chunks by broker, so that moving between a broker's tariffs keeps their draws.
   */
  public static void subscribers(
      Object evaluator, Object subscription, double inertia, double fee) {
    boolean splits = ((CustomerInfo) Reflect.get(evaluator, CUSTOMER)).isMultiContracting();
    Tariff tariff = ((TariffSubscription) subscription).getTariff();
    if (BY_BROKER) {
      long broker = splits ? Race.broker(tariff) : 0;
      Draws.enter(Purpose.SUBSCRIBERS.of(broker));
      chunk = CHUNKS.computeIfAbsent(broker, _ -> new int[1]);
    } else {
      long name = splits ? NAMES.get(tariff) : 0;
      Draws.enter(Purpose.SUBSCRIBERS.of(Keys.of(name, splits && fee != 0 ? 1 : 0)));
      chunk = new int[1];
    }
  }

  public static double inertia(Object customer) {
    Draws.enter(Purpose.INERTIA.of(++chunk[0]));
    double sample = ((CustomerModelAccessor) customer).getInertiaSample();
    Draws.leave();
    return sample;
  }

  public static double choice(Object customer) {
    Draws.enter(Purpose.CHOICE.of(chunk[0]));
    DoubleSupplier draw = ((CustomerModelAccessor) customer)::getTariffChoiceSample;
    double sample = BY_BROKER && Draws.keyed() ? Race.sample(draw, NAMES::get) : draw.getAsDouble();
    Draws.leave();
    return sample;
  }

  public static void profile(Object originator, Object recommendation, Object subscription) {
    Draws.enter(Purpose.PROFILE.of(NAMES.get(((TariffSubscription) subscription).getTariff())));
  }

  /** A new tariff makes customers draw their capacity up to a day early. */
  public static void capacity(Object originator, int timeslot) {
    Draws.enterTimeless(Purpose.CAPACITY.of(Keys.of(NAMES.get(originator), timeslot)));
  }

  public static void series(Object generator, int timeslot) {
    Draws.enterTimeless(Purpose.SERIES.of(timeslot));
  }

  public static void group(Object model, Object type) {
    Draws.enter(Keys.of(0, (String) type));
  }

  public static void limit(Object broker, Object delivery) {
    Draws.enter(Purpose.LIMIT.of(((Timeslot) delivery).getSerialNumber()));
  }

  public static void offers(Object genco) {
    Draws.enter(Purpose.OFFERS.of(0));
  }

  public static void curve(Object genco, Object delivery) {
    Draws.leave();
    Draws.enter(Purpose.CURVE.of(((Timeslot) delivery).getSerialNumber()));
  }

  public static void ladder(Object genco, int delivery) {
    Draws.leave();
    Draws.enter(Purpose.LADDER.of(delivery));
  }
}
