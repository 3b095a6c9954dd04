package org.gridfork.rpc;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.WireFormat;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.gridfork.patch.Keys;
import org.gridfork.wire.Bytes;
import org.gridfork.wire.Pipe;
import org.gridfork.wire.Proto;
import org.gridfork.wire.SeatProto.Answer;
import org.gridfork.wire.SeatProto.Prompt;

/**
 * Runs a scenario's command and serves it the Seat service. To the server it is a broker on a pipe.
 * It shares the program's user and container, so the connection never leaves what is frozen, and
 * the program can reach nothing through it that a jar could not.
 *
 * <p>Arguments: the broker's name, the folder of its files, and its command.
 */
public final class Relay {
  private static final String SOCKET = "seat.sock";

  private final BlockingQueue<byte[]> answers = new LinkedBlockingQueue<>();
  private final AtomicReference<StreamObserver<byte[]>> open = new AtomicReference<>();
  private final Bytes prompt = new Bytes();
  private final String name;
  private Stamper stamper;
  private int timeslot;
  private volatile boolean over;

  private Relay(String name) {
    this.name = name;
  }

  public static void main(String[] args) {
    try {
      Relay relay = new Relay(args[0]);
      furnish(Path.of(args[1]));
      NoRings.apply();
      new Endpoint("gridfork.Seat").add("Play", relay::called).start(SOCKET);
      relay.launch(List.of(args).subList(2, args.length));
      relay.play();
    } catch (IllegalArgumentException e) {
      end(e.getMessage());
    } catch (Throwable e) {
      end(e.toString());
    }
  }

  /**
   * Links spare every branch a copy. An engine that contains nothing leaves the originals writable,
   * and then the program gets copies.
   */
  private static void furnish(Path files) throws IOException {
    boolean copy = Files.isWritable(files);
    try (Stream<Path> paths = Files.walk(files, copy ? Integer.MAX_VALUE : 1)) {
      for (Path path : paths.skip(1).toList()) {
        if (copy) {
          Files.copy(path, files.relativize(path));
        } else {
          Files.createSymbolicLink(files.relativize(path), path);
        }
      }
    }
  }

  private void launch(List<String> command) {
    ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
    builder.environment().put("GRIDFORK_SOCKET", SOCKET);
    try {
      builder.start().onExit().thenAccept(this::exited);
    } catch (IOException e) {
      end(e.getMessage());
    }
  }

  private void exited(Process program) {
    if (!over) {
      end("the program ended with status " + program.exitValue());
    }
    answers.add(new byte[0]); // it need not answer the last timeslot
  }

  private void called(byte[] answer, StreamObserver<byte[]> reply) {
    if (!open.compareAndSet(null, reply)) {
      end("the program called Play before its last call had returned");
    }
    ((ServerCallStreamObserver<byte[]>) reply).setOnCancelHandler(() -> cancelled(reply));
    answers.add(answer);
  }

  private void cancelled(StreamObserver<byte[]> reply) {
    if (open.get() == reply && !over) {
      // A crash cancels the call too, and its status says more.
      CompletableFuture.delayedExecutor(1, TimeUnit.SECONDS)
          .execute(() -> end("the program gave up its call of Play, which must have no deadline"));
    }
  }

  private void play() throws IOException, InterruptedException {
    Pipe pipe = Pipe.ofBroker();
    if (!nextAnswer().isEmpty()) {
      end("the first call of Play only logs in, and must have no messages");
    }
    pipe.logIn(name);
    while (true) {
      byte[] next = prompt(pipe.read());
      StreamObserver<byte[]> reply = open.getAndSet(null);
      reply.onNext(next);
      reply.onCompleted();
      Pipe.Frame frame = new Pipe.Frame();
      stamper.stamp(nextAnswer()).forEach(each -> frame.messages.add(each.toByteArray()));
      pipe.write(frame);
    }
  }

  private List<Proto.Message> nextAnswer() throws InterruptedException {
    try {
      return Answer.parseFrom(answers.take()).getMessagesList();
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalArgumentException("the program sent no valid Answer: " + e.getMessage(), e);
    }
  }

  private byte[] prompt(Pipe.Frame mail) throws IOException {
    prompt.clear();
    mail.adopted.forEach(each -> prompt.bytes(Prompt.ADOPTED_FIELD_NUMBER, each));
    for (byte[] each : mail.messages) {
      prompt.bytes(Prompt.MESSAGES_FIELD_NUMBER, each);
      // The body comes first, so most messages need no parsing.
      switch (WireFormat.getTagFieldNumber(CodedInputStream.newInstance(each).readTag())) {
        case Proto.Message.BROKER_ACCEPT_FIELD_NUMBER ->
            stamper =
                new Stamper(name, Proto.Message.parseFrom(each).getBrokerAccept().getPrefix());
        case Proto.Message.TS_DONE_FIELD_NUMBER ->
            timeslot = Proto.Message.parseFrom(each).getTsDone().getTimeslotIndex();
        case Proto.Message.SIM_END_FIELD_NUMBER -> over = true;
        default -> {}
      }
    }
    prompt.string(Prompt.BROKER_FIELD_NUMBER, name);
    prompt.varint(Prompt.TIMESLOT_FIELD_NUMBER, timeslot);
    prompt.fixed64(
        Prompt.SEED_FIELD_NUMBER,
        mail.seed != null ? mail.seed : Keys.of(Keys.of(Keys.master(), timeslot), name));
    return prompt.copy();
  }

  private static synchronized void end(String cause) {
    // Or the program's complaints about the lost connection would bury the cause. The handles must
    // be new: an old one holds a start time, which a restore changes.
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    System.err.println("gridfork: " + cause);
    Runtime.getRuntime().halt(1);
  }
}
