package org.gridfork.rpc;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * Hides io_uring from a program, since CRIU cannot save a ring. Node makes one whatever its
 * environment says, and does without where the kernel has none.
 */
final class NoRings {
  private static final int PR_SET_SECCOMP = 22;
  private static final long SECCOMP_MODE_FILTER = 2;
  private static final long IO_URING_SETUP = 425;
  private static final long FAIL_WITH_ENOSYS = 0x50000 | 38;
  private static final long ALLOW = 0x7fff0000;

  /** Classic BPF: an operand, the steps to skip if false, and an opcode. */
  private static final long[] FILTER = {
    0x20, // load the call's number
    IO_URING_SETUP << 32 | 1 << 24 | 0x15, // compare
    FAIL_WITH_ENOSYS << 32 | 0x06, // return
    ALLOW << 32 | 0x06
  };

  private NoRings() {}

  /**
   * For all that this thread starts from now on. It may be refused where no engine contains the
   * program, and none freezes it.
   */
  static void apply() throws Throwable {
    Linker linker = Linker.nativeLinker();
    MethodHandle prctl =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("prctl"),
            FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG),
            Linker.Option.firstVariadicArg(1));
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment program = arena.allocate(ADDRESS, 2);
      program.set(JAVA_SHORT, 0, (short) FILTER.length);
      program.setAtIndex(ADDRESS, 1, arena.allocateFrom(JAVA_LONG, FILTER));
      int _ =
          (int) prctl.invokeExact(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program.address(), 0L, 0L);
    }
  }
}
