package org.gridfork.server;

import static org.gridfork.patch.Edits.after;
import static org.gridfork.patch.Edits.before;
import static org.gridfork.patch.Edits.empty;
import static org.gridfork.patch.Edits.hashBy;
import static org.gridfork.patch.Edits.instantiate;
import static org.gridfork.patch.Edits.redirect;
import static org.gridfork.patch.Edits.redirectAny;
import static org.gridfork.patch.Edits.remember;
import static org.gridfork.patch.Edits.replace;

import java.io.File;
import java.util.List;
import java.util.Map;
import org.gridfork.patch.Gate;
import org.gridfork.patch.Patcher;
import org.gridfork.patch.QuietLogs;

/** Everything that changes in the Power TAC server. None of it changes a rule of the game. */
public final class ServerPatch {
  private static final String HOOKS = "org.gridfork.server.";
  private static final String SERVER = "org.powertac.server.";
  private static final String COMMON = "org.powertac.common.";
  private static final String FACTORED = "org.powertac.factoredcustomer.";

  static Patcher patcher;

  private ServerPatch() {}

  public static void install(Patcher target) {
    patcher = target;
    lockStep();
    relay();
    stableOrder();
    keyedStreams();
    keyedDecisions();
    hotPaths();
    if (Streams.LOGGED.exists()) {
      imported();
    }
  }

  private static void lockStep() {
    if (Gate.ahead()) {
      patcher.edit(
          SERVER + "CompetitionSetupService",
          before("processCmdLine", HOOKS + "LockStep.learnGame", 1));
    }
    patcher.edit(
        SERVER + "CompetitionControlService",
        replace("waitForBrokerLogin", HOOKS + "LockStep.logIn"),
        replace("runSimulation", HOOKS + "LockStep.run"),
        empty("computeBrokerKey", "postBrokerStats"));
    patcher.edit(SERVER + "SimulationClockControl", empty("checkClockDrift", "waitUntilStop"));
    patcher.edit(
        SERVER + "JmsManagementService",
        empty("start", "stop", "createQueue", "registerMessageListener", "processQueues"));
    // Weather comes with each Step, never from a file or the network.
    patcher.edit(SERVER + "WeatherService$WeatherRequester", empty("run"));
  }

  private static void relay() {
    // Netty would remove the spy's socket as soon as the first client leaves.
    patcher.edit(
        "io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketUtil",
        empty("deleteSocketFile"));
    patcher.edit(
        SERVER + "BrokerProxyService",
        replace("sendMessage", HOOKS + "Post.send"),
        replace("broadcastMessage", HOOKS + "Post.broadcast"),
        replace("routeMessage", HOOKS + "Post.route"));
    patcher.edit(
        "org.powertac.auctioneer.AuctionService",
        before("addBid", HOOKS + "Fills.watch", 1),
        before("addAsk", HOOKS + "Fills.watch", 1));
  }

  /** These iterate over keys that hash by identity, which differs from run to run. */
  private static void stableOrder() {
    for (String name :
        List.of(
            SERVER + "MessageRouter",
            COMMON + "repo.BootstrapDataRepo",
            COMMON + "repo.TariffSubscriptionRepo",
            FACTORED + "DefaultUtilityOptimizer",
            FACTORED + "LearningUtilityOptimizer",
            "org.powertac.balancemkt.StaticSettlementProcessor",
            "org.powertac.customer.AbstractCustomer",
            "org.powertac.customer.evcharger.EvCharger")) {
      patcher.edit(
          name,
          instantiate("java.util.HashMap", "java.util.LinkedHashMap"),
          instantiate("java.util.HashSet", "java.util.LinkedHashSet"));
    }
    // Customers' inertia follows whichever tariff a hash set yields last. That stays a lottery, as
    // on the stock server, where insertion order would always favour the same broker.
    patcher.edit(
        COMMON + "Tariff",
        after("<init>", HOOKS + "Decisions.nameTariff"),
        hashBy(HOOKS + "Decisions.hashTariff"));
  }

  private static void keyedStreams() {
    patcher.edit(
        COMMON + "repo.RandomSeedRepo", instantiate(COMMON + "RandomSeed", HOOKS + "Streams$Seed"));
    for (String name :
        List.of(
            "TimeseriesGenerator",
            "AdaptiveCapacityOriginator",
            "ProbabilityDistribution$UniformSampler")) {
      patcher.edit(FACTORED + name, instantiate("java.util.Random", HOOKS + "Streams$Plain"));
    }
    String math = "org.apache.commons.math3.";
    for (String name : List.of("distribution.", "random.RandomDataGenerator")) {
      patcher.edit(math + name, instantiate(math + "random.Well19937c", HOOKS + "Streams$Well"));
    }
  }

