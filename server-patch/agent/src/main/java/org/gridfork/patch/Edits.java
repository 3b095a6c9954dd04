package org.gridfork.patch;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FieldNode;
import org.objectweb.asm.tree.FrameNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * The few ways in which the patch changes a class.
 *
 * <p>A method is named alone, which covers its overloads, or with the start of its descriptor:
 * {@code "setCurrentTime()"}. A hook is a public static method, named as {@code
 * "pkg.Class.method"}. It takes {@code this} and the method's first arguments, every reference
 * typed as Object, so that patching loads no class and works under any class loader.
 */
public final class Edits implements Opcodes {
  private static final Type OBJECT = Type.getType(Object.class);

  private Edits() {}

  /** The method does nothing, and returns null if it returns anything. */
  public static Consumer<ClassNode> empty(String... names) {
    return node -> {
      for (String name : names) {
        for (MethodNode method : methods(node, name)) {
          InsnList code = new InsnList();
          if (!method.desc.endsWith("V")) {
            code.add(new InsnNode(ACONST_NULL));
          }
          setBody(method, code);
        }
      }
    };
  }

  /** The hook runs instead, with every argument and then the values of these fields. */
  public static Consumer<ClassNode> replace(String name, String hook, String... fields) {
    return node -> {
      for (MethodNode method : methods(node, name)) {
        InsnList code = new InsnList();
        List<Type> types = load(method, Type.getArgumentCount(method.desc), code);
        for (String field : fields) {
          String desc = field(node, field).desc;
          code.add(new VarInsnNode(ALOAD, 0));
          code.add(new FieldInsnNode(GETFIELD, node.name, field, desc));
          types.add(erase(Type.getType(desc)));
        }
        code.add(invoke(hook, types, Type.getReturnType(method.desc)));
        setBody(method, code);
      }
    };
  }

  /** These getters, whose results are objects that never change, run once for each instance. */
  public static Consumer<ClassNode> remember(String... getters) {
    return node -> {
      for (String getter : getters) {
        MethodNode method = methods(node, getter + "()").get(0);
        Type type = Type.getReturnType(method.desc);
        String field = getter + "$kept";
        int hidden = ACC_PRIVATE | ACC_TRANSIENT | ACC_SYNTHETIC;
        node.fields.add(new FieldNode(hidden, field, type.getDescriptor(), null, null));
        Function<Integer, FieldInsnNode> kept =
            opcode -> new FieldInsnNode(opcode, node.name, field, type.getDescriptor());
        onReturn(
                getter + "()",
                each ->
                    list(
                        new InsnNode(DUP),
                        new VarInsnNode(ALOAD, 0),
                        new InsnNode(SWAP),
                        kept.apply(PUTFIELD)))
            .accept(node);
        LabelNode first = new LabelNode();
        method.instructions.insert(
            list(
                new VarInsnNode(ALOAD, 0),
                kept.apply(GETFIELD),
                new InsnNode(DUP),
                new JumpInsnNode(IFNULL, first),
                new InsnNode(ARETURN),
                first,
                new FrameNode(F_SAME1, 0, null, 1, new Object[] {type.getInternalName()}),
                new InsnNode(POP)));
      }
    };
  }

  public static Consumer<ClassNode> before(String name, String hook, int arguments) {
    return onEntry(name, method -> call(method, hook, arguments));
  }

  public static Consumer<ClassNode> after(String name, String hook) {
    return onReturn(name, method -> call(method, hook, 0));
  }

  /** Like {@link #before} in a JDK class, which cannot link to ours: the hook is a Consumer. */
  public static Consumer<ClassNode> beforeInJdk(
      String name, Class<? extends Consumer<Object>> hook) {
    return onEntry(name, method -> callFromJdk(hook));
  }

  public static Consumer<ClassNode> afterInJdk(
      String name, Class<? extends Consumer<Object>> hook) {
    return onReturn(name, method -> callFromJdk(hook));
  }

  /** The class makes instances of a subclass, which has the same constructors. */
  public static Consumer<ClassNode> instantiate(String original, String subclass) {
    String from = original.replace('.', '/');
    String to = subclass.replace('.', '/');
    return node -> {
      for (MethodNode method : node.methods) {
        int pending = 0; // tells a new object's constructor from a call of super()
        for (AbstractInsnNode each : method.instructions) {
          if (each.getOpcode() == NEW && ((TypeInsnNode) each).desc.equals(from)) {
            ((TypeInsnNode) each).desc = to;
            pending++;
          } else if (pending > 0 && each.getOpcode() == INVOKESPECIAL) {
            MethodInsnNode call = (MethodInsnNode) each;
            if (call.owner.equals(from) && call.name.equals("<init>")) {
              call.owner = to;
              pending--;
            }
          }
        }
      }
    };
  }

  /** The class's calls of a method go to the hook, with any receiver and the arguments. */
  public static Consumer<ClassNode> redirect(String callee, String hook) {
    return node -> require(redirect(node, callee, hook), "no call of " + callee);
  }

  /** For a package, most of whose classes make no such call. */
  public static Consumer<ClassNode> redirectAny(String callee, String hook) {
    return node -> redirect(node, callee, hook);
  }

