package org.gridfork.wire;

import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.gridfork.patch.Reflect;

/** A protobuf message type beside the Power TAC class of the same name. */
final class Shape {
  enum Kind {
    INT,
    LONG,
    DOUBLE,
    BOOL,
    BOXED_DOUBLE,
    STRING,
    ENUM,
    INSTANT,
    BROKER,
    CUSTOMER,
    TARIFF,
    OBJECT,
    DOUBLES,
    LONGS,
    STRINGS,
    OBJECTS
  }

  /** A protobuf field beside the Java field of the same name. */
  static final class Slot {
    int number;
    Kind kind;
    Field field;
    Shape shape;
    boolean optional;

    /** A wall-clock time or a login key. */
    boolean incidental;

    boolean id;
    final List<Object> constants = new ArrayList<>();
    final Map<Object, Integer> numbers = new IdentityHashMap<>();
  }

  final Class<?> type;
  final Slot[] slots;
  final Slot[] byNumber = new Slot[64];

  /** For a message that is one of several: the choices by class. Null otherwise. */
  final Map<Class<?>, Slot> choices;

  // Messages come in runs of one class.
  private Class<?> lastClass;
  private Slot lastChoice;

  Shape(Descriptor message, ClassLoader loader) {
    boolean union = !message.getRealOneofs().isEmpty();
    type = union ? null : find(message.getName(), loader);
    choices = union ? new HashMap<>() : null;
    List<Slot> found = new ArrayList<>();
    for (FieldDescriptor each :
        union ? message.getRealOneofs().get(0).getFields() : message.getFields()) {
      if (each.isMapField()) {
        continue;
      }
      Slot slot = new Slot();
      slot.number = each.getNumber();
      if (each.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
        slot.shape = new Shape(each.getMessageType(), loader);
      }
      if (union) {
        choices.put(slot.shape.type, slot);
      } else if (!bind(slot, each)) {
        continue;
      }
      found.add(slot);
      byNumber[slot.number] = slot;
    }
    slots = found.toArray(new Slot[0]);
  }

  /** The choice that holds this object, or null. */
  Slot choose(Object value) {
    if (value.getClass() != lastClass) {
      lastClass = value.getClass();
      lastChoice = null;
      for (Class<?> each = lastClass;
          lastChoice == null && each != null;
          each = each.getSuperclass()) {
        lastChoice = choices.get(each);
      }
    }
    return lastChoice;
  }

  /** False where an older broker-core lacks the field. */
  private boolean bind(Slot slot, FieldDescriptor proto) {
    String name = proto.getName();
    if (!Reflect.has(type, name.replace("_", ""))) {
      return false;
    }
    slot.field = Reflect.field(type, name.replace("_", ""));
    slot.kind = kind(proto, slot.field.getType());
    slot.optional = proto.hasPresence();
    slot.incidental = name.matches("key|server_time|broker_time|start");
    slot.id = name.matches("id|tariff_id|update_id|order_id|rate_id|tariff_spec");
    if (slot.kind == Kind.ENUM) {
      for (EnumValueDescriptor value : proto.getEnumType().getValues()) {
        Field constant = Reflect.field(slot.field.getType(), javaName(slot.field.getType(), value));
        slot.constants.add(Reflect.get(null, constant));
        slot.numbers.put(Reflect.get(null, constant), value.getNumber());
      }
    }
    return true;
  }

  /**
   * PowerType is a class of UPPER_CASE constants; the true enums with several words use camelCase.
   */
  private static String javaName(Class<?> type, EnumValueDescriptor value) {
    return type.isEnum() ? value.getName().replace("_", "") : value.getName();
  }

  private static Kind kind(FieldDescriptor proto, Class<?> java) {
    boolean many = proto.isRepeated();
    switch (proto.getJavaType()) {
      case INT:
        return Kind.INT;
      case BOOLEAN:
        return Kind.BOOL;
      case ENUM:
        return Kind.ENUM;
      case MESSAGE:
        return many ? Kind.OBJECTS : Kind.OBJECT;
      case DOUBLE:
        return many ? Kind.DOUBLES : java.isPrimitive() ? Kind.DOUBLE : Kind.BOXED_DOUBLE;
      case STRING:
        return many ? Kind.STRINGS : java == String.class ? Kind.STRING : Kind.BROKER;
      default:
        switch (java.getSimpleName()) {
          case "Instant":
            return Kind.INSTANT;
          case "CustomerInfo":
            return Kind.CUSTOMER;
          case "TariffSpecification":
            return Kind.TARIFF;
          default:
            return many ? Kind.LONGS : Kind.LONG;
        }
    }
  }

  private static Class<?> find(String name, ClassLoader loader) {
    if (name.equals("Properties")) {
      return Properties.class;
    }
    String inMsg = "org.powertac.common.msg." + name;
    boolean there = loader.getResource(inMsg.replace('.', '/') + ".class") != null;
    return load(there ? inMsg : "org.powertac.common." + name, loader);
  }

  static Class<?> load(String name, ClassLoader loader) {
    try {
      return Class.forName(name, true, loader);
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(e);
    }
  }
}
