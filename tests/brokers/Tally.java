package org.powertac.tally;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.powertac.common.Order;
import org.powertac.samplebroker.interfaces.Activatable;
import org.powertac.samplebroker.interfaces.BrokerContext;
import org.powertac.samplebroker.interfaces.Initializable;
import org.springframework.stereotype.Service;

/** Counts its turns in a helper process and in a file, and orders as much as the two counts say. */
@Service
public class Tally implements Initializable, Activatable {
  private static final int PORT = 6311;

  private BrokerContext context;
  private Socket helper;

  /** The helper. */
  public static void main(String[] arguments) throws IOException {
    try (ServerSocket door = new ServerSocket(PORT, 1, InetAddress.getLoopbackAddress())) {
      Files.createFile(Path.of("listening"));
      Socket broker = door.accept();
      for (int count = 1; broker.getInputStream().read() >= 0; count++) {
        broker.getOutputStream().write(count);
      }
    }
  }

  @Override
  public void initialize(BrokerContext context) {
    this.context = context;
  }

  @Override
  public void activate(int timeslot) {
    try {
      if (helper == null) {
        helper = new Socket(InetAddress.getLoopbackAddress(), PORT);
      }
      helper.getOutputStream().write(0);
      Path state = Files.writeString(Path.of("state"), "x", StandardOpenOption.APPEND);
      double mwh = helper.getInputStream().read() + Files.size(state) / 1000.0;
      context.sendMessage(new Order(context.getBroker(), timeslot + 2, mwh, -123.0));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
