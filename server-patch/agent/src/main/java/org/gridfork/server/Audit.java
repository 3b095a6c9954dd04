package org.gridfork.server;

import static org.gridfork.patch.Edits.beforeInJdk;

import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.apache.commons.math3.random.MersenneTwister;
import org.apache.commons.math3.random.Well19937c;

/**
 * Notes every draw that Power TAC's code takes from a stock generator: a keyed one never gets
 * there.
 */
public final class Audit implements Consumer<Object> {
  private static final Set<String> SITES = new TreeSet<>();
  private static boolean installed;

  static void install() {
    if (!installed) {
      installed = true;
      for (Class<?> type : List.of(Random.class, Well19937c.class, MersenneTwister.class)) {
        ServerPatch.patcher.edit(type, beforeInJdk("next(I)", Audit.class));
      }
      for (Class<?> type : List.of(ThreadLocalRandom.class, SplittableRandom.class)) {
        ServerPatch.patcher.edit(type, beforeInJdk("nextSeed", Audit.class));
      }
    }
  }

  static synchronized List<String> take() {
    List<String> sites = List.copyOf(SITES);
    SITES.clear();
    return sites;
  }

  @Override
  public void accept(Object generator) {
    StackWalker.getInstance()
        .walk(frames ->
            frames.filter(frame -> frame.getClassName().startsWith("org.powertac.")).findFirst())
        .filter(frame ->
            !frame.getMethodName().equals("runSimulation")) // gRPC's own, outside any model
        .ifPresent(frame -> note(frame.getClassName() + "." + frame.getMethodName()));
  }

  private static synchronized void note(String site) {
    SITES.add(site);
  }
}
