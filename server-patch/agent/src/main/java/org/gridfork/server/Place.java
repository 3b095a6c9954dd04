package org.gridfork.server;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.gridfork.patch.Keys;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Decoder;
import org.gridfork.wire.Encoder;
import org.gridfork.wire.Pipe;
import org.powertac.common.Broker;
import org.powertac.common.msg.BrokerAuthentication;

/** A retail broker's place in the game: the default broker, a Java broker on a pipe, or a seat. */
final class Place {
  /** A broker did what it must not. The message goes to the user, after the broker's name. */
  @SuppressWarnings("serial")
  static final class Foul extends RuntimeException {
    final String broker;

    Foul(String broker, String problem) {
      super(problem);
      this.broker = broker;
    }
  }

  final String name;

  /** Its answers to the last timeslot. */
  final List<Letter> held = new ArrayList<>();

  private final Broker broker;
  private final Pipe pipe;
  private final Decoder decoder;
  private Pipe.Frame frame = new Pipe.Frame();

  Place(Broker broker, Pipe pipe, Decoder decoder) {
    this.name = broker.getUsername();
    this.broker = broker;
    this.pipe = pipe;
    this.decoder = decoder;
  }

  void awaitLogin() {
    if (pipe != null) {
      String username = ((BrokerAuthentication) read().getFirst()).getUsername();
      if (!username.equals(name)) {
        throw new Foul(name, "logs in as '" + username + "'; give it that name in the scenario");
      }
    }
  }

  /** Has the broker file a tariff that was sent in its name, before any mail refers to it. */
  @SuppressWarnings("unchecked")
  void adopt(Letter tariff) {
    if (broker.isLocal()) {
      Object tariffs = Reflect.get(Reflect.get(broker, "messageHandler"), "customerSubscriptions");
      ((Map<Object, Object>) tariffs).put(tariff.message, new LinkedHashMap<>());
    } else if (pipe != null) {
      frame.adopted.add(tariff.bytes());
    }
  }

  void deliver(List<Letter> mail) throws IOException {
    if (broker.isLocal()) {
      mail.stream()
          .filter(letter -> letter.reaches(name))
          .forEach(letter -> broker.receiveMessage(letter.message));
    } else if (pipe != null) {
      for (Letter letter : mail) {
        if (letter.reaches(name)) {
          frame.messages.add(letter.bytes());
        }
      }
      frame.seed = Draws.keyed() ? Keys.of(Keys.of(Keys.master(), Draws.now()), name) : null;
      pipe.write(frame);
      frame = new Pipe.Frame();
    }
  }

  /** Waits for the answers to the delivered mail. */
  void collect() {
    if (broker.isLocal()) {
      Post.HELD.forEach(this::hold);
      Post.HELD.clear();
    } else if (pipe != null) {
      read().stream().filter(this::isOwn).forEach(this::hold);
    }
  }

  private void hold(Object message) {
    Post.DIGEST.add(message, name);
    held.add(new Letter(message, name));
  }

  private List<Object> read() {
    try {
      return pipe.read().messages.stream().map(decoder::read).toList();
    } catch (IOException | IllegalArgumentException e) {
      throw new Foul(name, e.getMessage());
    }
  }

  /** The stock server's check: a message is in its sender's name and id range. */
  private boolean isOwn(Object message) {
    Class<?> type = message.getClass();
    return Reflect.has(type, "broker")
        && Reflect.get(message, "broker") == broker
        && (!Reflect.has(type, "id")
            || (Long) Reflect.get(message, "id") / Encoder.ID_RANGE == broker.getIdPrefix());
  }
}
