package org.gridfork.server;

import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import org.gridfork.patch.Reflect;
import org.powertac.auctioneer.AuctionService;
import org.powertac.common.Broker;
import org.powertac.common.Order;
import org.powertac.common.spring.SpringApplicationContext;
import org.powertac.server.BrokerProxyService;

/** Collects what the server sends during a timeslot, in place of sending it at once. */
public final class Post {
  private static final Field DEFERRING =
      Reflect.field(BrokerProxyService.class, "deferredBroadcast");

  static final Digest DIGEST = new Digest();

  /** To retail brokers and to all; with {@link #wholesale}, to wholesale ones too. */
  static final List<Letter> SENT = new ArrayList<>();

  /** From wholesale brokers, with {@link #wholesale}. */
  static final List<Letter> OFFERS = new ArrayList<>();

  /** From the default broker, whose orders wait like any other's. */
  static final List<Object> HELD = new ArrayList<>();

  static boolean wholesale;

  private static AuctionService auction;

  private Post() {}

  private static AuctionService auction() {
    if (auction == null) {
      auction = SpringApplicationContext.getBeanByType(AuctionService.class);
    }
    return auction;
  }

  public static void send(Object proxy, Object recipient, Object message) {
    Broker broker = (Broker) recipient;
    if (broker.isEnabled()) {
      DIGEST.add(message, broker.getUsername());
      if (wholesale || !broker.isWholesale()) {
        SENT.add(new Letter(message, broker.getUsername()));
      }
    }
  }

  @SuppressWarnings("unchecked")
  public static void broadcast(Object proxy, Object message) {
    if ((Boolean) Reflect.get(proxy, DEFERRING)) {
      ((List<Object>) Reflect.get(proxy, "deferredMessages")).add(message);
    } else {
      DIGEST.add(message, "");
      SENT.add(new Letter(message, ""));
    }
  }

  public static void route(Object proxy, Object message) {
    if (message instanceof Order order && order.getBroker().isWholesale()) {
      String sender = order.getBroker().getUsername();
      DIGEST.add(order, sender);
      if (wholesale) {
        OFFERS.add(new Letter(order, sender));
      }
      auction()
          .handleMessage(order); // the router would find it by reflection, for each of many asks
    } else {
      HELD.add(message);
    }
  }
}
