package org.gridfork.server;

import java.util.ConcurrentModificationException;
import java.util.Iterator;
import java.util.Vector;

/** The households' and offices' Vector. Only one thread uses them, so its reads take no lock. */
@SuppressWarnings("serial")
public final class Unlocked extends Vector<Object> {
  /** Doubling from here fits a day's 24 hours or 96 quarters exactly, which most of them hold. */
  private static final int CAPACITY = 12;

  public Unlocked() {
    super(CAPACITY);
  }

  public Unlocked(int capacity) {
    super(capacity);
  }

  static Unlocked of(Object[] elements) {
    Unlocked vector = new Unlocked(0);
    vector.elementData = elements;
    vector.elementCount = elements.length;
    return vector;
  }

  @Override
  public int size() {
    return elementCount;
  }

  @Override
  public Object get(int index) {
    return index < elementCount ? elementData[index] : super.get(index);
  }

  @Override
  public Iterator<Object> iterator() {
    return new Iterator<>() {
      private final int changes = modCount;
      private int next;

      @Override
      public boolean hasNext() {
        return next != elementCount;
      }

      @Override
      public Object next() {
        if (changes != modCount) {
          throw new ConcurrentModificationException();
        }
        return get(next++);
      }
    };
  }
}
