package org.gridfork.patch;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Reaches private members, and classes that a broker's own class loader holds. */
public final class Reflect {
  private static final Map<Class<?>, Map<String, Optional<Field>>> FIELDS =
      new ConcurrentHashMap<>();

  private Reflect() {}

  public static boolean has(Class<?> type, String name) {
    return find(type, name).isPresent();
  }

  /** The field of this name, in any case: protobuf's {@code mwh} is Power TAC's {@code mWh}. */
  public static Field field(Class<?> type, String name) {
    return find(type, name)
        .orElseThrow(() -> new IllegalStateException(type.getName() + " has no field " + name));
  }

  private static Optional<Field> find(Class<?> type, String name) {
    return FIELDS
        .computeIfAbsent(type, key -> new ConcurrentHashMap<>())
        .computeIfAbsent(name, key -> search(type, key));
  }

  private static Optional<Field> search(Class<?> type, String name) {
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      for (Field field : each.getDeclaredFields()) {
        if (field.getName().equalsIgnoreCase(name)) {
          field.setAccessible(true);
          return Optional.of(field);
        }
      }
    }
    return Optional.empty();
  }

  public static Object get(Object target, String name) {
    return get(target, field(target.getClass(), name));
  }

  public static Object get(Object target, Field field) {
    try {
      return field.get(target);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  public static void set(Object target, String name, Object value) {
    try {
      field(target.getClass(), name).set(target, value);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The method of this name and arity; it must not be overloaded in that arity. */
  public static Method method(Class<?> type, String name, int arity) {
    for (Class<?> each = type; each != null; each = each.getSuperclass()) {
      for (Method method : each.getDeclaredMethods()) {
        if (method.getName().equals(name) && method.getParameterCount() == arity) {
          method.setAccessible(true);
          return method;
        }
      }
    }
    throw new IllegalStateException(type.getName() + " has no method " + name);
  }

  /** Calls a method of an object, or a static one of a class. */
  public static Object call(Object target, String name, Object... args) {
    Class<?> type = target instanceof Class ? (Class<?>) target : target.getClass();
    return call(target, method(type, name, args.length), args);
  }

  public static Object call(Object target, Method method, Object... args) {
    try {
      return method.invoke(target, args);
    } catch (InvocationTargetException e) {
      throw Reflect.<RuntimeException>unchecked(e.getCause());
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  @SuppressWarnings("unchecked")
  private static <T extends Throwable> T unchecked(Throwable cause) throws T {
    throw (T) cause;
  }
}
