package org.gridfork.wire;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** Writes protobuf in one pass: CodedOutputStream needs every nested length beforehand. */
public final class Bytes {
  private byte[] data = new byte[1 << 12];
  private int size;

  public byte[] array() {
    return data;
  }

  public int size() {
    return size;
  }

  public void clear() {
    size = 0;
  }

  public byte[] copy() {
    return Arrays.copyOf(data, size);
  }

  public void varint(int field, long value) {
    varint(field << 3);
    varint(value);
  }

  public void fixed64(int field, long value) {
    varint(field << 3 | 1);
    fixed64(value);
  }

  public void string(int field, String value) {
    bytes(field, value.getBytes(StandardCharsets.UTF_8));
  }

  public void bytes(int field, byte[] value) {
    varint(field << 3 | 2);
    varint(value.length);
    reserve(value.length);
    System.arraycopy(value, 0, data, size, value.length);
    size += value.length;
  }

  /** Starts a nested value; the result goes to {@link #close}. */
  public int open(int field) {
    varint(field << 3 | 2);
    varint(0);
    return size;
  }

  public void close(int start) {
    int length = size - start;
    int extra = (31 - Integer.numberOfLeadingZeros(length | 1)) / 7;
    if (extra > 0) {
      reserve(extra + 10);
      System.arraycopy(data, start, data, start + extra, length);
    }
    size = start - 1;
    varint(length);
    size += length;
  }

  void varint(long value) {
    reserve(10);
    while ((value & ~0x7FL) != 0) {
      data[size++] = (byte) (value | 0x80);
      value >>>= 7;
    }
    data[size++] = (byte) value;
  }

  void fixed64(long value) {
    reserve(8);
    byte[] to = data;
    int at = size;
    for (int index = 0; index < 8; index++, value >>>= 8) {
      to[at + index] = (byte) value;
    }
    size = at + 8;
  }

  private void reserve(int more) {
    if (size + more > data.length) {
      data = Arrays.copyOf(data, 2 * (size + more));
    }
  }
}
