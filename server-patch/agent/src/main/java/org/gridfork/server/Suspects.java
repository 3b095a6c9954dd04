package org.gridfork.server;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.gridfork.wire.Proto;
import org.powertac.common.Tariff;

/**
 * The histories of one group's lottery that the log has not ruled out.
 *
 * <p>Customers who stay where they are tell nothing, yet the outcome decides how many numbers they
 * draw. So each history keeps its own states of their generators, until a later switch tells them
 * apart. The server plays the history with the fewest changes.
 */
final class Suspects {
  /** Whether the last tariff has a bonus; and that tariff, if the one before it differs in this. */
  private record Claim(boolean bonus, Tariff exception) {}

  /** One publication's outcome, and the history before it. */
  private record Guess(int timeslot, Claim claim, List<Long> last, int changes, Guess before) {}

  /** Histories that have drawn alike, the likeliest first. */
  private record World(Map<AtomicLong, Long> states, List<Guess> guesses) {
    Guess best() {
      return guesses.get(0);
    }
  }

  private record Answer(boolean matches, List<Long> states) {}

  private static final int KEPT_BETWEEN_PUBLICATIONS = 64;
  private static final int KEPT_WITHIN_ONE = 512;
  private static final int AGAINST_A_PIN = 10;
  private static final Comparator<Guess> LIKELIEST = Comparator.comparingInt(Guess::changes);

  private final String name;
  private final List<Proto.Findings.Rival> rivals = new ArrayList<>();
  private List<Tariff> offered = List.of();
  private List<Long> pinned;
  private int timeslot;
  private boolean unexplained;

  /** The first is being played. */
  private List<World> worlds;

  Suspects(String name) {
    this.name = name;
    Guess start = new Guess(0, new Claim(false, null), List.of(), 0, null);
    worlds = List.of(new World(new HashMap<>(), List.of(start)));
  }

  /** Call before each customer's {@link #question}. A pinned outcome counts as the likeliest. */
  void meet(int now, List<Tariff> tariffs, List<Long> pinned, List<AtomicLong> generators) {
    settle();
    for (World world : worlds) {
      generators.forEach(each -> world.states.putIfAbsent(each, each.get()));
    }
    if (now != timeslot) {
      timeslot = now;
      this.pinned = pinned;
      // A tariff's hash never changes, so the same set comes out the same.
      branch(outcomes(tariffs), !tariffs.equals(offered));
      offered = tariffs;
    }
  }

  /**
   * Drops the histories under which this customer would not do as logged. Gives the outcome to
   * play, and leaves every generator where that history has it.
   */
  List<Long> question(
      List<AtomicLong> generators, Set<Tariff> passed, Predicate<List<Long>> matches) {
    Map<List<Object>, Answer> answers = new HashMap<>();
    List<World> fitting = new ArrayList<>();
    List<World> others = new ArrayList<>();
    Map<Map<AtomicLong, Long>, List<Long>> starts = new IdentityHashMap<>();
    for (World world : worlds) {
      List<Long> start = generators.stream().map(world.states::get).toList();
      Map<Answer, List<Guess>> parts = new LinkedHashMap<>();
      for (Guess guess : world.guesses) {
        Tariff exception = passed.contains(guess.claim.exception) ? guess.claim.exception : null;
        Answer answer =
            answers.computeIfAbsent(
                Arrays.asList(start, guess.claim.bonus, exception),
                key -> {
                  set(generators, start);
                  boolean fits = matches.test(guess.last);
                  return new Answer(fits, generators.stream().map(AtomicLong::get).toList());
                });
        parts.computeIfAbsent(answer, _ -> new ArrayList<>()).add(guess);
      }
      parts.forEach((answer, guesses) -> {
        Map<AtomicLong, Long> states =
            parts.size() == 1 ? world.states : new HashMap<>(world.states);
        for (int index = 0; index < generators.size(); index++) {
          states.put(generators.get(index), answer.states.get(index));
        }
        starts.put(states, start);
        (answer.matches ? fitting : others).add(new World(states, guesses));
      });
    }
    // Where nothing fits, the cause lies elsewhere, and the cash will tell if it matters.
    unexplained |= fitting.isEmpty();
    keep(fitting.isEmpty() ? others : fitting, KEPT_WITHIN_ONE);
    World played = worlds.get(0);
    played.states.forEach(AtomicLong::set);
    set(generators, starts.get(played.states));
    return played.best().last;
  }

