package org.gridfork.patch;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.tree.ClassNode;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

class QuietLogsTest {
  /** A game loads only some of them, and a bad edit of another would show in some rare game. */
  @Test
  void everyEditedClassPassesTheVerifier() throws IOException, ClassNotFoundException {
    Map<String, byte[]> edited = new HashMap<>();
    for (Resource each :
        new PathMatchingResourcePatternResolver()
            .getResources("classpath*:org/powertac/**/*.class")) {
      ClassNode node = new ClassNode();
      new ClassReader(each.getInputStream()).accept(node, 0);
      QuietLogs.editKnown(node);
      ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
      node.accept(writer);
      edited.put(node.name.replace('/', '.'), writer.toByteArray());
    }
    ClassLoader loader =
        new ClassLoader(getClass().getClassLoader()) {
          @Override
          protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            byte[] bytes = edited.get(name);
            if (bytes == null) {
              return super.loadClass(name, resolve);
            }
            Class<?> known = findLoadedClass(name);
            return known != null ? known : defineClass(name, bytes, 0, bytes.length);
          }
        };
    assertTrue(edited.size() > 300);
    for (String name : edited.keySet()) {
      loader.loadClass(name).getDeclaredMethods(); // which links it
    }
  }
}
