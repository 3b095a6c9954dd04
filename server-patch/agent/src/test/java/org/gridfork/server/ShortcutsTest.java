package org.gridfork.server;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.joda.time.DateTime;
import org.joda.time.DateTimeZone;
import org.junit.jupiter.api.Test;

class ShortcutsTest {
  @Test
  void aTariffsHourIsTheCalendars() {
    for (int year : new int[] {1969, 2009}) {
      DateTime start = new DateTime(year, 12, 20, 0, 0, DateTimeZone.UTC);
      for (int step = 0; step < 1000; step++) {
        DateTime when = start.plusMinutes(30 * step);
        int hour = when.getHourOfDay();
        assertEquals(hour, Shortcuts.hour(null, when.toInstant(), false));
        assertEquals(
            24 * (when.getDayOfWeek() - 1) + hour, Shortcuts.hour(null, when.toInstant(), true));
      }
    }
  }
}
