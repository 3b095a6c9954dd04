package org.gridfork.patch;

import static org.gridfork.patch.Edits.empty;
import static org.gridfork.patch.Edits.replace;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** What changes in the classes that the server and brokers share. */
public final class Common {
  private static final String HOOK = "org.gridfork.patch.Common.";
  private static final Map<List<Object>, Optional<Method>> HANDLERS = new ConcurrentHashMap<>();

  /** The simulated time, as a Joda Instant; null until the first timeslot is known. */
  private static volatile Object now;

  private Common() {}

  static void install(Patcher patcher) {
    patcher.edit("org.powertac.common.TimeService", replace("setCurrentTime()", HOOK + "tell"));
    // It builds its strings even when the state log is off.
    patcher.edit("org.powertac.common.state.StateLogging", empty("setstate", "newstate"));
    patcher.edit("org.powertac.util.MessageDispatcher", replace("dispatch", HOOK + "dispatch"));
  }

  public static void setTime(Object instant) {
    now = instant;
  }

  /** Stands in for reading the wall clock. */
  public static void tell(Object timeService) throws NoSuchMethodException {
    if (now != null) {
      Reflect.call(
          timeService, timeService.getClass().getMethod("setCurrentTime", now.getClass()), now);
    }
  }

  /** Remembers each handler: the stock lookup throws for every message that has none. */
  public static Object dispatch(Object target, Object name, Object arguments)
      throws IllegalAccessException {
    Object[] args = (Object[]) arguments;
    List<Object> key = new ArrayList<>(args.length + 2);
    key.add(target.getClass());
    key.add(name);
    for (Object arg : args) {
      key.add(arg.getClass());
    }
    Method handler = HANDLERS.computeIfAbsent(key, Common::findHandler).orElse(null);
    try {
      return handler == null ? null : handler.invoke(target, args);
    } catch (InvocationTargetException e) {
      // Power TAC plays on after a handler fails, and brokers rely on it.
      StackTraceElement[] trace = e.getCause().getStackTrace();
      System.err.println(
          name + " failed: " + e.getCause() + (trace.length > 0 ? " at " + trace[0] : ""));
      return null;
    }
  }

  private static Optional<Method> findHandler(List<Object> key) {
    try {
      Class<?>[] types = key.subList(2, key.size()).toArray(new Class<?>[0]);
      Method method = ((Class<?>) key.get(0)).getMethod((String) key.get(1), types);
      method.setAccessible(true);
      return Optional.of(method);
    } catch (NoSuchMethodException e) {
      return Optional.empty();
    }
  }
}
