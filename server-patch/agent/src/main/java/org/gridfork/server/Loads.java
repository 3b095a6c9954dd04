package org.gridfork.server;

import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import org.gridfork.patch.Reflect;
import org.powertac.householdcustomer.appliances.WeatherSensitiveAppliance;
import org.powertac.householdcustomer.customers.Village;

/**
 * Adds up a day's loads that depend on the weather. The stock server looks for each term anew in
 * each of the day's quarters, every timeslot.
 */
public final class Loads {
  private static final int QUARTERS = 96;

  private Loads() {}

  public static Object ofHousehold(Object household, int day) {
    Stream<List<Integer>> loads =
        ((Collection<?>) Reflect.get(household, "appliances"))
            .stream()
                .filter(WeatherSensitiveAppliance.class::isInstance)
                .map(each -> ((WeatherSensitiveAppliance) each).getWeeklyLoadVector().get(day));
    Unlocked total = new Unlocked(QUARTERS);
    for (long each : sum(loads)) {
      total.add((int) each);
    }
    return total;
  }

  @SuppressWarnings("unchecked")
  public static Object ofVillage(Object village, int day, Object type) {
    Stream<List<Integer>> loads =
        ((Village) village)
            .getHouses((String) type).stream()
                .map(each -> Reflect.get(each, "weeklyWeatherSensitiveLoad"))
                .map(days -> ((List<List<Integer>>) days).get(day));
    Unlocked total = new Unlocked(QUARTERS);
    for (long each : sum(loads)) {
      total.add(each);
    }
    return total;
  }

  private static long[] sum(Stream<List<Integer>> loads) {
    long[] sums = new long[QUARTERS];
    loads.forEach(
        load -> {
          for (int quarter = 0; quarter < QUARTERS; quarter++) {
            sums[quarter] += load.get(quarter);
          }
        });
    return sums;
  }
}
