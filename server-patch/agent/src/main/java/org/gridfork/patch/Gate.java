package org.gridfork.patch;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;

/**
 * Where a JVM that has started up learns which game it plays. Until then it serves any, so copies
 * of it can begin other games.
 */
public final class Gate {
  private static final File WAITING = new File("waiting");
  private static final File GO = new File("go");

  private Gate() {}

  /** Whether this JVM was started without its game. */
  public static boolean ahead() {
    return Boolean.getBoolean("gridfork.gate");
  }

  /** Waits for the game's system properties. */
  public static void pass() throws IOException, InterruptedException {
    WAITING.createNewFile();
    while (!GO.exists()) {
      Thread.sleep(5);
    }
    try (InputStream in = new FileInputStream(GO)) {
      System.getProperties().load(in);
    }
    // Every snapshot and branch would get a copy of them.
    WAITING.delete();
    GO.delete();
  }
}
