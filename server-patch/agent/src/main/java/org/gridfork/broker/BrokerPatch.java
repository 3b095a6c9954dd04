package org.gridfork.broker;

import static org.gridfork.patch.Edits.after;
import static org.gridfork.patch.Edits.afterInJdk;
import static org.gridfork.patch.Edits.before;
import static org.gridfork.patch.Edits.instantiate;
import static org.gridfork.patch.Edits.replace;

import java.util.Random;
import org.gridfork.patch.Gate;
import org.gridfork.patch.Patcher;
import org.gridfork.patch.QuietLogs;

/** What changes in a broker built on broker-core 1.7 to 1.9. */
public final class BrokerPatch {
  private static final String CORE = "org.powertac.samplebroker.core.";
  private static final String TURNS = "org.gridfork.broker.Turns.";
  private static final String GENERATORS = "org.gridfork.broker.Generators.";

  private BrokerPatch() {}

  public static void install(Patcher patcher) {
    patcher.edit(CORE + "PowerTacBroker", replace("run()", TURNS + "play"));
    if (Gate.ahead()) {
      patcher.edit(CORE + "PowerTacBroker", before("startSession", GENERATORS + "learnGame", 0));
    }
    patcher.edit(
        CORE + "MessageDispatcher",
        replace("sendMessage", TURNS + "send"),
        replace("sendRawMessage", TURNS + "sendXml"),
        instantiate("java.util.HashSet", "java.util.LinkedHashSet"));
    patcher.edit(
        Random.class,
        afterInJdk("<init>(J)", Generators.Made.class),
        afterInJdk("<init>()", Generators.MadeUnseeded.class));
    for (String name :
        "Well512a Well1024a Well19937a Well19937c Well44497a Well44497b MersenneTwister ISAACRandom"
            .split(" ")) {
      patcher.edit(
          "org.apache.commons.math3.random." + name,
          after("<init>", GENERATORS + "made"),
          after("<init>()", GENERATORS + "madeUnseeded"));
    }
    patcher.edit(CORE, QuietLogs::edit);
    patcher.edit("org.powertac.common.", QuietLogs::edit);
    Generators.start();
  }
}
