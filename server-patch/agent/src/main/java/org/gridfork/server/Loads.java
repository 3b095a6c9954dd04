package org.gridfork.server;

import java.lang.reflect.Field;
import java.util.Arrays;
import java.util.List;
import java.util.function.LongFunction;
import org.gridfork.patch.Reflect;
import org.powertac.householdcustomer.appliances.WeatherSensitiveAppliance;
import org.powertac.householdcustomer.customers.Household;
import org.powertac.householdcustomer.customers.Village;

/**
 * Adds up a day's loads that depend on the weather. The stock server looks for each term anew in
 * each of the day's quarters, every timeslot.
 */
public final class Loads {
  private static final int QUARTERS = 96;
  private static final Field DAYS = Reflect.field(Household.class, "weeklyWeatherSensitiveLoad");
  private static final long[] SUMS = new long[QUARTERS];

  private Loads() {}

  public static Object ofHousehold(Object household, int day, Object appliances) {
    for (Object each : (List<?>) appliances) {
      if (each instanceof WeatherSensitiveAppliance appliance) {
        add(appliance.getWeeklyLoadVector().get(day));
      }
    }
    return take(sum -> (int) sum);
  }

  public static Object ofVillage(Object village, int day, Object type) {
    for (Household house : ((Village) village).getHouses((String) type)) {
      add(((List<?>) Reflect.get(house, DAYS)).get(day));
    }
    return take(sum -> sum);
  }

  private static void add(Object load) {
    Unlocked quarters = (Unlocked) load;
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
      SUMS[quarter] += (Integer) quarters.get(quarter);
    }
  }

  private static Unlocked take(LongFunction<Object> box) {
    Object[] total = new Object[QUARTERS];
    for (int quarter = 0; quarter < QUARTERS; quarter++) {
      total[quarter] = box.apply(SUMS[quarter]);
    }
    Arrays.fill(SUMS, 0);
    return Unlocked.of(total);
  }
}
