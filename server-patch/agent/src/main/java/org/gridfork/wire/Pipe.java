package org.gridfork.wire;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * One end of the named pipes between the server and a broker. Unlike a JMS connection it has no
 * thread, timer or network state for a pause or a restore to upset.
 */
public final class Pipe {
  /**
   * Far above a real turn, and small enough that a runaway broker cannot fill the server's heap.
   */
  private static final int MAX_BYTES = 16 << 20;

  /** A {@code Batch} whose messages are still encoded. */
  public static final class Frame {
    public Long seed;
    public final List<byte[]> adopted = new ArrayList<>();
    public final List<byte[]> messages = new ArrayList<>();
  }

  private final RandomAccessFile in;
  private final RandomAccessFile out;
  private final Bytes buffer = new Bytes();
  private byte[] received = new byte[0];

  public Pipe(String reads, String writes) throws IOException {
    File pipes = new File(System.getenv("GROUP_DIR"), "pipes");
    // Open both ways, so that neither opening nor a frozen peer blocks or ends the stream.
    in = new RandomAccessFile(new File(pipes, reads), "rw");
    out = new RandomAccessFile(new File(pipes, writes), "rw");
  }

  /** The end of the broker that this JVM plays. */
  public static Pipe ofBroker() throws IOException {
    String place = System.getProperty("gridfork.place");
    return new Pipe(place + ".mail", place + ".answers");
  }

  /** A broker's first frame. */
  public void logIn(String username) throws IOException {
    Proto.Message.Builder login = Proto.Message.newBuilder();
    login.getBrokerAuthenticationBuilder().setUsername(username);
    Frame first = new Frame();
    first.messages.add(login.build().toByteArray());
    write(first);
  }

  public void write(Frame frame) throws IOException {
    buffer.clear();
    if (frame.seed != null) {
      buffer.fixed64(Proto.Batch.SEED_FIELD_NUMBER, frame.seed);
    }
    frame.adopted.forEach(each -> buffer.bytes(Proto.Batch.ADOPTED_FIELD_NUMBER, each));
    frame.messages.forEach(each -> buffer.bytes(Proto.Batch.MESSAGES_FIELD_NUMBER, each));
    out.write(ByteBuffer.allocate(Integer.BYTES).putInt(buffer.size()).array());
    out.write(buffer.array(), 0, buffer.size());
  }

  public Frame read() throws IOException {
    byte[] head = new byte[Integer.BYTES];
    in.readFully(head);
    int size = ByteBuffer.wrap(head).getInt();
    if (size < 0 || size > MAX_BYTES) {
      throw new IOException("sent more than " + (MAX_BYTES >> 20) + " MB in one timeslot");
    }
    if (size > received.length) {
      received = new byte[size];
    }
    in.readFully(received, 0, size);
    Frame frame = new Frame();
    CodedInputStream fields = CodedInputStream.newInstance(received, 0, size);
    for (int tag = fields.readTag(); tag != 0; tag = fields.readTag()) {
      int number = WireFormat.getTagFieldNumber(tag);
      if (number == Proto.Batch.SEED_FIELD_NUMBER) {
        frame.seed = fields.readFixed64();
      } else {
        (number == Proto.Batch.ADOPTED_FIELD_NUMBER ? frame.adopted : frame.messages)
            .add(fields.readByteArray());
      }
    }
    return frame;
  }
}
