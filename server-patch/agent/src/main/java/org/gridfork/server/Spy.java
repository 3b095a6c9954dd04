package org.gridfork.server;

import io.grpc.Metadata;
import io.grpc.Server;
import io.grpc.Status;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.gridfork.rpc.Endpoint;
import org.gridfork.wire.Proto;

/** The gRPC service, on a Unix socket in the server's folder. */
final class Spy {
  private interface Handler {
    byte[] answer(byte[] request) throws IOException;
  }

  private static final Metadata.Key<byte[]> BROKER =
      Metadata.Key.of("broker-bin", Metadata.BINARY_BYTE_MARSHALLER);

  private final BlockingQueue<Runnable> calls = new LinkedBlockingQueue<>();
  private final Endpoint service = new Endpoint("gridfork.Spy");
  private final Server server;

  Spy(LockStep game) throws IOException {
    add("Advance", calls::add, request -> game.advance(Proto.Step.parseFrom(request)));
    add("Deliver", calls::add, request -> game.deliver(Proto.Delivery.parseFrom(request)));
    add("Translate", calls::add, request -> game.translate(Proto.Translation.parseFrom(request)));
    add("Look", Runnable::run, _ -> game.status().toByteArray());
    server = service.start("spy.sock");
    Files.createFile(Path.of("ready"));
  }

  /** Runs the next call on the simulation's thread. */
  void serveOne() throws InterruptedException {
    calls.take().run();
  }

  void close() throws InterruptedException {
    server.shutdown().awaitTermination(5, TimeUnit.SECONDS);
  }

  private void add(String name, Executor executor, Handler handler) {
    service.add(name, (request, reply) -> executor.execute(() -> answer(handler, request, reply)));
  }

  private static void answer(Handler handler, byte[] request, StreamObserver<byte[]> reply) {
    try {
      reply.onNext(handler.answer(request));
      reply.onCompleted();
    } catch (Place.Foul e) {
      Metadata who = new Metadata();
      who.put(BROKER, e.broker.getBytes(StandardCharsets.UTF_8));
      reply.onError(Status.ABORTED.withDescription(e.getMessage()).asException(who));
    } catch (Throwable e) {
      e.printStackTrace();
      reply.onError(Status.INTERNAL.withDescription(e.toString()).asException());
    }
  }
}
