package org.gridfork.server;

import java.util.IdentityHashMap;
import java.util.Map;
import org.gridfork.patch.Reflect;

/** Keeps the factored customers' settings, which the stock server parses anew for each use. */
public final class Parsed {
  // By identity, which is quicker: each setting is one object for the whole game.
  private static final Map<Object, Map<?, ?>> TABLES = new IdentityHashMap<>();
  private static final Map<Object, Double> NUMBERS = new IdentityHashMap<>();
  private static final Map<Object, String[]> RANGES = new IdentityHashMap<>();

  private Parsed() {}

  public static double look(Object structure, int key, Object setting)
      throws ClassNotFoundException {
    Map<?, ?> table = TABLES.get(setting);
    if (table == null) {
      String text = String.valueOf(setting).replaceAll("[\\[\\]]", "");
      Class<?> parsers = Class.forName("org.powertac.factoredcustomer.ParserFunctions");
      table = (Map<?, ?>) Reflect.call(parsers, "parseRangeMap", text);
      TABLES.put(setting, table);
    }
    Double value = (Double) table.get(key);
    if (value == null) {
      throw new IllegalStateException("a customer's table " + setting + " has no entry for " + key);
    }
    return value;
  }

  public static double number(Object text) {
    Double number = NUMBERS.get(text);
    if (number == null) {
      NUMBERS.put(text, number = Double.valueOf((String) text));
    }
    return number;
  }

  /** The patched class splits nothing but ranges, always at a tilde. */
  public static Object range(Object text, Object separator) {
    String[] ends = RANGES.get(text);
    if (ends == null) {
      RANGES.put(text, ends = ((String) text).split("~"));
    }
    return ends;
  }
}
