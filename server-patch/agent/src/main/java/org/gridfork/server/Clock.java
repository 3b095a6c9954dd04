package org.gridfork.server;

import java.lang.reflect.Method;
import java.util.Timer;
import org.gridfork.patch.Common;
import org.gridfork.patch.Reflect;
import org.joda.time.Instant;
import org.powertac.common.Competition;
import org.powertac.common.TimeService;
import org.powertac.server.CompetitionControlService;
import org.powertac.server.SimulationClockControl;

/** Plays the stock server's timeslots one at a time, when told to. */
final class Clock {
  private final CompetitionControlService control;
  private final TimeService time;
  private final Method step = Reflect.method(CompetitionControlService.class, "step", 0);
  private final int first;
  private int played;

  Clock(CompetitionControlService control, TimeService time) {
    this.control = control;
    this.time = time;
    first = (Integer) Reflect.get(control, "bootstrapOffset");
    SimulationClockControl.initialize(control, time);
    Reflect.set(control, "clock", SimulationClockControl.getInstance());
    ((Timer) Reflect.get(SimulationClockControl.getInstance(), "theTimer")).cancel();
    Reflect.set(control, "running", true);
    time.init(time.getCurrentTime());
  }

  /** The last timeslot played. */
  int timeslot() {
    return first + played - 1;
  }

  boolean over() {
    return !(Boolean) Reflect.get(control, "running");
  }

  void tick() {
    Competition game = Competition.currentCompetition();
    Instant now = game.getSimulationBaseTime().plus((first + played) * game.getTimeslotDuration());
    Common.setTime(now);
    time.updateTime();
    Reflect.set(control, "currentSlot", played);
    try {
      Reflect.call(control, step);
    } catch (Arrivals.Failed e) {
      // An imported game's length counts such timeslots too.
      Reflect.set(control, "timeslotCount", (Integer) Reflect.get(control, "timeslotCount") - 1);
    }
    played++;
  }
}
