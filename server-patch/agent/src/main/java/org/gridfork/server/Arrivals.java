package org.gridfork.server;

import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Proto.Arrival.Phase;
import org.gridfork.wire.Proto.Failure;
import org.powertac.common.msg.EconomicControlEvent;

/** Messages that reach the server where they did in a stock game, which may be in mid-timeslot. */
public final class Arrivals {
  /** Ends a timeslot where the stock server failed in it. */
  @SuppressWarnings("serial")
  static final class Failed extends RuntimeException {}

  private static final Map<Phase, Queue<Runnable>> WAITING = new EnumMap<>(Phase.class);

  /** The coming timeslot's, or null. */
  static Failure failure;

  private Arrivals() {}

  static void expect(Phase phase, Runnable arrival) {
    WAITING.computeIfAbsent(phase, key -> new ArrayDeque<>()).add(arrival);
  }

  static void reach(Phase phase) {
    Queue<Runnable> due = WAITING.remove(phase);
    if (due != null) {
      due.forEach(Runnable::run);
    }
  }

  /** Also takes those of the phases that a failure left out. */
  static void end() {
    List.copyOf(WAITING.keySet()).forEach(Arrivals::reach);
  }

  public static void auction(Object service) {
    reach(Phase.AUCTION);
  }

  @SuppressWarnings("unchecked")
  public static void control(Object service) {
    reach(Phase.CONTROL);
    if (failure != null) {
      ((Map<?, List<EconomicControlEvent>>) Reflect.get(service, "pendingEconomicControls"))
          .values()
          .forEach(due -> due.removeIf(each -> failure.getControlsList().contains(each.getId())));
    }
  }

  public static void balancing(Object service) {
    pass(Failure.Service.BALANCING);
    reach(Phase.BALANCING);
  }

  public static void utility(Object service) {
    pass(Failure.Service.UTILITY);
  }

  public static void tariffs(Object service) {
    reach(Phase.TARIFFS);
  }

  public static void accounting(Object service) {
    pass(Failure.Service.ACCOUNTING);
    reach(Phase.ACCOUNTING);
  }

  private static void pass(Failure.Service service) {
    if (failure != null && failure.getBefore() == service) {
      throw new Failed();
    }
  }
}
