package org.gridfork.server;

import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.Map;
import java.util.Queue;
import org.gridfork.wire.Proto.Arrival.Phase;

/** Messages that reach the server where they did in a stock game, which may be in mid-timeslot. */
public final class Arrivals {
  private static final Map<Phase, Queue<Runnable>> WAITING = new EnumMap<>(Phase.class);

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

  public static void auction(Object service) {
    reach(Phase.AUCTION);
  }

  public static void control(Object service) {
    reach(Phase.CONTROL);
  }

  public static void balancing(Object service) {
    reach(Phase.BALANCING);
  }

  public static void tariffs(Object service) {
    reach(Phase.TARIFFS);
  }

  public static void accounting(Object service) {
    reach(Phase.ACCOUNTING);
  }
}
