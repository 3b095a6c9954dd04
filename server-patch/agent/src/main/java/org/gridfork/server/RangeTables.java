package org.gridfork.server;

import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.gridfork.patch.Reflect;

/**
 * Keeps the factored customers' lookup tables, which the stock server parses anew for each value.
 */
public final class RangeTables {
  private static final Map<Object, Map<String, Map<?, ?>>> TABLES = new IdentityHashMap<>();

  private RangeTables() {}

  public static double temperature(Object structure, int key) {
    return look(structure, "temperatureMap", key);
  }

  public static double windSpeed(Object structure, int key) {
    return look(structure, "windSpeedMap", key);
  }

  public static double windDirection(Object structure, int key) {
    return look(structure, "windDirectionMap", key);
  }

  public static double cloudCover(Object structure, int key) {
    return look(structure, "cloudCoverMap", key);
  }

  public static double benchmarkRate(Object structure, int key) {
    return look(structure, "benchmarkRates", key);
  }

  private static double look(Object structure, String name, int key) {
    Map<String, Map<?, ?>> tables = TABLES.computeIfAbsent(structure, each -> new HashMap<>());
    Map<?, ?> table = tables.get(name);
    if (table == null) {
      table = parse(Reflect.get(structure, name));
      tables.put(name, table);
    }
    Double value = (Double) table.get(key);
    if (value == null) {
      throw new IllegalStateException("a customer's " + name + " has no entry for " + key);
    }
    return value;
  }

  private static Map<?, ?> parse(Object ranges) {
    try {
      Class<?> parser = Class.forName("org.powertac.factoredcustomer.ParserFunctions");
      return (Map<?, ?>)
          Reflect.call(parser, "parseRangeMap", String.valueOf(ranges).replaceAll("[\\[\\]]", ""));
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }
}
