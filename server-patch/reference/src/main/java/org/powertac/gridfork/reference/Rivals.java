package org.powertac.gridfork.reference;

import java.util.LinkedHashMap;
import java.util.Map;
import org.joda.time.Instant;
import org.powertac.common.TariffSpecification;
import org.powertac.common.enumerations.PowerType;

/** The tariffs that other brokers have on offer. */
final class Rivals {
  /** A household's day, over which a periodic payment is spread. */
  private static final double DAILY_KWH = 20;

  private final String ownName;
  private final Map<Long, TariffSpecification> tariffs = new LinkedHashMap<>();

  Rivals(String ownName) {
    this.ownName = ownName;
  }

  void published(TariffSpecification tariff) {
    if (!tariff.getBroker().getUsername().equals(ownName)) {
      tariffs.put(tariff.getId(), tariff);
    }
  }

  void revoked(long id) {
    tariffs.remove(id);
  }

  /**
   * The best that a customer can get per kWh, in its own signs. Negative infinity if nothing is
   * offered.
   */
  double bestRate(PowerType type, Instant now) {
    return tariffs.values().stream()
        .filter(tariff -> type.equals(tariff.getPowerType()))
        .filter(tariff -> tariff.getExpiration() == null || tariff.getExpiration().isAfter(now))
        .mapToDouble(Rivals::flatRate)
        .max()
        .orElse(Double.NEGATIVE_INFINITY);
  }

  /** A rough flat equivalent: tiers and times of use count alike. */
  private static double flatRate(TariffSpecification tariff) {
    double mean =
        tariff.getRates().stream()
            .mapToDouble(rate -> rate.isFixed() ? rate.getMinValue() : rate.getExpectedMean())
            .average()
            .orElse(Double.NEGATIVE_INFINITY);
    return mean + tariff.getPeriodicPayment() / DAILY_KWH;
  }
}
