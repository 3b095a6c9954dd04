package org.gridfork.server;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Properties;
import java.util.Random;
import org.apache.commons.math3.random.Well19937c;
import org.gridfork.patch.Keys;
import org.powertac.common.RandomSeed;

/**
 * The server's three kinds of generator. Each gives its stock sequence until a future is set, and
 * {@link Draws} from then on. Only the source of bits changes, so distributions stay as they are.
 *
 * <p>A stream is known by its seed, which derives from the master seed and the stream's name.
 */
public final class Streams {
  /** An imported game's seeds, which stand in for the derived ones. */
  static final File LOGGED = new File("seeds.properties");

  private static final Properties SEEDS = new Properties();

  static {
    if (LOGGED.exists()) {
      try (InputStream in = new FileInputStream(LOGGED)) {
        SEEDS.load(in);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private Streams() {}

  private static long seed(String name) {
    String logged = SEEDS.getProperty(name);
    return logged == null ? Keys.of(Keys.master(), name) : Long.parseLong(logged);
  }

  @SuppressWarnings("serial")
  public static final class Seed extends RandomSeed {
    private final transient Draws draws;

    public Seed(String owner, long ordinal, String purpose) {
      this(owner, ordinal, purpose, seed(owner + ";" + ordinal + ";" + purpose));
    }

    public Seed(String owner, long ordinal, String purpose, long value) {
      super(owner, ordinal, purpose, value);
      draws = new Draws(value, this::nextInt);
    }

    @Override
    protected int next(int bits) {
      return Draws.keyed() ? draws.next(bits) : super.next(bits);
    }

    @Override
    public double nextGaussian() {
      return Draws.keyed() ? gaussian(this) : super.nextGaussian();
    }
  }

  @SuppressWarnings("serial")
  public static final class Plain extends Random {
    private transient Draws draws;

    public Plain() {
      draws = null; // the JDK's own seed is not a name
    }

    public Plain(long seed) {
      super(seed);
    }

    @Override
    public void setSeed(long seed) {
      super.setSeed(seed);
      draws = new Draws(seed, this::nextInt);
    }

    @Override
    protected int next(int bits) {
      return Draws.keyed() && draws != null ? draws.next(bits) : super.next(bits);
    }

    @Override
    public double nextGaussian() {
      return Draws.keyed() ? gaussian(this) : super.nextGaussian();
    }
  }

  @SuppressWarnings("serial")
  public static final class Well extends Well19937c {
    private transient Draws draws;

    public Well() {
      this(0L);
    }

    /** Commons Math passes the wall clock here; the server always reseeds afterwards. */
    public Well(long seed) {
      super(seed);
      draws = null;
    }

    @Override
    public void setSeed(long seed) {
      super.setSeed(seed);
      draws = new Draws(seed, this::nextInt);
    }

    @Override
    protected int next(int bits) {
      return Draws.keyed() && draws != null ? draws.next(bits) : super.next(bits);
    }

    @Override
    public double nextGaussian() {
      if (Draws.keyed()) {
        clear(); // the spare value of a pair belongs to another key
      }
      return super.nextGaussian();
    }
  }

  /** Box-Muller, without the spare value that would carry over to another key. */
  private static double gaussian(Random random) {
    return StrictMath.sqrt(-2 * StrictMath.log(1 - random.nextDouble()))
        * StrictMath.cos(2 * Math.PI * random.nextDouble());
  }
}
