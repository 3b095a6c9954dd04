package org.gridfork.server;

import io.grpc.InsecureServerCredentials;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.gridfork.wire.Proto;

/** The gRPC service, on a Unix socket in the server's folder. */
final class Spy {
  private interface Handler {
    byte[] answer(byte[] request) throws IOException;
  }

  private static final Metadata.Key<byte[]> BROKER =
      Metadata.Key.of("broker-bin", Metadata.BINARY_BYTE_MARSHALLER);

  /** Turns are put together from messages that are encoded already. */
  private static final MethodDescriptor.Marshaller<byte[]> BYTES =
      new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(byte[] value) {
          return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
          try {
            return stream.readAllBytes();
          } catch (IOException e) {
            throw new UncheckedIOException(e);
          }
        }
      };

  private final BlockingQueue<Runnable> calls = new LinkedBlockingQueue<>();
  private final ServerServiceDefinition.Builder service =
      ServerServiceDefinition.builder("gridfork.Spy");
  private final Server server;

  Spy(LockStep game) throws IOException {
    add("Advance", calls::add, request -> game.advance(Proto.Step.parseFrom(request)));
    add("Deliver", calls::add, request -> game.deliver(Proto.Delivery.parseFrom(request)));
    add("Translate", calls::add, request -> game.translate(Proto.Translation.parseFrom(request)));
    add("Look", Runnable::run, request -> game.status().toByteArray());
    // Plain NIO: the native transport maps a library that it then deletes, which CRIU refuses.
    EventLoopGroup loop = new NioEventLoopGroup(1);
    server =
        NettyServerBuilder.forAddress(
                UnixDomainSocketAddress.of("spy.sock"), InsecureServerCredentials.create())
            .channelType(NioServerDomainSocketChannel.class)
            .withChildOption(ChannelOption.SO_KEEPALIVE, null)
            .bossEventLoopGroup(loop)
            .workerEventLoopGroup(loop)
            .directExecutor()
            .keepAliveTime(Long.MAX_VALUE, TimeUnit.NANOSECONDS)
            .maxInboundMessageSize(64 << 20)
            .addService(service.build())
            .build()
            .start();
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
    service.addMethod(
        MethodDescriptor.newBuilder(BYTES, BYTES)
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("gridfork.Spy/" + name)
            .build(),
        ServerCalls.asyncUnaryCall(
            (request, reply) -> executor.execute(() -> answer(handler, request, reply))));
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
