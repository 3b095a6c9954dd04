package org.gridfork.server;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Encoder;
import org.gridfork.wire.Proto;
import org.powertac.common.Tariff;
import org.powertac.common.TariffEvaluator;
import org.powertac.common.TariffSubscription;
import org.powertac.common.interfaces.CustomerModelAccessor;
import org.powertac.common.repo.RandomSeedRepo;
import org.powertac.common.spring.SpringApplicationContext;

/**
 * Finds out how a stock game's {@link Lotteries} fell. Before a customer chooses, the stock
 * evaluator is tried under each outcome that is still possible, and held against the logged
 * switches. Only a rehearsal runs this; the imported game gets its findings.
 */
public final class Study {
  private static final Method WEIGH =
      Reflect.method(TariffEvaluator.class, "evaluateAlternativeTariffs", 7);
  private static final Method ALLOCATE = Reflect.method(TariffEvaluator.class, "addAllocation", 3);

  private static final Map<String, Suspects> GROUPS = new TreeMap<>();
  private static final Map<Object, List<AtomicLong>> GENERATORS = new IdentityHashMap<>();
  private static final Map<String, List<List<Long>>> LOGGED = new HashMap<>();
  private static final Map<String, List<Long>> PINNED = new HashMap<>();

  /** The arguments for each subscription of the customer whose turn it is. */
  private static final List<Object[]> CALLS = new ArrayList<>();

  /** Customers gained by tariff, while the evaluator is only tried. */
  private static Map<Long, Long> tried;

  private static int timeslot;

  private Study() {}

  static void begin(int next, Proto.Step step) {
    timeslot = next;
    LOGGED.clear();
    for (Proto.Study.Switch each : step.getStudy().getSwitchesList()) {
      LOGGED
          .computeIfAbsent(each.getCustomer(), _ -> new ArrayList<>())
          .add(List.of(each.getTariff(), (long) each.getCount()));
    }
    PINNED.clear();
    step.getLotteriesList().forEach(each -> PINNED.put(each.getGroup(), each.getLastList()));
  }

  static Proto.Findings findings() {
    Proto.Findings.Builder findings = Proto.Findings.newBuilder();
    GROUPS.values().forEach(group -> group.report(findings));
    return findings.build();
  }

  public static void defer(
      Object evaluator,
      Object subscription,
      double inertia,
      double fee,
      int population,
      Object standard,
      Object standardCost,
      Object tariffs) {
    CALLS.add(
        new Object[] {subscription, inertia, fee, population, standard, standardCost, tariffs});
  }

  public static void allocate(Object evaluator, Object from, Object to, int count) {
    if (tried == null) {
      Reflect.call(evaluator, ALLOCATE, from, to, count);
    } else if (from != to) {
      tried.merge(((Tariff) from).getId(), (long) -count, Long::sum);
      tried.merge(((Tariff) to).getId(), (long) count, Long::sum);
    }
  }

  /** Makes the deferred calls, under the likeliest outcome. */
  @SuppressWarnings("unchecked")
  public static void choose(Object evaluator) {
    if (CALLS.isEmpty()) {
      return;
    }
    Set<Tariff> offered = new LinkedHashSet<>((Set<Tariff>) CALLS.getFirst()[6]);
    Tariff standard = (Tariff) CALLS.getFirst()[4];
    offered.add(standard);
    // The evaluator passes over a subscription's own tariff, and what replaces a revoked one.
    Set<Tariff> passed = new HashSet<>(List.of(standard));
    for (Object[] call : CALLS) {
      Tariff own = ((TariffSubscription) call[0]).getTariff();
      passed.add(own);
      passed.add(own.getIsSupersededBy());
    }
    String name = Lotteries.group(evaluator);
    Suspects group = GROUPS.computeIfAbsent(name, Suspects::new);
    List<AtomicLong> generators = GENERATORS.computeIfAbsent(evaluator, Study::generators);
    group.meet(timeslot, List.copyOf(offered), PINNED.get(name), generators);
    Lotteries.last = group.question(generators, passed, last -> matches(evaluator, last));
    weigh(evaluator);
    CALLS.clear();
  }

  private static boolean matches(Object evaluator, List<Long> last) {
    Lotteries.last = last;
    tried = new LinkedHashMap<>();
    weigh(evaluator);
    List<List<Long>> switches =
        tried.entrySet().stream()
            .filter(each -> each.getValue() != 0)
            .map(each ->
                List.of(each.getKey() < Encoder.ID_RANGE ? 0 : each.getKey(), each.getValue()))
            .toList();
    tried = null;
    return switches.equals(LOGGED.getOrDefault(Lotteries.customer(evaluator).getName(), List.of()));
  }

  private static void weigh(Object evaluator) {
    CALLS.forEach(call -> Reflect.call(evaluator, WEIGH, call));
  }

  /** The states of the generators that this customer's choice draws on: those that a draw moves. */
  private static List<AtomicLong> generators(Object evaluator) {
    Object repo = SpringApplicationContext.getBeanByType(RandomSeedRepo.class);
    Map<AtomicLong, Long> before = new LinkedHashMap<>();
    for (Object seed : ((Map<?, ?>) Reflect.get(repo, "seedMap")).values()) {
      AtomicLong state = (AtomicLong) Reflect.get(seed, Reflect.field(Random.class, "seed"));
      before.put(state, state.get());
    }
    CustomerModelAccessor customer = (CustomerModelAccessor) Reflect.get(evaluator, "accessor");
    customer.getInertiaSample();
    customer.getTariffChoiceSample();
    before.entrySet().removeIf(each -> each.getKey().get() == each.getValue());
    before.forEach(AtomicLong::set);
    return List.copyOf(before.keySet());
  }
}