  /**
   * The changes in the history that is being played, and the rivals dropped since the last call.
   */
  void report(Proto.Findings.Builder findings) {
    settle();
    for (Guess guess = worlds.get(0).best(); guess.before != null; guess = guess.before) {
      if (!guess.last.equals(guess.before.last)) {
        findings.addLotteries(lottery(guess));
      }
    }
    findings.addAllRivals(rivals);
    rivals.clear();
    if (unexplained) {
      findings.addUnexplained(name);
      unexplained = false;
    }
  }

  /**
   * Some generators also serve a customer's driving or heating. Once such a draw is made, the
   * histories that had the generator elsewhere can only be tried by playing again.
   */
  private void settle() {
    World played = worlds.get(0);
    Map<AtomicLong, Long> moved = new HashMap<>(played.states);
    moved.entrySet().removeIf(each -> each.getKey().get() == each.getValue());
    List<World> alike = new ArrayList<>();
    for (World world : worlds) {
      if (world.states.entrySet().containsAll(moved.entrySet())) {
        moved.keySet().forEach(each -> world.states.put(each, each.get()));
        alike.add(world);
      } else {
        rivals.add(rival(world.best(), played.best()));
      }
    }
    worlds = alike;
  }

  private void branch(Map<Claim, List<Long>> outcomes, boolean mayChange) {
    Map<Map<AtomicLong, Long>, List<Guess>> merged = new LinkedHashMap<>();
    for (World world : worlds) {
      merged.computeIfAbsent(world.states, _ -> new ArrayList<>()).addAll(world.guesses);
    }
    List<World> next = new ArrayList<>();
    merged.forEach((states, past) -> {
      List<Guess> guesses = new ArrayList<>();
      outcomes.forEach((claim, last) ->
          past.stream()
              .filter(each -> mayChange || each.claim.equals(claim))
              .map(each -> follow(each, claim, last))
              .min(LIKELIEST)
              .ifPresent(guesses::add));
      guesses.sort(LIKELIEST);
      next.add(new World(states, guesses));
    });
    keep(next, KEPT_BETWEEN_PUBLICATIONS);
  }

  /** An exception names one tariff of many, so it is the less likely change. */
  private Guess follow(Guess before, Claim claim, List<Long> last) {
    int cost = before.claim.equals(claim) ? 0 : claim.exception == null ? 2 : 3;
    cost += pinned == null || pinned.equals(last) ? 0 : AGAINST_A_PIN;
    return new Guess(timeslot, claim, last, before.changes + cost, before);
  }

  private void keep(List<World> candidates, int count) {
    worlds =
        candidates.stream()
            .sorted(Comparator.comparing(World::best, LIKELIEST))
            .limit(count)
            .toList();
  }

  /** Every claim that this set allows, with last tariffs that bear it out. */
  private static Map<Claim, List<Long>> outcomes(List<Tariff> tariffs) {
    Map<Boolean, List<Long>> ids = Map.of(false, new ArrayList<>(), true, new ArrayList<>());
    tariffs.forEach(each -> ids.get(each.getSignupPayment() > 0).add(each.getId()));
    ids.values().forEach(each -> each.sort(null));
    Map<Claim, List<Long>> outcomes = new LinkedHashMap<>();
    if (ids.get(true).isEmpty() || ids.get(false).isEmpty()) {
      outcomes.put(new Claim(ids.get(false).isEmpty(), null), List.of());
      return outcomes;
    }
    for (boolean bonus : List.of(false, true)) {
      if (ids.get(bonus).size() > 1) {
        outcomes.put(new Claim(bonus, null), List.copyOf(ids.get(bonus).subList(0, 2)));
      }
    }
    for (Tariff tariff : tariffs) {
      boolean bonus = tariff.getSignupPayment() > 0;
      outcomes.put(new Claim(bonus, tariff), List.of(ids.get(!bonus).get(0), tariff.getId()));
    }
    return outcomes;
  }

  private Proto.Findings.Rival rival(Guess theirs, Guess ours) {
    Proto.Findings.Rival.Builder rival =
        Proto.Findings.Rival.newBuilder().setExtraChanges(theirs.changes - ours.changes);
    for (; theirs != ours; theirs = theirs.before, ours = ours.before) {
      if (!theirs.claim.equals(ours.claim)) {
        rival.addLotteries(lottery(theirs));
      }
    }
    return rival.build();
  }

  private Proto.Lottery lottery(Guess guess) {
    return Proto.Lottery.newBuilder()
        .setTimeslot(guess.timeslot)
        .setGroup(name)
        .addAllLast(guess.last)
        .build();
  }

  private static void set(List<AtomicLong> generators, List<Long> states) {
    for (int index = 0; index < generators.size(); index++) {
      generators.get(index).set(states.get(index));
    }
  }
}
