package org.gridfork.wire;

import java.lang.reflect.Field;
import java.util.Collection;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Shape.Slot;

/** Writes Power TAC's objects as {@code Message}s. */
public final class Encoder {
  /** Brokers' ids start here; the server's own lie below. */
  public static final long ID_RANGE = 100_000_000L;

  private final Shape messages;
  private final boolean canonical;
  private final Field millis;
  private final Field username;
  private final Field customer;
  private final Field tariff;

  /**
   * @param canonical leave out what the digest ignores, and name customers instead of numbering
   *     them
   */
  public Encoder(ClassLoader loader, boolean canonical) {
    this.canonical = canonical;
    messages = new Shape(Proto.Message.getDescriptor(), loader);
    millis = Reflect.field(Shape.load("org.joda.time.Instant", loader), "iMillis");
    username = Reflect.field(Shape.load("org.powertac.common.Broker", loader), "username");
    customer =
        Reflect.field(
            Shape.load("org.powertac.common.CustomerInfo", loader), canonical ? "name" : "id");
    tariff = Reflect.field(Shape.load("org.powertac.common.TariffSpecification", loader), "id");
  }

  /** The object's field number in {@code Message.body}, or 0 if it is no message. */
  public int type(Object message) {
    Slot slot = messages.choose(message);
    return slot == null ? 0 : slot.number;
  }

  /** Appends the fields of a Message. */
  public void write(Object message, String broker, Bytes out) {
    try {
      fields(messages, message, out);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
    if (!broker.isEmpty()) {
      out.string(Proto.Message.BROKER_FIELD_NUMBER, broker);
    }
  }

  private void nested(Slot slot, Object value, Bytes out) throws IllegalAccessException {
    int start = out.open(slot.number);
    fields(slot.shape, value, out);
    out.close(start);
  }

  private void fields(Shape shape, Object source, Bytes out) throws IllegalAccessException {
    if (shape.choices != null) {
      nested(shape.choose(source), source, out);
    } else if (shape.type == Properties.class) {
      for (Map.Entry<Object, Object> entry : new TreeMap<>((Properties) source).entrySet()) {
        int start = out.open(Proto.Properties.VALUES_FIELD_NUMBER);
        out.string(1, entry.getKey().toString());
        out.string(2, entry.getValue().toString());
        out.close(start);
      }
    } else {
      for (Slot slot : shape.slots) {
        if (!(canonical && slot.incidental)) {
          field(slot, source, out);
        }
      }
    }
  }

  private void field(Slot slot, Object source, Bytes out) throws IllegalAccessException {
    switch (slot.kind) {
      case INT:
        integer(slot, slot.field.getInt(source), out);
        break;
      case LONG:
        integer(slot, slot.field.getLong(source), out);
        break;
      case BOOL:
        integer(slot, slot.field.getBoolean(source) ? 1 : 0, out);
        break;
      case DOUBLE:
        long bits = Double.doubleToLongBits(slot.field.getDouble(source));
        if (bits != 0) {
          out.fixed64(slot.number, bits);
        }
        break;
      default:
        Object value = slot.field.get(source);
        if (value != null) {
          reference(slot, value, out);
        }
    }
  }

  private void reference(Slot slot, Object value, Bytes out) throws IllegalAccessException {
    switch (slot.kind) {
      case BOXED_DOUBLE:
        out.fixed64(slot.number, Double.doubleToLongBits((Double) value));
        break;
      case STRING:
        out.string(slot.number, (String) value);
        break;
      case ENUM:
        integer(slot, slot.numbers.get(value), out);
        break;
      case INSTANT:
        integer(slot, millis.getLong(value), out);
        break;
      case BROKER:
        out.string(slot.number, (String) username.get(value));
        break;
      case CUSTOMER:
        if (canonical) {
          out.string(slot.number, (String) customer.get(value));
        } else {
          integer(slot, customer.getLong(value), out);
        }
        break;
      case TARIFF:
        integer(slot, tariff.getLong(value), out);
        break;
      case OBJECT:
        nested(slot, value, out);
        break;
      case DOUBLES:
        int start = out.open(slot.number);
        for (double each : (double[]) value) {
          out.fixed64(Double.doubleToLongBits(each));
        }
        out.close(start);
        break;
      default:
        for (Object each : (Collection<?>) value) {
          element(slot, each, out);
        }
    }
  }

  private void element(Slot slot, Object value, Bytes out) throws IllegalAccessException {
    if (slot.kind == Shape.Kind.OBJECTS) {
      nested(slot, value, out);
    } else if (slot.kind == Shape.Kind.STRINGS) {
      out.string(slot.number, (String) value);
    } else {
      out.varint(slot.number, (Long) value);
    }
  }

  private void integer(Slot slot, long value, Bytes out) {
    if ((value != 0 || slot.optional) && !(canonical && slot.id && value < ID_RANGE)) {
      out.varint(slot.number, value);
    }
  }
}
