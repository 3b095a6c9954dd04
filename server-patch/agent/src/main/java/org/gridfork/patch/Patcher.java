package org.gridfork.patch;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.ClassNode;

/** Applies {@link Edits} to classes as they load. */
public final class Patcher implements ClassFileTransformer {
  private final Instrumentation jvm;

  /** By internal class name; a key that ends in a slash covers a package and all below it. */
  private final Map<String, List<Consumer<ClassNode>>> edits = new ConcurrentHashMap<>();

  Patcher(Instrumentation jvm) {
    this.jvm = jvm;
    jvm.addTransformer(this, true);
  }

  /** Edits a class, or with a name that ends in a dot every class of a package. */
  @SafeVarargs
  public final void edit(String name, Consumer<ClassNode>... changes) {
    edits
        .computeIfAbsent(name.replace('.', '/'), key -> new CopyOnWriteArrayList<>())
        .addAll(Arrays.asList(changes));
  }

  /** Edits the methods of a class that is loaded already. */
  @SafeVarargs
  public final void edit(Class<?> loaded, Consumer<ClassNode>... changes) {
    edit(loaded.getName(), changes);
    try {
      jvm.retransformClasses(loaded);
    } catch (UnmodifiableClassException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    try {
      if ("com/thoughtworks/xstream/XStream".equals(name)) {
        // A fat jar may load its libraries through a class loader of its own.
        Agent.openModules(jvm, loader);
      }
      return name == null ? null : apply(name, bytes);
    } catch (Throwable e) {
      // The JVM would ignore this and run the class unpatched.
      System.err.println("Gridfork cannot patch " + name + ": " + e);
      Runtime.getRuntime().halt(1);
      return null;
    }
  }

  private byte[] apply(String name, byte[] bytes) {
    ClassNode node = null;
    for (int end = name.length(); end > 0; end = name.lastIndexOf('/', end - 2) + 1) {
      List<Consumer<ClassNode>> changes = edits.get(name.substring(0, end));
      if (changes == null) {
        continue;
      }
      if (node == null) {
        node = new ClassNode();
        new ClassReader(bytes).accept(node, 0);
      }
      for (Consumer<ClassNode> change : changes) {
        change.accept(node);
      }
    }
    if (node == null) {
      return null;
    }
    // Computing frames would load classes, so an edit that adds a branch brings its frame.
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    node.accept(writer);
    return writer.toByteArray();
  }
}
