package org.powertac.gridfork.reference;

import org.powertac.common.enumerations.PowerType;

/**
 * A tariff that we keep on offer, and how it is priced. Rates are the customer's: higher suits it
 * better.
 */
enum Product {
  CONSUMPTION(PowerType.CONSUMPTION, 24) {
    @Override
    double rateAt(double markup, Costs costs) {
      return -costs.totalPerKWh() * (1 + markup);
    }
  },
  // Producers earn us too little to pay for a publication every day.
  PRODUCTION(PowerType.PRODUCTION, 72) {
    @Override
    double rateAt(double markup, Costs costs) {
      return costs.energyPerKWh() * PRODUCED_WORTH / (1 + markup);
    }
  };

  /** What is left of the wholesale price after producers' meter fees and imbalances. */
  private static final double PRODUCED_WORTH = 0.7;

  private static final int PUBLICATION_CYCLE = 6;

  /**
   * Early enough in the cycle to confirm the new tariff and revoke the old before both take effect.
   */
  private static final int REVIEW_HOUR = 4;

  final PowerType type;
  private final int reviewEvery;

  Product(PowerType type, int reviewEvery) {
    this.type = type;
    this.reviewEvery = reviewEvery;
  }

  abstract double rateAt(double markup, Costs costs);

  /** A little better than the best rival's, between our opening markup and our least. */
  double rate(double rivalRate, Traits traits, Costs costs) {
    double beating = rivalRate * (1 + Math.signum(rivalRate) * traits.undercut());
    double opening = rateAt(traits.openingMarkup(), costs);
    return Math.min(Math.max(beating, opening), rateAt(traits.leastMarkup(), costs));
  }

  boolean isReviewed(int now, Traits traits) {
    return (now - REVIEW_HOUR - PUBLICATION_CYCLE * traits.reviewCycle()) % reviewEvery == 0;
  }
}
