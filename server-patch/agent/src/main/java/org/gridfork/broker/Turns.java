package org.gridfork.broker;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.List;
import org.gridfork.patch.Common;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Bytes;
import org.gridfork.wire.Decoder;
import org.gridfork.wire.Encoder;
import org.gridfork.wire.Pipe;

/**
 * A broker's life in lock-step, on one thread: read a timeslot's mail, act, answer. It uses
 * reflection throughout, because a fat jar may hide broker-core from this class's loader.
 */
public final class Turns {
  private static final Bytes BUFFER = new Bytes();
  private static Encoder encoder;
  private static Pipe.Frame answer = new Pipe.Frame();

  private final Object broker;
  private final Object router;
  private final Method route;
  private final Class<?> spring;
  private final Decoder decoder;
  private final List<?> services;
  private final Method activate;

  private Turns(Object broker) throws ReflectiveOperationException {
    ClassLoader loader = broker.getClass().getClassLoader();
    Class<?> activatable = loader.loadClass("org.powertac.samplebroker.interfaces.Activatable");
    this.broker = broker;
    router = Reflect.get(broker, "router");
    route = Reflect.method(router.getClass(), "routeMessage", 1);
    spring = loader.loadClass("org.powertac.common.spring.SpringApplicationContext");
    decoder = new Decoder(loader, this::bean);
    services = (List<?>) Reflect.call(spring, "listBeansOfType", activatable);
    activate = activatable.getMethod("activate", int.class);
  }

  /** Stands in for logging in over JMS and waiting on the wall clock. */
  public static void play(Object broker) {
    try {
      new Turns(broker).loop();
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1); // the broker's own threads must not keep a dead broker alive
    }
  }

  public static synchronized void send(Object router, Object message) {
    if (encoder == null) {
      encoder = new Encoder(router.getClass().getClassLoader(), false);
    }
    if (encoder.type(message) == 0) {
      System.err.println("The server has no use for " + message.getClass().getName());
      return;
    }
    BUFFER.clear();
    encoder.write(message, "", BUFFER);
    answer.messages.add(BUFFER.copy());
  }

  public static void sendXml(Object router, Object keyAndXml) {
    String text = (String) keyAndXml;
    send(
        router,
        Reflect.call(
            Reflect.get(router, "converter"), "fromXML", text.substring(text.indexOf('<'))));
  }

  private static synchronized Pipe.Frame takeAnswer() {
    Pipe.Frame taken = answer;
    answer = new Pipe.Frame();
    return taken;
  }

  private void loop() throws IOException {
    if (Reflect.get(Reflect.get(broker, "brokerMessageReceiver"), "adapter") != null) {
      throw new IllegalStateException(
          "an IPC adapter answers outside its turn, so it cannot play in lock-step");
    }
    Pipe pipe = Pipe.ofBroker();
    pipe.logIn((String) Reflect.get(broker, "username"));
    Reflect.set(broker, "running", true);
    while (true) {
      turn(pipe.read());
      pipe.write(takeAnswer());
    }
  }

  private void turn(Pipe.Frame mail) {
    if (mail.seed != null) {
      Generators.reseed(mail.seed);
    }
    for (byte[] tariff : mail.adopted) {
      Reflect.call(bean("tariffRepo"), "addSpecification", decoder.read(tariff));
    }
    // One at a time: a transaction refers to the tariff that an earlier handler filed.
    for (byte[] bytes : mail.messages) {
      Object message = decoder.read(bytes);
      String type = message.getClass().getName();
      if (type.endsWith(".TimeslotUpdate")) {
        Common.setTime(Reflect.get(message, "postedTime"));
      }
      Reflect.call(router, route, message);
      if (type.endsWith(".TimeslotComplete")) {
        for (Object service : services) {
          Reflect.call(service, activate, Reflect.get(message, "timeslotIndex"));
        }
      }
    }
  }

  private Object bean(String name) {
    return Reflect.call(spring, "getBean", name);
  }
}
