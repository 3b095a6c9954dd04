package org.gridfork.patch;

import java.util.ArrayList;
import java.util.List;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TypeInsnNode;

/**
 * Stops building the text of log lines below the error level, which are never written. Its parts
 * are still evaluated, because some of Power TAC's getters have effects.
 */
public final class QuietLogs implements Opcodes {
  private static final String BUILDER = "java/lang/StringBuilder";

  private QuietLogs() {}

  public static void edit(ClassNode node) {
    edit(node, false);
  }

  /** Drops the builders too. That needs known code, in which they take nothing but appends. */
  public static void editKnown(ClassNode node) {
    edit(node, true);
  }

  private static void edit(ClassNode node, boolean known) {
    for (MethodNode method : node.methods) {
      for (AbstractInsnNode each : method.instructions.toArray()) {
        if (each instanceof MethodInsnNode && logs((MethodInsnNode) each)) {
          mute(method.instructions, previous(each), known);
        }
      }
    }
  }

  private static boolean logs(MethodInsnNode call) {
    boolean logger =
        call.owner.equals("org/apache/logging/log4j/Logger")
            && (call.name.equals("info") || call.name.equals("debug") || call.name.equals("trace"));
    boolean details = call.name.matches("log\\w+Details|logUsageCharges");
    return (logger || details) && call.desc.equals("(Ljava/lang/String;)V");
  }

  private static void mute(InsnList code, AbstractInsnNode text, boolean known) {
    if (text instanceof InvokeDynamicInsnNode
        && ((InvokeDynamicInsnNode) text).name.startsWith("makeConcat")) {
      discard(code, text, ((InvokeDynamicInsnNode) text).desc, true);
    } else if (calls(text, "java/lang/String", "format") && text.getOpcode() == INVOKESTATIC) {
      discard(code, text, ((MethodInsnNode) text).desc, true);
    } else if (calls(text, BUILDER, "toString")) {
      List<MethodInsnNode> steps = steps(text);
      if (!steps.isEmpty()) {
        MethodInsnNode constructor = steps.remove(steps.size() - 1);
        steps.forEach(append -> discard(code, append, append.desc, false));
        if (known) {
          unbuild(code, constructor, text);
        }
      }
    } else if (known && describes(text)) {
      discard(code, text, "(Ljava/lang/Object;)V", true);
    }
  }

  /** Null stands in for the builder, unless a branch in the text's first part needs a real one. */
  private static void unbuild(InsnList code, MethodInsnNode constructor, AbstractInsnNode finish) {
    AbstractInsnNode each = constructor.getPrevious();
    while (each.getOpcode() != NEW && each.getType() != AbstractInsnNode.FRAME) {
      each = each.getPrevious();
    }
    if (each.getOpcode() == NEW && ((TypeInsnNode) each).desc.equals(BUILDER)) {
      code.set(each, new InsnNode(ACONST_NULL));
      code.insert(constructor, new InsnNode(POP));
      discard(code, constructor, constructor.desc, false);
      discard(code, finish, "(Ljava/lang/Object;)V", true);
    }
  }

  /**
   * The appends and the constructor of a builder that one expression makes and finishes, last
   * first. None if it is anything else.
   */
  private static List<MethodInsnNode> steps(AbstractInsnNode finish) {
    List<MethodInsnNode> found = new ArrayList<>();
    for (AbstractInsnNode each = previous(finish); each != null; each = previous(each)) {
      int opcode = each.getOpcode();
      if (calls(each, BUILDER, "<init>")) {
        found.add((MethodInsnNode) each);
        return found;
      } else if (calls(each, BUILDER, "append")) {
        found.add((MethodInsnNode) each);
      } else if (calls(each, BUILDER, "toString")
          || opcode == POP
          || (opcode >= ISTORE && opcode <= ASTORE)
          || opcode == PUTFIELD) {
        break;
      }
    }
    return new ArrayList<>();
  }

  /** Drops a call's arguments in place of making it. */
  private static void discard(
      InsnList code, AbstractInsnNode call, String desc, boolean givesText) {
    if (describes(call.getPrevious())) {
      code.remove(call.getPrevious());
    }
    InsnList instead = new InsnList();
    for (Type argument : Type.getArgumentTypes(desc)) {
      instead.insert(new InsnNode(argument.getSize() == 2 ? POP2 : POP));
    }
    if (givesText) {
      instead.add(new LdcInsnNode(""));
    }
    code.insert(call, instead);
    code.remove(call);
  }

  /** Whether it turns one object into text. */
  private static boolean describes(AbstractInsnNode instruction) {
    if (!(instruction instanceof MethodInsnNode)) {
      return false;
    }
    MethodInsnNode call = (MethodInsnNode) instruction;
    return calls(call, "java/lang/String", "valueOf")
        ? call.desc.startsWith("(L")
        : call.getOpcode() == INVOKEVIRTUAL
            && call.name.equals("toString")
            && call.desc.startsWith("()")
            && !call.owner.equals(BUILDER);
  }

  private static boolean calls(AbstractInsnNode instruction, String owner, String name) {
    return instruction instanceof MethodInsnNode
        && ((MethodInsnNode) instruction).owner.equals(owner)
        && ((MethodInsnNode) instruction).name.equals(name);
  }

  private static AbstractInsnNode previous(AbstractInsnNode instruction) {
    AbstractInsnNode each = instruction.getPrevious();
    while (each != null && each.getOpcode() < 0) {
      each = each.getPrevious();
    }
    return each;
  }
}
