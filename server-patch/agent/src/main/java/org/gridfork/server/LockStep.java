package org.gridfork.server;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.gridfork.patch.Gate;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Bytes;
import org.gridfork.wire.Decoder;
import org.gridfork.wire.Pipe;
import org.gridfork.wire.Proto;
import org.joda.time.Instant;
import org.powertac.common.Order;
import org.powertac.common.TariffSpecification;
import org.powertac.common.TimeService;
import org.powertac.common.WeatherForecast;
import org.powertac.common.WeatherReport;
import org.powertac.common.XMLMessageConverter;
import org.powertac.common.msg.SimEnd;
import org.powertac.common.msg.SimStart;
import org.powertac.common.repo.BrokerRepo;
import org.powertac.common.repo.WeatherForecastRepo;
import org.powertac.common.repo.WeatherReportRepo;
import org.powertac.common.spring.SpringApplicationContext;
import org.powertac.server.BrokerProxyService;
import org.powertac.server.CompetitionControlService;
import org.powertac.server.MessageRouter;

/** The game in lock-step: answers are applied in a fixed order, and time moves when all are in. */
public final class LockStep {
  private final BrokerProxyService proxy = bean(BrokerProxyService.class);
  private final MessageRouter router = bean(MessageRouter.class);
  private final WeatherReportRepo reports = bean(WeatherReportRepo.class);
  private final WeatherForecastRepo forecasts = bean(WeatherForecastRepo.class);
  private final XMLMessageConverter xml = bean(XMLMessageConverter.class);
  private final Decoder decoder =
      new Decoder(LockStep.class.getClassLoader(), SpringApplicationContext::getBean);
  private final List<Place> places = new ArrayList<>();
  private final Bytes turn = new Bytes();
  private final Clock clock;
  private boolean begun;

  /** The Step whose mail is not delivered yet. */
  private Proto.Step step;

  private volatile Proto.Status status = Proto.Status.getDefaultInstance();
  private volatile String waitingFor = "";

  private LockStep(CompetitionControlService control)
      throws IOException, ReflectiveOperationException {
    List<String> piped = List.of(System.getProperty("gridfork.piped", "").split(","));
    for (String name : names(control)) {
      String place = "broker" + places.size();
      Pipe pipe = piped.contains(place) ? new Pipe(place + ".answers", place + ".mail") : null;
      places.add(new Place(bean(BrokerRepo.class).findByUsername(name), pipe, decoder));
    }
    proxy.broadcastMessage(new SimStart(new Instant(0L)));
    clock = new Clock(control, bean(TimeService.class));
  }

  /** Waits at the gate, and completes the command line with the brokers' names. */
  public static void learnGame(Object setup, Object arguments)
      throws IOException, InterruptedException {
    Gate.pass();
    String[] words = (String[]) arguments;
    words[List.of(words).indexOf("--brokers=")] += System.getProperty("gridfork.brokers");
  }

  /**
   * Logs every broker in, in the scenario's order; their programs are awaited with the first Step.
   */
  public static void logIn(Object control) {
    names(control).forEach(((CompetitionControlService) control)::loginBroker);
  }

