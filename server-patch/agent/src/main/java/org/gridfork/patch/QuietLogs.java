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

/**
 * Stops building the text of log lines below the error level, which are never written. Its parts
 * are still evaluated, because some of Power TAC's getters have effects.
 */
public final class QuietLogs implements Opcodes {
  private static final String BUILDER = "java/lang/StringBuilder";

  private QuietLogs() {}

  public static void edit(ClassNode node) {
    for (MethodNode method : node.methods) {
      for (AbstractInsnNode each : method.instructions.toArray()) {
        if (each instanceof MethodInsnNode && logs((MethodInsnNode) each)) {
          mute(method.instructions, previous(each));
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

  private static void mute(InsnList code, AbstractInsnNode text) {
    if (text instanceof InvokeDynamicInsnNode
        && ((InvokeDynamicInsnNode) text).name.startsWith("makeConcat")) {
      discard(code, text, ((InvokeDynamicInsnNode) text).desc, true);
    } else if (calls(text, "java/lang/String", "format") && text.getOpcode() == INVOKESTATIC) {
      discard(code, text, ((MethodInsnNode) text).desc, true);
    } else if (calls(text, BUILDER, "toString")) {
      appends(text).forEach(append -> discard(code, append, append.desc, false));
    }
  }

  /**
   * The appends of a builder that one expression makes and finishes; none if it is anything else.
   */
  private static List<MethodInsnNode> appends(AbstractInsnNode finish) {
    List<MethodInsnNode> found = new ArrayList<>();
    for (AbstractInsnNode each = previous(finish); each != null; each = previous(each)) {
      int opcode = each.getOpcode();
      if (calls(each, BUILDER, "<init>")) {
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
    AbstractInsnNode last = call.getPrevious();
    if (last instanceof MethodInsnNode && last.getOpcode() == INVOKEVIRTUAL) {
      MethodInsnNode source = (MethodInsnNode) last;
      if (source.name.equals("toString")
          && source.desc.startsWith("()")
          && !source.owner.equals(BUILDER)) {
        code.remove(last);
      }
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
