package org.gridfork.wire;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.thoughtworks.xstream.annotations.XStreamOmitField;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.joda.time.Instant;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.powertac.common.Broker;
import org.powertac.common.Competition;
import org.powertac.common.HourlyCharge;
import org.powertac.common.Order;
import org.powertac.common.Rate;
import org.powertac.common.RegulationRate;
import org.powertac.common.TariffSpecification;
import org.powertac.common.XMLMessageConverter;
import org.powertac.common.enumerations.PowerType;
import org.powertac.common.msg.BalancingOrder;
import org.powertac.common.msg.BrokerAuthentication;
import org.powertac.common.msg.EconomicControlEvent;
import org.powertac.common.msg.PauseRelease;
import org.powertac.common.msg.PauseRequest;
import org.powertac.common.msg.SimPause;
import org.powertac.common.msg.SimResume;
import org.powertac.common.msg.TariffExpire;
import org.powertac.common.msg.TariffRevoke;
import org.powertac.common.msg.VariableRateUpdate;
import org.powertac.common.repo.BrokerRepo;
import org.powertac.common.repo.CustomerRepo;
import org.powertac.common.repo.TariffRepo;

/**
 * Messages from Power TAC's own constructors keep their XML through protobuf. What the server sends
 * in a game is tested on a game, in tests/test_messages.py.
 */
class RoundTripTest {
  private static final ClassLoader LOADER = RoundTripTest.class.getClassLoader();
  private static final BrokerRepo BROKERS = new BrokerRepo();
  private static final XMLMessageConverter XML = new XMLMessageConverter();

  @BeforeAll
  static void setUp() {
    Competition.newInstance("round trip");
    XML.afterPropertiesSet();
  }

  /** No field has its default, so none can be lost unseen. */
  static Stream<Object> samples() {
    Broker broker = BROKERS.findOrCreateByUsername("Zoë & <co>");
    Instant when = new Instant(1_256_601_600_000L);
    Rate rate =
        new Rate()
            .withWeeklyBegin(6)
            .withWeeklyEnd(2)
            .withDailyBegin(22)
            .withDailyEnd(5)
            .withTierThreshold(12.5)
            .withFixed(false)
            .withMinValue(-0.02)
            .withMaxValue(-0.3)
            .withNoticeInterval(3)
            .withExpectedMean(-0.11)
            .withMaxCurtailment(0.4);
    HourlyCharge charge = new HourlyCharge(when.plus(7_200_000), -0.07);
    charge.setRateId(rate.getId());
    rate.getRateHistory().add(charge);
    TariffSpecification tariff =
        new TariffSpecification(broker, PowerType.THERMAL_STORAGE_CONSUMPTION)
            .withExpiration(when)
            .withMinDuration(86_400_000)
            .withSignupPayment(2.5)
            .withEarlyWithdrawPayment(-4.25)
            .withPeriodicPayment(-0.6)
            .addRate(rate)
            .addRate(new Rate().withValue(-0.1))
            .addRate(
                new RegulationRate()
                    .withResponse(RegulationRate.ResponseTime.SECONDS)
                    .withUpRegulationPayment(0.15)
                    .withDownRegulationPayment(-0.03))
            .addSupersedes(200_000_007)
            .addSupersedes(200_000_003);
    BrokerAuthentication login = new BrokerAuthentication("Zoë", "open sesame");
    login.setBrokerTime(1_234_567_890_123L);
    return Stream.of(
        login,
        new Order(broker, 412, 20.5, -45.25),
        new Order(broker, 413, -1.0 / 3, null),
        new Order(broker, 414, 1, -0.0),
        tariff,
        new TariffRevoke(broker, tariff),
        new TariffExpire(broker, tariff, when),
        new TariffExpire(broker, tariff, null),
        new VariableRateUpdate(broker, rate, new HourlyCharge(when, -0.25)),
        new EconomicControlEvent(tariff, 1.5, 415),
        new BalancingOrder(broker, tariff, 0.75, 0.04),
        new PauseRequest(broker),
        new PauseRelease(broker),
        new SimPause(),
        new SimResume(when));
  }

  @ParameterizedTest
  @MethodSource("samples")
  void keepsItsXml(Object message) throws Exception {
    Map<String, Object> beans =
        Map.of(
            "brokerRepo",
            BROKERS,
            "customerRepo",
            new CustomerRepo(),
            "tariffRepo",
            new TariffRepo());
    String xml = XML.toXML(message);
    Proto.Message parsed = encode(XML.fromXML(xml));
    assertTrue(xml.startsWith("<" + type(parsed).replace('_', '-')), xml);
    assertEquals(xml, XML.toXML(new Decoder(LOADER, beans::get).read(parsed.toByteArray())));
  }

  /** The test on a game covers every type that this file does not list. */
  @Test
  void samplesCoverTheTypesThatTheServerNeverSends() throws Exception {
    Set<String> missing =
        new TreeSet<>(Files.readAllLines(Path.of(LOADER.getResource("unsent-types.txt").toURI())));
    for (Object message : samples().toList()) {
      missing.remove(type(encode(message)));
    }
    assertEquals(Set.of(), missing);
  }

  /** A game cannot show this for a field that happens to be zero in it. */
  @Test
  void everyMessageHasExactlyTheFieldsOfItsXml() {
    compareFields(Proto.Message.getDescriptor());
  }

  private static void compareFields(Descriptor message) {
    Class<?> type = new Shape(message, LOADER).type;
    if (type == Properties.class) {
      return;
    }
    Set<String> inProto = new TreeSet<>();
    for (FieldDescriptor field : message.getFields()) {
      inProto.add(field.getName().replace("_", ""));
      if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
        compareFields(field.getMessageType());
      }
    }
    if (type != null) {
      assertEquals(xmlFields(type), inProto, message.getName());
    }
  }

  private static Set<String> xmlFields(Class<?> type) {
    Set<String> names = new TreeSet<>();
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      for (Field field : each.getDeclaredFields()) {
        boolean left = (field.getModifiers() & (Modifier.STATIC | Modifier.TRANSIENT)) != 0;
        if (!left && !field.isAnnotationPresent(XStreamOmitField.class)) {
          names.add(field.getName().toLowerCase(Locale.ROOT));
        }
      }
    }
    return names;
  }

  private static Proto.Message encode(Object message) throws Exception {
    Bytes bytes = new Bytes();
    new Encoder(LOADER, false).write(message, "", bytes);
    return Proto.Message.parseFrom(bytes.copy());
  }

  private static String type(Proto.Message message) {
    return Proto.Message.getDescriptor()
        .findFieldByNumber(message.getBodyCase().getNumber())
        .getName();
  }
}
