package org.gridfork.rpc;

import io.grpc.InsecureServerCredentials;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioServerDomainSocketChannel;
import io.grpc.stub.ServerCalls;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.util.concurrent.TimeUnit;

/**
 * A gRPC service on a Unix socket, which CRIU can freeze. Its methods run on the one I/O thread.
 */
public final class Endpoint {
  /** Replies are put together from messages that are encoded already. */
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

  private final String name;
  private final ServerServiceDefinition.Builder service;

  public Endpoint(String name) {
    this.name = name;
    service = ServerServiceDefinition.builder(name);
  }

  public Endpoint add(String method, ServerCalls.UnaryMethod<byte[], byte[]> handler) {
    service.addMethod(
        MethodDescriptor.newBuilder(BYTES, BYTES)
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName(name + "/" + method)
            .build(),
        ServerCalls.asyncUnaryCall(handler));
    return this;
  }

  public Server start(String socket) throws IOException {
    // Plain NIO: the native transport maps a library that it then deletes, which CRIU refuses.
    EventLoopGroup loop = new MultiThreadIoEventLoopGroup(1, NioIoHandler.newFactory());
    return NettyServerBuilder.forAddress(
            UnixDomainSocketAddress.of(socket), InsecureServerCredentials.create())
        .channelType(NioServerDomainSocketChannel.class)
        .withChildOption(ChannelOption.SO_KEEPALIVE, null)
        .bossEventLoopGroup(loop)
        .workerEventLoopGroup(loop)
        .directExecutor()
        .keepAliveTime(Long.MAX_VALUE, TimeUnit.NANOSECONDS)
        .permitKeepAliveTime(0, TimeUnit.SECONDS)
        .permitKeepAliveWithoutCalls(true)
        .maxInboundMessageSize(64 << 20)
        .addService(service.build())
        .build()
        .start();
  }
}