  /** Wherever an action can change how many draws are made, or when, they are keyed by purpose. */
  private static void keyedDecisions() {
    String evaluator = COMMON + "TariffEvaluator";
    decides(evaluator, "evaluateTariffs", "customer", 0);
    decides(evaluator, "forecastCost", "tariff", 1);
    decides(evaluator, "evaluateAlternativeTariffs", "subscribers", 3);
    patcher.edit(
        evaluator,
        instantiate("java.util.TreeSet", HOOKS + "Race$Ranking"),
        redirect("getInertiaSample", HOOKS + "Decisions.inertia"),
        redirect("getTariffChoiceSample", HOOKS + "Decisions.choice"));
    decides(
        FACTORED + "AdaptiveCapacityOriginator", "handleProfileRecommendationPerSub", "profile", 2);
    decides(FACTORED + "DefaultCapacityOriginator", "drawBaseCapacitySample", "capacity", 1);
    patcher.edit(
        FACTORED + "DefaultCapacityOriginator",
        after("<init>", HOOKS + "Decisions.nameOriginator"));
    decides(FACTORED + "TimeseriesGenerator", "generateNextArima101x101", "series", 1);
    decides("org.powertac.householdcustomer.customers.Village", "rescheduleNextDay", "group", 1);
    decides(
        "org.powertac.officecomplexcustomer.customers.OfficeComplex",
        "rescheduleNextDay",
        "group",
        1);
    decides("org.powertac.du.DefaultBrokerService", "computeLimitPrice", "limit", 1);
    String genco = "org.powertac.genco.CpGenco";
    decides(genco, "generateOrders", "offers", 0);
    patcher.edit(
        genco,
        before("getTsCoefficients", HOOKS + "Decisions.curve", 1),
        before("getAdjustedMinQty", HOOKS + "Decisions.ladder", 1));
  }

  private static void decides(String type, String method, String hook, int arguments) {
    patcher.edit(
        type,
        before(method, HOOKS + "Decisions." + hook, arguments),
        after(method, HOOKS + "Decisions.done"));
  }

  /** What the stock server left to the timing of messages and to identity hashes. */
  private static void imported() {
    Map.of(
            "auction", "auctioneer.AuctionService",
            "control", "tariffmarket.CapacityControlService",
            "balancing", "balancemkt.BalancingMarketService",
            "tariffs", "tariffmarket.TariffMarketService",
            "utility", "distributionutility.DistributionUtilityService",
            "accounting", "accounting.AccountingService")
        .forEach((phase, service) ->
            patcher.edit(
                "org.powertac." + service, before("activate", HOOKS + "Arrivals." + phase, 0)));
    String evaluator = COMMON + "TariffEvaluator";
    patcher.edit(
        evaluator,
        instantiate("java.util.HashSet", HOOKS + "Lotteries$Alternatives"),
        before("evaluateTariffs", HOOKS + "Lotteries.begin", 0));
    if (new File("study").exists()) {
      patcher.edit(
          evaluator,
          redirect("evaluateAlternativeTariffs", HOOKS + "Study.defer"),
          redirect("addAllocation", HOOKS + "Study.allocate"),
          before("updateSubscriptions", HOOKS + "Study.choose", 0));
    }
  }

  private static void hotPaths() {
    String tables = HOOKS + "Parsed.";
    patcher.edit(
        FACTORED + "CapacityStructure",
        replace("getTemperatureFactor", tables + "look", "temperatureMap"),
        replace("getWindspeedFactor", tables + "look", "windSpeedMap"),
        replace("getWindDirectionFactor", tables + "look", "windDirectionMap"),
        replace("getCloudCoverFactor", tables + "look", "cloudCoverMap"),
        replace("getBenchmarkRate", tables + "look", "benchmarkRates"),
        remember("getElasticity", "getElasticityModelType", "getBaseCapacityType"),
        remember("getTemperatureInfluence", "getCloudCoverInfluence"),
        remember("getWindSpeedInfluence", "getWindDirectionInfluence"),
        redirect("split", tables + "range"),
        redirect("parseDouble", tables + "number"));
    patcher.edit("org.powertac.", QuietLogs::editKnown);
    patcher.edit(COMMON + "Tariff", replace("getTimeIndex", HOOKS + "Shortcuts.hour", "isWeekly"));
    patcher.edit("com.joptimizer.", redirectAny("getLog", HOOKS + "Shortcuts.log"));
    String homes = "org.powertac.householdcustomer.customers.";
    patcher.edit(
        homes + "Household",
        replace("fillDailyWeatherSensitiveLoad", HOOKS + "Loads.ofHousehold", "appliances"));
    patcher.edit(
        homes + "Village", replace("fillAggDailyWeatherSensitiveLoad", HOOKS + "Loads.ofVillage"));
    for (String name : List.of("householdcustomer.", "officecomplexcustomer.")) {
      patcher.edit("org.powertac." + name, instantiate("java.util.Vector", HOOKS + "Unlocked"));
    }
    for (String name : List.of("DefaultCapacityOriginator", "TimeseriesGenerator")) {
      patcher.edit(FACTORED + name, after("<init>", HOOKS + "Pruning.watch"));
    }
  }
}
