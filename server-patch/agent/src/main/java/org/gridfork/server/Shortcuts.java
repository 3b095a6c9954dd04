package org.gridfork.server;

import java.util.HashMap;
import java.util.Map;
import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.joda.time.Instant;
import org.powertac.common.TimeService;

/** Quicker ways to the same values, for what the server asks thousands of times a timeslot. */
public final class Shortcuts {
  /** Time began on a Thursday. */
  private static final int HOURS_FROM_MONDAY = 3 * 24;

  private static final Map<Object, Log> LOGS = new HashMap<>();

  private Shortcuts() {}

  /** A tariff's hour of the day or of the week, without a calendar. */
  public static int hour(Object tariff, Object when, boolean weekly) {
    long hours = Math.floorDiv(((Instant) when).getMillis(), TimeService.HOUR) + HOURS_FROM_MONDAY;
    return weekly ? Math.floorMod(hours, 7 * 24) : Math.floorMod(hours, 24);
  }

  /** Each of a solver's objects asks for a log, and making one walks the stack. */
  public static Object log(Object name) {
    return LOGS.computeIfAbsent(name, each -> LogFactory.getLog(each.toString()));
  }
}
