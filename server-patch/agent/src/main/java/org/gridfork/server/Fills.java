package org.gridfork.server;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Proto;
import org.powertac.common.Order;

/** Reads how the auction trimmed and filled the spy's orders, which no message tells. */
public final class Fills {
  private static final Set<Object> EXPECTED = new HashSet<>();
  private static final List<Object> ENTRIES = new ArrayList<>();
  private static Field order;

  private Fills() {}

  static void expect(Order sent) {
    EXPECTED.add(sent);
  }

  public static void watch(Object auction, Object entry) {
    if (order == null) {
      order = Reflect.field(entry.getClass(), "order");
    }
    Order placed = (Order) Reflect.get(entry, order);
    if (!placed.getBroker().isWholesale() && EXPECTED.contains(placed)) {
      ENTRIES.add(entry);
    }
  }

  static List<Proto.Fill> take() {
    List<Proto.Fill> fills = new ArrayList<>();
    for (Object entry : ENTRIES) {
      fills.add(
          Proto.Fill.newBuilder()
              .setOrderId(((Order) Reflect.get(entry, order)).getId())
              .setAllowedMwh((Double) Reflect.get(entry, "adjustedMWh"))
              .setFilledMwh((Double) Reflect.get(entry, "executionMWh"))
              .build());
    }
    ENTRIES.clear();
    EXPECTED.clear();
    return fills;
  }
}
