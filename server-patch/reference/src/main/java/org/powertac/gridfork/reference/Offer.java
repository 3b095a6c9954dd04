package org.powertac.gridfork.reference;

import java.util.ArrayList;
import java.util.List;
import org.powertac.common.Broker;
import org.powertac.common.Rate;
import org.powertac.common.TariffSpecification;
import org.powertac.common.enumerations.PowerType;
import org.powertac.common.msg.TariffRevoke;

/**
 * Keeps one flat tariff on offer. An old one is revoked only when its successor is confirmed, so a
 * lost message never strands our customers. Tariffs that others made in our name are not touched.
 */
final class Offer {
  private final Broker self;
  private final PowerType type;
  private final List<TariffSpecification> unconfirmed = new ArrayList<>();
  private final List<TariffSpecification> outdated = new ArrayList<>();
  private TariffSpecification current;
  private boolean revocationsDue;

  Offer(Broker self, PowerType type) {
    this.self = self;
    this.type = type;
  }

  /**
   * Publishes this rate unless it is on offer, and tries again any revocation that went unanswered.
   */
  List<TariffSpecification> reprice(double rate) {
    revocationsDue = true;
    if (current != null && current.getRates().get(0).getMinValue() == rate) {
      return List.of();
    }
    TariffSpecification tariff =
        new TariffSpecification(self, type).addRate(new Rate().withValue(rate));
    if (current != null) {
      tariff.addSupersedes(current.getId());
    }
    unconfirmed.add(tariff);
    return List.of(tariff);
  }

  List<TariffRevoke> revocations() {
    if (!revocationsDue) {
      return List.of();
    }
    revocationsDue = false;
    return outdated.stream().map(tariff -> new TariffRevoke(self, tariff)).toList();
  }

  void confirmed(long id) {
    if (unconfirmed.stream().noneMatch(tariff -> tariff.getId() == id)) {
      return;
    }
    // Earlier attempts may have reached the server although no answer reached us.
    while (current == null || current.getId() != id) {
      if (current != null) {
        outdated.add(current);
      }
      current = unconfirmed.remove(0);
    }
    revocationsDue = true;
  }

  /** The server refused this tariff, revoked it, or has never heard of it. */
  void gone(long id) {
    unconfirmed.removeIf(tariff -> tariff.getId() == id);
    outdated.removeIf(tariff -> tariff.getId() == id);
    if (current != null && current.getId() == id) {
      current = null;
    }
  }
}
