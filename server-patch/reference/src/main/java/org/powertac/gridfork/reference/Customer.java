package org.powertac.gridfork.reference;

/**
 * One customer model: what a member uses, and how many members are ours. Consumption is negative.
 */
final class Customer {
  private static final double LEARNING_RATE = 0.3;
  private static final double SURPRISE_KEPT_PER_HOUR = 0.85;

  private final int population;
  private final boolean producer;
  private final double[] memberKWh;
  private int members;
  private double surpriseKWh;
  private int surprisedAt;

  // The transactions of one timeslot, which come one a tariff.
  private int talliedSlot = -1;
  private boolean settled = true;
  private double talliedKWh;
  private int talliedMembers;
  private int joined;

  Customer(int population, boolean producer) {
    this.population = population;
    this.producer = producer;
    // Sun and wind know no weekdays.
    this.memberKWh = new double[producer ? 24 : 168];
  }

  /** Starts from the boot record, which holds the whole population's usage. */
  void bootstrap(int firstSlot, double[] kWh) {
    int[] seen = new int[memberKWh.length];
    for (int i = 0; i < kWh.length; i++) {
      int hour = (firstSlot + i) % memberKWh.length;
      memberKWh[hour] += (kWh[i] / Math.max(1, population) - memberKWh[hour]) / ++seen[hour];
    }
  }

  void used(int slot, int count, double kWh) {
    if (tallies(slot)) {
      talliedMembers += count;
      talliedKWh += kWh;
    }
  }

  /** A negative count has left. */
  void joined(int slot, int count) {
    if (tallies(slot)) {
      joined += count;
    }
  }

  /**
   * Ends a timeslot in which transactions came. Every subscriber is billed every timeslot, so the
   * bills recount the members, and a lost signup or withdrawal misleads for one timeslot only.
   */
  void recount(int slot) {
    settle();
    if (talliedSlot < slot) {
      members = 0;
    }
  }

  double forecastKWh(int slot) {
    if (members == 0) {
      return 0;
    }
    double surprise = surpriseKWh * StrictMath.pow(SURPRISE_KEPT_PER_HOUR, slot - surprisedAt);
    double kWh = members * (memberKWh[slot % memberKWh.length] + surprise);
    return producer ? Math.max(0, kWh) : Math.min(0, kWh);
  }

  /** False for a transaction that newer ones have overtaken. */
  private boolean tallies(int slot) {
    if (slot > talliedSlot) {
      settle();
      talliedSlot = slot;
      settled = false;
      talliedKWh = 0;
      talliedMembers = 0;
      joined = 0;
    }
    return slot == talliedSlot && !settled;
  }

  private void settle() {
    if (settled) {
      return;
    }
    settled = true;
    // Within a timeslot customers use power first, and change tariffs afterwards.
    members = Math.max(0, Math.min(population, talliedMembers + joined));
    if (talliedMembers > 0) {
      int hour = talliedSlot % memberKWh.length;
      surpriseKWh = talliedKWh / talliedMembers - memberKWh[hour];
      surprisedAt = talliedSlot;
      memberKWh[hour] += LEARNING_RATE * surpriseKWh;
    }
  }
}
