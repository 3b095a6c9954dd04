package org.gridfork.wire;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.TreeSet;
import java.util.function.Function;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Shape.Slot;

/**
 * Reads {@code Message}s into the objects that XStream would make of their XML: no constructor
 * runs, so no id is used up, and brokers, customers and tariffs are looked up in this JVM's
 * repositories.
 */
public final class Decoder {
  private final Shape messages;
  private final MethodHandle allocate;
  private final Constructor<?> instant;
  private final Function<Object, Object> brokers;
  private final Function<Object, Object> customers;
  private final Function<Object, Object> tariffs;

  public Decoder(ClassLoader loader, Function<String, Object> beans)
      throws ReflectiveOperationException {
    messages = new Shape(Proto.Message.getDescriptor(), loader);
    Class<?> unsafe = Class.forName("sun.misc.Unsafe");
    allocate =
        MethodHandles.lookup()
            .unreflect(unsafe.getMethod("allocateInstance", Class.class))
            .bindTo(Reflect.get(null, Reflect.field(unsafe, "theUnsafe")));
    instant = Shape.load("org.joda.time.Instant", loader).getConstructor(long.class);
    brokers = lookup(beans.apply("brokerRepo"), "findOrCreateByUsername");
    customers = lookup(beans.apply("customerRepo"), "findById");
    tariffs = lookup(beans.apply("tariffRepo"), "findSpecificationById");
  }

  private static Function<Object, Object> lookup(Object repo, String name) {
    Method method = Reflect.method(repo.getClass(), name, 1);
    return key -> Reflect.call(repo, method, key);
  }

  public Object read(byte[] message) {
    try {
      return fields(messages, CodedInputStream.newInstance(message));
    } catch (Throwable e) {
      throw new IllegalArgumentException("unreadable message: " + e, e);
    }
  }

  private Object nested(Shape shape, CodedInputStream in) throws Throwable {
    int limit = in.pushLimit(in.readRawVarint32());
    Object value = fields(shape, in);
    in.popLimit(limit);
    return value;
  }

  private Object fields(Shape shape, CodedInputStream in) throws Throwable {
    if (shape.type == Properties.class) {
      Properties properties = new Properties();
      properties.putAll(Proto.Properties.parseFrom(in).getValuesMap());
      return properties;
    }
    Object target = shape.choices == null ? blank(shape) : null;
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      int number = WireFormat.getTagFieldNumber(tag);
      Slot slot = number < shape.byNumber.length ? shape.byNumber[number] : null;
      if (slot == null) {
        in.skipField(tag);
      } else if (shape.choices != null) {
        target = nested(slot.shape, in);
      } else {
        field(slot, tag, target, in);
      }
    }
    return target;
  }

  /** An object with the values that protobuf leaves off the wire. */
  private Object blank(Shape shape) throws Throwable {
    Object target = (Object) allocate.invokeExact(shape.type);
    for (Slot slot : shape.slots) {
      if (slot.kind == Shape.Kind.ENUM) {
        slot.field.set(target, slot.constants.get(0));
      } else if (slot.kind == Shape.Kind.STRING && !slot.optional) {
        slot.field.set(target, "");
      } else if (slot.kind == Shape.Kind.INSTANT && !slot.optional) {
        slot.field.set(target, instant.newInstance(0L));
      } else if (slot.field.getType() == TreeSet.class) {
        // XML keeps this one when it is empty; other empty collections arrive as null.
        slot.field.set(target, new TreeSet<>());
      }
    }
    return target;
  }

  private void field(Slot slot, int tag, Object target, CodedInputStream in) throws Throwable {
    switch (slot.kind) {
      case INT:
        slot.field.setInt(target, in.readInt32());
        break;
      case LONG:
        slot.field.setLong(target, in.readInt64());
        break;
      case DOUBLE:
        slot.field.setDouble(target, in.readDouble());
        break;
      case OBJECTS:
        collection(slot, target).add(nested(slot.shape, in));
        break;
      case STRINGS:
        collection(slot, target).add(in.readString());
        break;
      case LONGS:
        longs(tag, collection(slot, target), in);
        break;
      default:
        slot.field.set(target, value(slot, in));
    }
  }

  private Object value(Slot slot, CodedInputStream in) throws Throwable {
    switch (slot.kind) {
      case BOOL:
        return in.readBool();
      case BOXED_DOUBLE:
        return in.readDouble();
      case STRING:
        return in.readString();
      case ENUM:
        return slot.constants.get(in.readEnum());
      case INSTANT:
        return instant.newInstance(in.readInt64());
      case BROKER:
        return brokers.apply(in.readString());
      case CUSTOMER:
        return customers.apply(in.readInt64());
      case TARIFF:
        return tariffs.apply(in.readInt64());
      case DOUBLES:
        double[] values = new double[in.readRawVarint32() / Double.BYTES];
        for (int index = 0; index < values.length; index++) {
          values[index] = in.readDouble();
        }
        return values;
      default:
        return nested(slot.shape, in);
    }
  }

  private static void longs(int tag, Collection<Object> into, CodedInputStream in)
      throws IOException {
    if (WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_VARINT) {
      into.add(in.readInt64());
      return;
    }
    int limit = in.pushLimit(in.readRawVarint32());
    while (!in.isAtEnd()) {
      into.add(in.readInt64());
    }
    in.popLimit(limit);
  }

  @SuppressWarnings("unchecked")
  private static Collection<Object> collection(Slot slot, Object target)
      throws IllegalAccessException {
    if (slot.field.get(target) == null) {
      boolean list = List.class.isAssignableFrom(slot.field.getType());
      slot.field.set(target, list ? new ArrayList<>() : new TreeSet<>());
    }
    return (Collection<Object>) slot.field.get(target);
  }
}
