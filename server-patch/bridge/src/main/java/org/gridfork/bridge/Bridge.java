package org.gridfork.bridge;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import javax.jms.JMSException;
import javax.jms.Message;
import javax.jms.TextMessage;
import org.gridfork.patch.Reflect;
import org.gridfork.wire.Bytes;
import org.gridfork.wire.Decoder;
import org.gridfork.wire.Encoder;
import org.gridfork.wire.Pipe;
import org.powertac.common.Competition;
import org.powertac.common.TariffSpecification;
import org.powertac.common.XMLMessageConverter;
import org.powertac.common.msg.BrokerAccept;
import org.powertac.common.msg.BrokerAuthentication;
import org.powertac.common.msg.SimEnd;
import org.powertac.common.msg.TariffRevoke;
import org.powertac.common.msg.TimeslotComplete;
import org.powertac.common.msg.TimeslotUpdate;
import org.powertac.common.repo.CustomerRepo;
import org.powertac.common.repo.TariffRepo;
import org.powertac.samplebroker.core.BrokerRunner;
import org.powertac.samplebroker.core.JmsManagementService;
import org.powertac.samplebroker.core.MessageDispatcher;
import org.powertac.util.ProxyAuthenticator;
import org.springframework.context.ApplicationContext;
import org.springframework.jms.JmsException;

/**
 * One game on somebody else's server: broker-core's JMS and XML on one side, and protobuf on a pipe
 * on the other.
 *
 * <p>It leaves out broker-core's PowerTacBroker, which derives the timeslot from this machine's
 * clock and abandons the game where that is ahead of the server's. The other end of the pipe goes
 * by the server's messages alone, and decides how long to wait.
 */
public final class Bridge {
  private interface Task {
    void run() throws Exception;
  }

  private static final int RETRY_S = 1;

  private final ApplicationContext beans = BrokerRunner.getApplicationContext();
  private final XMLMessageConverter xml = beans.getBean(XMLMessageConverter.class);
  private final MessageDispatcher router = beans.getBean(MessageDispatcher.class);
  private final TariffRepo tariffs = beans.getBean(TariffRepo.class);
  private final Encoder encoder = new Encoder(Bridge.class.getClassLoader(), false);
  private final Decoder decoder = new Decoder(Bridge.class.getClassLoader(), beans::getBean);
  private final Pipe pipe = new Pipe("bridge.answers", "bridge.mail");
  private final CountDownLatch accepted = new CountDownLatch(1);
  private final Bytes buffer = new Bytes();

  /** Mail waits here for a slow policy: the server disables a broker whose own queue grows long. */
  private final BlockingQueue<Pipe.Frame> waiting = new LinkedBlockingQueue<>();

  private final Properties settings = new Properties();
  private final String name;
  private Pipe.Frame mail = new Pipe.Frame();
  private volatile String key;

  private Bridge(Path config) throws IOException, ReflectiveOperationException {
    try (InputStream in = Files.newInputStream(config)) {
      settings.load(in);
    }
    name = settings.getProperty("name");
  }

  public static void main(String[] args) {
    new ProxyAuthenticator(true);
    vital(() -> {
      Bridge bridge = new Bridge(Path.of(args[0]));
      new Thread(() -> vital(bridge::deliver)).start();
      bridge.logIn();
      bridge.answer();
    });
  }

  private static void vital(Task task) {
    try {
      task.run();
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private void logIn() throws InterruptedException {
    JmsManagementService jms = beans.getBean(JmsManagementService.class);
    jms.init(settings.getProperty("url"), settings.getProperty("server_queue"));
    BrokerAuthentication login = new BrokerAuthentication(name, settings.getProperty("password"));
    boolean listening = false;
    String said = "";
    do {
      String news = "The server at this address has been asked to let '" + name + "' in";
      try {
        login.setBrokerTime(System.currentTimeMillis());
        router.sendMessage(login);
        if (!listening) { // not earlier, since a listener that finds no server rests for long
          jms.registerMessageListener(this::received, settings.getProperty("queue"));
          listening = true;
        }
      } catch (JmsException e) {
        news = "Cannot reach the server: " + e.getMostSpecificCause();
      }
      if (!news.equals(said)) {
        System.err.println(said = news);
      }
    } while (!accepted.await(RETRY_S, TimeUnit.SECONDS));
  }

  private void deliver() throws IOException, InterruptedException {
    while (true) {
      pipe.write(waiting.take());
    }
  }

  private void answer() throws IOException {
    while (true) {
      try {
        for (byte[] bytes : pipe.read().messages) {
          router.sendRawMessage(key + toXml(bytes));
        }
      } catch (JmsException e) { // the connection may come back, and the listener with it
        System.err.println("A timeslot's moves are lost: " + e.getMostSpecificCause());
      }
    }
  }

  private synchronized String toXml(byte[] bytes) {
    Object message = decoder.read(bytes);
    file(message);
    return xml.toXML(message);
  }

  private synchronized void received(Message text) {
    Object message;
    try {
      message = xml.fromXML(((TextMessage) text).getText());
    } catch (JMSException | RuntimeException e) {
      System.err.println("Skipped an unreadable message: " + e.toString().lines().toList().get(0));
      return;
    }
    if (message instanceof BrokerAccept accept) {
      key = accept.getKey();
      accepted.countDown();
    }
    // Whatever comes before the login is left over from an earlier one.
    if (key != null && encoder.type(message) != 0) {
      file(message);
      buffer.clear();
      encoder.write(message, isPrivate(message) ? name : "", buffer);
      mail.messages.add(buffer.copy());
      if (message instanceof BrokerAccept
          || message instanceof TimeslotUpdate
          || message instanceof TimeslotComplete
          || message instanceof SimEnd) {
        waiting.add(mail);
        mail = new Pipe.Frame();
      }
    }
  }

  /** Later XML refers to customers and tariffs by id, and XStream looks them up. */
  private void file(Object message) {
    if (message instanceof Competition game) {
      Competition.setCurrent(game);
      game.getCustomers().forEach(beans.getBean(CustomerRepo.class)::add);
    } else if (message instanceof TariffSpecification spec
        && tariffs.findSpecificationById(spec.getId()) == null) {
      tariffs.addSpecification(spec);
    }
  }

  /** JMS does not say. Only tariffs and their revocations name a broker and yet go to everyone. */
  private static boolean isPrivate(Object message) {
    return message instanceof BrokerAccept
        || Reflect.has(message.getClass(), "broker")
            && !(message instanceof TariffSpecification || message instanceof TariffRevoke);
  }
}
