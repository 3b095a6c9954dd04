package org.gridfork.patch;

import java.lang.instrument.Instrumentation;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.gridfork.broker.BrokerPatch;

/** The entry point: {@code -javaagent:gridfork-agent.jar=server} or {@code =broker}. */
public final class Agent {
  private Agent() {}

  public static void premain(String side, Instrumentation jvm) throws Exception {
    openModules(jvm, ClassLoader.getSystemClassLoader());
    Patcher patcher = new Patcher(jvm);
    Common.install(patcher);
    if (side.equals("server")) {
      // By name, because this class must load on Java 8.
      Class.forName("org.gridfork.server.ServerPatch")
          .getMethod("install", Patcher.class)
          .invoke(null, patcher);
    } else {
      BrokerPatch.install(patcher);
    }
  }

  /** XStream reflects on these packages, and Java 8 would reject {@code --add-opens}. */
  static void openModules(Instrumentation jvm, ClassLoader loader) throws Exception {
    if (!System.getProperty("java.specification.version").startsWith("1.")) {
      Object to = ClassLoader.class.getMethod("getUnnamedModule").invoke(loader);
      open(jvm, to, "java.base", "java.util", "java.lang", "java.lang.reflect", "java.text");
      open(jvm, to, "java.desktop", "java.awt.font");
    }
  }

  private static void open(Instrumentation jvm, Object unnamed, String name, String... packages)
      throws Exception {
    Class<?> layers = Class.forName("java.lang.ModuleLayer");
    Object layer = layers.getMethod("boot").invoke(null);
    Object module =
        ((Optional<?>) layers.getMethod("findModule", String.class).invoke(layer, name))
            .orElse(null);
    if (module == null) {
      return;
    }
    Map<String, Set<Object>> opens = new HashMap<>();
    for (String each : packages) {
      opens.put(each, Collections.singleton(unnamed));
    }
    Set<?> none = Collections.emptySet();
    Map<?, ?> empty = Collections.emptyMap();
    Instrumentation.class
        .getMethod(
            "redefineModule",
            module.getClass(),
            Set.class,
            Map.class,
            Map.class,
            Set.class,
            Map.class)
        .invoke(jvm, module, none, empty, opens, none, empty);
  }
}