  /** Stands in for the server's main loop. Only a bootstrap returns, to write its record. */
  public static void run(Object service, long millisPerTimeslot) {
    try {
      CompetitionControlService control = (CompetitionControlService) service;
      LockStep game = new LockStep(control);
      if (!control.isBootstrapMode()) {
        Files.delete(Path.of("boot.xml")); // or every snapshot and branch would get a copy
      }
      System.gc(); // likewise start-up's garbage
      Spy spy = new Spy(game);
      while (!(control.isBootstrapMode() && game.clock.over())) {
        spy.serveOne();
      }
      spy.close();
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  Proto.Status status() {
    return status.toBuilder().setWaitingFor(waitingFor).build();
  }

  byte[] advance(Proto.Step next) throws IOException {
    if (step != null || clock.over()) {
      throw new IllegalStateException(
          step != null ? "the last Step awaits Deliver" : "the game is over");
    }
    step = next;
    if (!begun) {
      places.forEach(place -> await(place, place::awaitLogin));
      begun = true;
    }
    Post.wholesale = step.getWholesale();
    if (step.getProbe().getAudit()) {
      Audit.install();
    }
    Draws.begin(clock.timeslot() + 1, step.hasFuture() ? step.getFuture() : null);
    Draws.burn(step.getProbe().getBurn());
    step.getArrivalsList().forEach(this::expect);
    Arrivals.failure = step.hasFailure() ? step.getFailure() : null;
    Lotteries.draw(step.getLotteriesList());
    if (step.hasStudy()) {
      Study.begin(clock.timeslot() + 1, step);
    }
    // Recorded messages follow the default broker's, and precede the moves that may build on them.
    apply(places.getFirst());
    Arrivals.reach(Proto.Arrival.Phase.CLOCK);
    places.stream().skip(1).forEach(this::apply);
    step.getWeatherList().forEach(this::fileWeather);
    clock.tick();
    Arrivals.end();
    if (clock.over()) {
      proxy.broadcastMessage(new SimEnd());
    }
    Post.DIGEST.handOver();
    report();
    return step.getInterceptCount() > 0 ? takeTurn() : deliver(Proto.Delivery.getDefaultInstance());
  }

  byte[] deliver(Proto.Delivery delivery) throws IOException {
    List<Place> awake =
        places.stream().filter(place -> !step.getAsleepList().contains(place.name)).toList();
    // The default broker comes last, so that it thinks while the others do.
    for (Place place : awake.reversed()) {
      waitingFor = place.name;
      place.deliver(mailFor(place, delivery));
    }
    for (Place place : awake) {
      await(place, place::collect);
      place.held.forEach(letter -> turn.bytes(Proto.Turn.ANSWERS_FIELD_NUMBER, letter.bytes()));
    }
    step = null;
    status =
        Proto.Status.newBuilder()
            .setTimeslot(clock.timeslot())
            .setDigest(Post.DIGEST.seal())
            .build();
    Pruning.after(clock.timeslot(), Post.SENT);
    Post.SENT.clear();
    turn.string(Proto.Turn.DIGEST_FIELD_NUMBER, status.getDigest());
    Audit.take().forEach(site -> turn.string(Proto.Turn.UNKEYED_FIELD_NUMBER, site));
    return takeTurn();
  }

  byte[] translate(Proto.Translation given) throws IOException {
    Proto.Translation.Builder result = Proto.Translation.newBuilder();
    if (given.hasMessage()) {
      result.setXml(xml.toXML(read(given.getMessage())));
    } else {
      result.setMessage(
          Proto.Message.parseFrom(new Letter(xml.fromXML(given.getXml()), "").bytes()));
    }
    return result.build().toByteArray();
  }

  private void apply(Place place) {
    List<Letter> letters = new ArrayList<>(place.held);
    for (Proto.Mail mail : step.getMailList()) {
      if (mail.getBroker().equals(place.name)) {
        if (mail.getReplace()) {
          letters.clear();
          Post.DIGEST.add(new SimEnd(), place.name); // marks the withholding, which is no message
        }
        mail.getMessagesList()
            .forEach(message -> letters.add(inject(place, message, mail.getReplace())));
      }
    }
    place.held.clear();
    letters.forEach(letter -> router.route(letter.message));
  }

  private Letter inject(Place place, Proto.Message message, boolean own) {
    Letter letter = new Letter(read(message), place.name);
    Post.DIGEST.add(letter.message, place.name);
    if (letter.message instanceof Order order) {
      Fills.expect(order);
    } else if (letter.message instanceof TariffSpecification && !own) {
      place.adopt(letter);
    }
    return letter;
  }

  private void expect(Proto.Arrival arrival) {
    String sender = arrival.getMessage().getBroker();
    Place place = places.stream().filter(each -> each.name.equals(sender)).findAny().orElseThrow();
    Arrivals.expect(
        arrival.getPhase(), () -> router.route(inject(place, arrival.getMessage(), true).message));
  }

  private void fileWeather(Proto.Message message) {
    Object weather = read(message);
    if (weather instanceof WeatherReport report) {
      reports.add(report);
    } else {
      forecasts.add((WeatherForecast) weather);
    }
  }

  private void report() {
    BitSet wanted = new BitSet();
    step.getTypesList()
        .forEach(
            type -> wanted.set(Proto.Message.getDescriptor().findFieldByName(type).getNumber()));
    List<Letter> letters =
        Post.SENT.stream().filter(each -> wanted.get(Letter.ENCODER.type(each.message))).toList();
    long start = System.nanoTime();
    letters.forEach(letter -> turn.bytes(Proto.Turn.SENT_FIELD_NUMBER, letter.bytes()));
    if (step.getProbe().getXml()) {
      long middle = System.nanoTime();
      letters.forEach(each -> turn.string(Proto.Turn.XML_FIELD_NUMBER, xml.toXML(each.message)));
      turn.varint(Proto.Turn.XML_NS_FIELD_NUMBER, System.nanoTime() - middle);
      turn.varint(Proto.Turn.PROTOBUF_NS_FIELD_NUMBER, middle - start);
    }
    Post.OFFERS.forEach(letter -> turn.bytes(Proto.Turn.OFFERS_FIELD_NUMBER, letter.bytes()));
    Post.OFFERS.clear();
    if (step.hasStudy()) {
      turn.bytes(Proto.Turn.FINDINGS_FIELD_NUMBER, Study.findings().toByteArray());
    }
    Fills.take().forEach(fill -> turn.bytes(Proto.Turn.FILLS_FIELD_NUMBER, fill.toByteArray()));
  }

  private List<Letter> mailFor(Place place, Proto.Delivery delivery) {
    for (Proto.Mail mail : delivery.getMailList()) {
      if (mail.getBroker().equals(place.name)) {
        List<Letter> letters =
            mail.getMessagesList().stream()
                .map(each -> new Letter(read(each), place.name))
                .toList();
        letters.forEach(letter -> Post.DIGEST.add(letter.message, place.name));
        return letters;
      }
    }
    return Post.SENT;
  }

  private byte[] takeTurn() {
    turn.varint(Proto.Turn.TIMESLOT_FIELD_NUMBER, clock.timeslot());
    byte[] bytes = turn.copy();
    turn.clear();
    return bytes;
  }

  private void await(Place place, Runnable wait) {
    waitingFor = place.name;
    wait.run();
    waitingFor = "";
  }

  private Object read(Proto.Message message) {
    return decoder.read(message.toByteArray());
  }

  /** The default broker, then the scenario's brokers. */
  @SuppressWarnings("unchecked")
  private static List<String> names(Object control) {
    return (List<String>) Reflect.get(control, "brokerNames");
  }

  private static <T> T bean(Class<T> type) {
    return SpringApplicationContext.getBeanByType(type);
  }
}