  private static boolean redirect(ClassNode node, String callee, String hook) {
    boolean found = false;
    for (MethodNode method : node.methods) {
      for (AbstractInsnNode each : method.instructions.toArray()) {
        if (each instanceof MethodInsnNode && ((MethodInsnNode) each).name.equals(callee)) {
          String desc = ((MethodInsnNode) each).desc;
          List<Type> types = new ArrayList<>();
          if (each.getOpcode() != INVOKESTATIC) {
            types.add(OBJECT);
          }
          for (Type type : Type.getArgumentTypes(desc)) {
            types.add(erase(type));
          }
          method.instructions.insert(each, invoke(hook, types, Type.getReturnType(desc)));
          method.instructions.remove(each);
          found = true;
        }
      }
    }
    return found;
  }

  /** The class gets a {@code hashCode}, which the hook computes. */
  public static Consumer<ClassNode> hashBy(String hook) {
    return node -> {
      node.methods.add(new MethodNode(ACC_PUBLIC, "hashCode", "()I", null, null));
      replace("hashCode", hook).accept(node);
    };
  }

  private static Consumer<ClassNode> onEntry(String name, Function<MethodNode, InsnList> code) {
    return node ->
        methods(node, name).forEach(method -> method.instructions.insert(code.apply(method)));
  }

  private static Consumer<ClassNode> onReturn(String name, Function<MethodNode, InsnList> code) {
    return node -> {
      for (MethodNode method : methods(node, name)) {
        for (AbstractInsnNode each : method.instructions.toArray()) {
          if (each.getOpcode() >= IRETURN && each.getOpcode() <= RETURN) {
            method.instructions.insertBefore(each, code.apply(method));
          }
        }
      }
    };
  }

  private static List<MethodNode> methods(ClassNode node, String name) {
    String start = name.contains("(") ? name : name + "(";
    List<MethodNode> found = new ArrayList<>();
    for (MethodNode method : node.methods) {
      if ((method.name + method.desc).startsWith(start)) {
        found.add(method);
      }
    }
    require(!found.isEmpty(), "no method " + name);
    return found;
  }

  private static FieldNode field(ClassNode node, String name) {
    Optional<FieldNode> found =
        node.fields.stream().filter(each -> each.name.equals(name)).findAny();
    require(found.isPresent(), "no field " + name);
    return found.get();
  }

  private static void require(boolean found, String problem) {
    if (!found) {
      throw new IllegalStateException(problem + "; Power TAC 1.7 to 1.9 is supported");
    }
  }

  private static void setBody(MethodNode method, InsnList code) {
    code.add(new InsnNode(Type.getReturnType(method.desc).getOpcode(IRETURN)));
    method.instructions = code;
    method.tryCatchBlocks.clear();
    method.localVariables = null;
  }

  private static InsnList call(MethodNode method, String hook, int arguments) {
    InsnList code = new InsnList();
    code.add(invoke(hook, load(method, arguments, code), Type.VOID_TYPE));
    return code;
  }

  /** Pushes {@code this} and the first arguments, and gives their types. */
  private static List<Type> load(MethodNode method, int arguments, InsnList code) {
    List<Type> types = new ArrayList<>();
    if ((method.access & ACC_STATIC) == 0) {
      types.add(OBJECT);
    }
    for (int index = 0; index < arguments; index++) {
      types.add(erase(Type.getArgumentTypes(method.desc)[index]));
    }
    int slot = 0;
    for (Type type : types) {
      code.add(new VarInsnNode(type.getOpcode(ILOAD), slot));
      slot += type.getSize();
    }
    return types;
  }

  private static InsnList list(AbstractInsnNode... instructions) {
    InsnList code = new InsnList();
    for (AbstractInsnNode each : instructions) {
      code.add(each);
    }
    return code;
  }

  private static InsnList invoke(String hook, List<Type> types, Type result) {
    int dot = hook.lastIndexOf('.');
    String desc = Type.getMethodDescriptor(erase(result), types.toArray(new Type[0]));
    InsnList code = new InsnList();
    code.add(
        new MethodInsnNode(
            INVOKESTATIC, hook.substring(0, dot).replace('.', '/'), hook.substring(dot + 1), desc));
    if (result.getSort() >= Type.ARRAY) {
      code.add(new TypeInsnNode(CHECKCAST, result.getInternalName()));
    }
    return code;
  }

  private static InsnList callFromJdk(Class<?> hook) {
    String loader = "java/lang/ClassLoader";
    InsnList code = new InsnList();
    code.add(
        new MethodInsnNode(INVOKESTATIC, loader, "getSystemClassLoader", "()L" + loader + ";"));
    code.add(new LdcInsnNode(hook.getName()));
    code.add(
        new MethodInsnNode(
            INVOKEVIRTUAL, loader, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;"));
    code.add(
        new MethodInsnNode(
            INVOKEVIRTUAL, "java/lang/Class", "newInstance", "()Ljava/lang/Object;"));
    code.add(new TypeInsnNode(CHECKCAST, "java/util/function/Consumer"));
    code.add(new VarInsnNode(ALOAD, 0));
    code.add(
        new MethodInsnNode(
            INVOKEINTERFACE, "java/util/function/Consumer", "accept", "(Ljava/lang/Object;)V"));
    return code;
  }

  private static Type erase(Type type) {
    return type.getSort() >= Type.ARRAY ? OBJECT : type;
  }
}
