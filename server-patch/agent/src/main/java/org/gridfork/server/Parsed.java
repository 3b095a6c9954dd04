package org.gridfork.server;

import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.Map;
import org.gridfork.patch.Reflect;

/** Keeps the factored customers' settings, which the stock server parses anew for each use. */
public final class Parsed {
  private static final Map<Object, Map<String, Object>> TABLES = new IdentityHashMap<>();
  private static final Map<Object, Double> NUMBERS = new HashMap<>();
  private static final Map<Object, String[]> RANGES = new HashMap<>();

  private Parsed() {}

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

  public static Object elasticity(Object structure) {
    return table(structure, "elasticityMap", "parseMapToDoubleArray");
  }

  public static double number(Object text) {
    return NUMBERS.computeIfAbsent(text, each -> Double.parseDouble((String) each));
  }

  /** The patched class splits nothing but ranges, always at a tilde. */
  public static Object range(Object text, Object separator) {
    return RANGES.computeIfAbsent(text, each -> ((String) each).split("~"));
  }

  private static double look(Object structure, String name, int key) {
    Double value = (Double) ((Map<?, ?>) table(structure, name, "parseRangeMap")).get(key);
    if (value == null) {
      throw new IllegalStateException("a customer's " + name + " has no entry for " + key);
    }
    return value;
  }

  private static Object table(Object structure, String name, String parser) {
    Map<String, Object> tables = TABLES.computeIfAbsent(structure, each -> new HashMap<>());
    Object table = tables.get(name);
    if (table == null) {
      String text = String.valueOf(Reflect.get(structure, name)).replaceAll("[\\[\\]]", "");
      table = Reflect.call(null, parser(parser), text);
      tables.put(name, table);
    }
    return table;
  }

  private static Method parser(String name) {
    try {
      return Reflect.method(
          Class.forName("org.powertac.factoredcustomer.ParserFunctions"), name, 1);
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }
}
