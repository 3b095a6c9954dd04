package org.gridfork.rpc;

import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.gridfork.wire.Encoder;
import org.gridfork.wire.Proto;

/**
 * Gives a program's messages their sender and ids. It refuses, with the reason, what the server
 * would drop in silence or choke on.
 */
final class Stamper {
  private static final Set<String> TYPES =
      Set.of(
          "order",
          "tariff_spec",
          "tariff_rev",
          "tariff_exp",
          "tariff_vru",
          "economic_control",
          "balancing_order");

  /** A program's own ids lie below this part of its range, and those of moves above it. */
  private static final long FIRST_ID = 40_000_000;

  /** Past the longest game. The server makes an object for every timeslot up to an order's. */
  private static final int MAX_TIMESLOT = 200_000;

  private final String name;
  private final long range;
  private long count;
  private String place;

  Stamper(String name, int prefix) {
    this.name = name;
    range = prefix * Encoder.ID_RANGE;
  }

  List<Proto.Message> stamp(List<Proto.Message> messages) {
    List<Proto.Message> stamped = new ArrayList<>();
    for (Proto.Message message : messages) {
      String type = message.getBodyCase().name().toLowerCase(Locale.ROOT);
      place = "messages[" + stamped.size() + "]";
      check(message.getBodyCase().getNumber() > 0, "is empty; is a field's name misspelt?");
      place += "." + type;
      check(TYPES.contains(type), "is not a message that a broker sends");
      check(!message.hasTariffVru() || message.getTariffVru().hasPayload(), "has no payload");
      check(
          !message.hasTariffSpec() || message.getTariffSpec().getRatesCount() > 0, "has no rates");
      Proto.Message.Builder builder = message.toBuilder();
      fill(builder, 0);
      stamped.add(builder.build());
    }
    return stamped;
  }

  /** `tariff` is the id of the specification that this is a part of, or 0. */
  private void fill(Message.Builder part, long tariff) {
    if (part instanceof Proto.RateCore.Builder rate) {
      check(rate.hasRate() || rate.hasRegulationRate(), "has an empty entry in rates");
    }
    for (FieldDescriptor field : part.getDescriptorForType().getFields()) {
      if (field.getJavaType() != FieldDescriptor.JavaType.MESSAGE) {
        fillValue(part, field, tariff);
      } else if (field.isRepeated()) {
        long owner = part instanceof Proto.TariffSpecification.Builder spec ? spec.getId() : tariff;
        for (int index = 0; index < part.getRepeatedFieldCount(field); index++) {
          fill(part.getRepeatedFieldBuilder(field, index), owner);
        }
      } else if (part.hasField(field)) {
        fill(part.getFieldBuilder(field), tariff);
      }
    }
  }

  private void fillValue(Message.Builder part, FieldDescriptor field, long tariff) {
    Object value = part.getField(field);
    switch (field.getName()) {
      case "broker" -> {
        check(value.equals("") || value.equals(name), "speaks for another broker, '" + value + "'");
        part.setField(field, name);
      }
      case "id" -> {
        long id = (Long) value;
        if (id == 0) {
          part.setField(field, range + FIRST_ID + count++);
        } else if (id < range || id >= range + FIRST_ID) {
          throw refusal(
              "has the id " + id + "; use 0, or " + range + " to " + (range + FIRST_ID - 1));
        }
      }
      case "tariff_id" -> {
        long id = value.equals(0L) ? tariff : (Long) value;
        check(id / Encoder.ID_RANGE == range / Encoder.ID_RANGE, "names no tariff of this broker");
        part.setField(field, id);
      }
      case "timeslot" ->
          check((Integer) value >= 0 && (Integer) value < MAX_TIMESLOT, "has no game's timeslot");
      default -> {
        if (value instanceof Double number && !Double.isFinite(number)) {
          throw refusal("has " + number + " as " + field.getName());
        }
      }
    }
  }

  private void check(boolean good, String problem) {
    if (!good) {
      throw refusal(problem);
    }
  }

  private IllegalArgumentException refusal(String problem) {
    return new IllegalArgumentException("the program's " + place + " " + problem);
  }
}
