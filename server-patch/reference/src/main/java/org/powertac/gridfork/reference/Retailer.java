package org.powertac.gridfork.reference;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.joda.time.Instant;
import org.powertac.common.Broker;
import org.powertac.common.TariffMessage;
import org.powertac.common.TariffSpecification;
import org.powertac.common.msg.TariffStatus;

/** Publishes our tariffs in the first turn, and reprices them against rivals' at fixed times. */
final class Retailer {
  private final Traits traits;
  private final Costs costs;
  private final Rivals rivals;
  private final Map<Product, Offer> offers = new EnumMap<>(Product.class);
  private boolean opened;

  Retailer(Broker self, Traits traits, Costs costs) {
    this.traits = traits;
    this.costs = costs;
    this.rivals = new Rivals(self.getUsername());
    for (Product product : Product.values()) {
      offers.put(product, new Offer(self, product.type));
    }
  }

  void published(TariffSpecification tariff) {
    rivals.published(tariff);
    offers.values().forEach(offer -> offer.confirmed(tariff.getId()));
  }

  void revoked(long id) {
    rivals.revoked(id);
    offers.values().forEach(offer -> offer.gone(id));
  }

  void answered(TariffStatus status) {
    long id = status.getTariffId();
    boolean aboutPublication = status.getUpdateId() == id;
    if (status.getStatus() == TariffStatus.Status.success) {
      offers.values().forEach(offer -> offer.confirmed(id));
    } else if (aboutPublication || status.getStatus() == TariffStatus.Status.noSuchTariff) {
      offers.values().forEach(offer -> offer.gone(id));
    }
  }

  List<TariffMessage> act(int now, Instant time) {
    costs.update(now);
    List<TariffMessage> messages = new ArrayList<>();
    offers.forEach((product, offer) -> {
      if (!opened || product.isReviewed(now, traits)) {
        messages.addAll(
            offer.reprice(product.rate(rivals.bestRate(product.type, time), traits, costs)));
      }
      messages.addAll(offer.revocations());
    });
    opened = true;
    return messages;
  }
}
