package org.powertac.quirky;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.commons.math3.distribution.NormalDistribution;
import org.powertac.common.Order;
import org.powertac.samplebroker.core.BrokerPropertiesService;
import org.powertac.samplebroker.interfaces.Activatable;
import org.powertac.samplebroker.interfaces.BrokerContext;
import org.powertac.samplebroker.interfaces.Initializable;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Service;

/** Somebody else's broker, with the habit that its property {@code quirk} names. */
@Service
public class Quirky implements Initializable, Activatable {
  @Autowired private BrokerPropertiesService properties;

  private final Random unseeded = new Random();
  private final NormalDistribution normal = new NormalDistribution();
  private final Set<Object> byIdentity = new HashSet<>();
  private volatile long thoughts;
  private BrokerContext context;
  private String quirk;

  @Override
  public void initialize(BrokerContext context) {
    this.context = context;
    quirk = properties.getProperty("quirk", "dice");
    for (int index = 0; index < 20; index++) {
      byIdentity.add(new int[] {index});
    }
    if (quirk.equals("shy")) {
      System.out.println("not logging in today");
      sleep(Long.MAX_VALUE);
    } else if (quirk.equals("thread")) {
      new Thread(this::think).start();
    }
  }

  @Override
  public void activate(int timeslot) {
    boolean due = timeslot >= properties.getIntegerProperty("at", 0);
    if (due && quirk.equals("crash")) {
      throw new IllegalStateException("out of ideas");
    } else if (due && quirk.equals("hang")) {
      System.out.println("thinking for ever");
      sleep(Long.MAX_VALUE);
    } else if (due && quirk.equals("clock")) {
      bid(timeslot, System.nanoTime() % 1_000_003 / 1e6);
    } else if (due && quirk.equals("thread")) {
      bid(timeslot, thoughts % 1_000_003 / 1e6);
    } else if (quirk.equals("dice")) {
      List<Object> shuffled = new ArrayList<>(byIdentity);
      bid(timeslot, ((int[]) shuffled.get(0))[0]);
      Collections.shuffle(shuffled);
      bid(timeslot, ((int[]) shuffled.get(0))[0]);
      bid(timeslot, unseeded.nextDouble());
      bid(timeslot, new Random().nextDouble());
      bid(timeslot, Math.random());
      bid(timeslot, ThreadLocalRandom.current().nextDouble());
      bid(timeslot, new SplittableRandom().nextDouble());
      bid(timeslot, Math.abs(normal.sample()));
    }
  }

  private void bid(int timeslot, double extra) {
    context.sendMessage(new Order(context.getBroker(), timeslot + 2, 0.1 + extra, -100.0));
  }

  private void think() {
    while (true) {
      thoughts += System.nanoTime() % 1000;
      sleep(1);
    }
  }

  private static void sleep(long millis) {
    try {
      Thread.sleep(millis);
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
  }
}
