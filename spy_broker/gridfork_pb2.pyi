from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PowerType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CONSUMPTION: _ClassVar[PowerType]
    PRODUCTION: _ClassVar[PowerType]
    STORAGE: _ClassVar[PowerType]
    INTERRUPTIBLE_CONSUMPTION: _ClassVar[PowerType]
    THERMAL_STORAGE_CONSUMPTION: _ClassVar[PowerType]
    SOLAR_PRODUCTION: _ClassVar[PowerType]
    WIND_PRODUCTION: _ClassVar[PowerType]
    RUN_OF_RIVER_PRODUCTION: _ClassVar[PowerType]
    PUMPED_STORAGE_PRODUCTION: _ClassVar[PowerType]
    CHP_PRODUCTION: _ClassVar[PowerType]
    FOSSIL_PRODUCTION: _ClassVar[PowerType]
    BATTERY_STORAGE: _ClassVar[PowerType]
    ELECTRIC_VEHICLE: _ClassVar[PowerType]
CONSUMPTION: PowerType
PRODUCTION: PowerType
STORAGE: PowerType
INTERRUPTIBLE_CONSUMPTION: PowerType
THERMAL_STORAGE_CONSUMPTION: PowerType
SOLAR_PRODUCTION: PowerType
WIND_PRODUCTION: PowerType
RUN_OF_RIVER_PRODUCTION: PowerType
PUMPED_STORAGE_PRODUCTION: PowerType
CHP_PRODUCTION: PowerType
FOSSIL_PRODUCTION: PowerType
BATTERY_STORAGE: PowerType
ELECTRIC_VEHICLE: PowerType

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Step(_message.Message):
    __slots__ = ("mail", "weather", "future", "types", "wholesale", "intercept", "asleep", "probe", "arrivals", "lotteries", "study", "failure")
    MAIL_FIELD_NUMBER: _ClassVar[int]
    WEATHER_FIELD_NUMBER: _ClassVar[int]
    FUTURE_FIELD_NUMBER: _ClassVar[int]
    TYPES_FIELD_NUMBER: _ClassVar[int]
    WHOLESALE_FIELD_NUMBER: _ClassVar[int]
    INTERCEPT_FIELD_NUMBER: _ClassVar[int]
    ASLEEP_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    ARRIVALS_FIELD_NUMBER: _ClassVar[int]
    LOTTERIES_FIELD_NUMBER: _ClassVar[int]
    STUDY_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    mail: _containers.RepeatedCompositeFieldContainer[Mail]
    weather: _containers.RepeatedCompositeFieldContainer[Message]
    future: int
    types: _containers.RepeatedScalarFieldContainer[str]
    wholesale: bool
    intercept: _containers.RepeatedScalarFieldContainer[str]
    asleep: _containers.RepeatedScalarFieldContainer[str]
    probe: Probe
    arrivals: _containers.RepeatedCompositeFieldContainer[Arrival]
    lotteries: _containers.RepeatedCompositeFieldContainer[Lottery]
    study: Study
    failure: Failure
    def __init__(self, mail: _Optional[_Iterable[_Union[Mail, _Mapping]]] = ..., weather: _Optional[_Iterable[_Union[Message, _Mapping]]] = ..., future: _Optional[int] = ..., types: _Optional[_Iterable[str]] = ..., wholesale: _Optional[bool] = ..., intercept: _Optional[_Iterable[str]] = ..., asleep: _Optional[_Iterable[str]] = ..., probe: _Optional[_Union[Probe, _Mapping]] = ..., arrivals: _Optional[_Iterable[_Union[Arrival, _Mapping]]] = ..., lotteries: _Optional[_Iterable[_Union[Lottery, _Mapping]]] = ..., study: _Optional[_Union[Study, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...

class Mail(_message.Message):
    __slots__ = ("broker", "messages", "replace")
    BROKER_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    REPLACE_FIELD_NUMBER: _ClassVar[int]
    broker: str
    messages: _containers.RepeatedCompositeFieldContainer[Message]
    replace: bool
    def __init__(self, broker: _Optional[str] = ..., messages: _Optional[_Iterable[_Union[Message, _Mapping]]] = ..., replace: _Optional[bool] = ...) -> None: ...

class Arrival(_message.Message):
    __slots__ = ("message", "phase")
    class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CLOCK: _ClassVar[Arrival.Phase]
        AUCTION: _ClassVar[Arrival.Phase]
        CONTROL: _ClassVar[Arrival.Phase]
        BALANCING: _ClassVar[Arrival.Phase]
        TARIFFS: _ClassVar[Arrival.Phase]
        ACCOUNTING: _ClassVar[Arrival.Phase]
        END: _ClassVar[Arrival.Phase]
    CLOCK: Arrival.Phase
    AUCTION: Arrival.Phase
    CONTROL: Arrival.Phase
    BALANCING: Arrival.Phase
    TARIFFS: Arrival.Phase
    ACCOUNTING: Arrival.Phase
    END: Arrival.Phase
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    message: Message
    phase: Arrival.Phase
    def __init__(self, message: _Optional[_Union[Message, _Mapping]] = ..., phase: _Optional[_Union[Arrival.Phase, str]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("before", "controls")
    class Service(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        BALANCING: _ClassVar[Failure.Service]
        UTILITY: _ClassVar[Failure.Service]
        ACCOUNTING: _ClassVar[Failure.Service]
    BALANCING: Failure.Service
    UTILITY: Failure.Service
    ACCOUNTING: Failure.Service
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    CONTROLS_FIELD_NUMBER: _ClassVar[int]
    before: Failure.Service
    controls: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, before: _Optional[_Union[Failure.Service, str]] = ..., controls: _Optional[_Iterable[int]] = ...) -> None: ...

class Lottery(_message.Message):
    __slots__ = ("timeslot", "group", "last")
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    timeslot: int
    group: str
    last: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, timeslot: _Optional[int] = ..., group: _Optional[str] = ..., last: _Optional[_Iterable[int]] = ...) -> None: ...

class Study(_message.Message):
    __slots__ = ("switches",)
    class Switch(_message.Message):
        __slots__ = ("customer", "tariff", "count")
        CUSTOMER_FIELD_NUMBER: _ClassVar[int]
        TARIFF_FIELD_NUMBER: _ClassVar[int]
        COUNT_FIELD_NUMBER: _ClassVar[int]
        customer: str
        tariff: int
        count: int
        def __init__(self, customer: _Optional[str] = ..., tariff: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...
    SWITCHES_FIELD_NUMBER: _ClassVar[int]
    switches: _containers.RepeatedCompositeFieldContainer[Study.Switch]
    def __init__(self, switches: _Optional[_Iterable[_Union[Study.Switch, _Mapping]]] = ...) -> None: ...

class Findings(_message.Message):
    __slots__ = ("lotteries", "rivals", "unexplained")
    class Rival(_message.Message):
        __slots__ = ("lotteries", "extra_changes")
        LOTTERIES_FIELD_NUMBER: _ClassVar[int]
        EXTRA_CHANGES_FIELD_NUMBER: _ClassVar[int]
        lotteries: _containers.RepeatedCompositeFieldContainer[Lottery]
        extra_changes: int
        def __init__(self, lotteries: _Optional[_Iterable[_Union[Lottery, _Mapping]]] = ..., extra_changes: _Optional[int] = ...) -> None: ...
    LOTTERIES_FIELD_NUMBER: _ClassVar[int]
    RIVALS_FIELD_NUMBER: _ClassVar[int]
    UNEXPLAINED_FIELD_NUMBER: _ClassVar[int]
    lotteries: _containers.RepeatedCompositeFieldContainer[Lottery]
    rivals: _containers.RepeatedCompositeFieldContainer[Findings.Rival]
    unexplained: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, lotteries: _Optional[_Iterable[_Union[Lottery, _Mapping]]] = ..., rivals: _Optional[_Iterable[_Union[Findings.Rival, _Mapping]]] = ..., unexplained: _Optional[_Iterable[str]] = ...) -> None: ...

class Script(_message.Message):
    __slots__ = ("format", "seeds", "scenes", "truncated", "tariffs_first")
    class Scene(_message.Message):
        __slots__ = ("arrivals", "lotteries", "outlook", "demand", "failure")
        class Demand(_message.Message):
            __slots__ = ("mwh",)
            MWH_FIELD_NUMBER: _ClassVar[int]
            mwh: _containers.RepeatedScalarFieldContainer[float]
            def __init__(self, mwh: _Optional[_Iterable[float]] = ...) -> None: ...
        class DemandEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: Script.Scene.Demand
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Script.Scene.Demand, _Mapping]] = ...) -> None: ...
        ARRIVALS_FIELD_NUMBER: _ClassVar[int]
        LOTTERIES_FIELD_NUMBER: _ClassVar[int]
        OUTLOOK_FIELD_NUMBER: _ClassVar[int]
        DEMAND_FIELD_NUMBER: _ClassVar[int]
        FAILURE_FIELD_NUMBER: _ClassVar[int]
        arrivals: _containers.RepeatedCompositeFieldContainer[Arrival]
        lotteries: _containers.RepeatedCompositeFieldContainer[Lottery]
        outlook: _containers.RepeatedScalarFieldContainer[float]
        demand: _containers.MessageMap[str, Script.Scene.Demand]
        failure: Failure
        def __init__(self, arrivals: _Optional[_Iterable[_Union[Arrival, _Mapping]]] = ..., lotteries: _Optional[_Iterable[_Union[Lottery, _Mapping]]] = ..., outlook: _Optional[_Iterable[float]] = ..., demand: _Optional[_Mapping[str, Script.Scene.Demand]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ...) -> None: ...
    class SeedsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    SCENES_FIELD_NUMBER: _ClassVar[int]
    TRUNCATED_FIELD_NUMBER: _ClassVar[int]
    TARIFFS_FIRST_FIELD_NUMBER: _ClassVar[int]
    format: int
    seeds: _containers.ScalarMap[str, int]
    scenes: _containers.RepeatedCompositeFieldContainer[Script.Scene]
    truncated: bool
    tariffs_first: bool
    def __init__(self, format: _Optional[int] = ..., seeds: _Optional[_Mapping[str, int]] = ..., scenes: _Optional[_Iterable[_Union[Script.Scene, _Mapping]]] = ..., truncated: _Optional[bool] = ..., tariffs_first: _Optional[bool] = ...) -> None: ...

class Probe(_message.Message):
    __slots__ = ("burn", "audit", "xml")
    BURN_FIELD_NUMBER: _ClassVar[int]
    AUDIT_FIELD_NUMBER: _ClassVar[int]
    XML_FIELD_NUMBER: _ClassVar[int]
    burn: int
    audit: bool
    xml: bool
    def __init__(self, burn: _Optional[int] = ..., audit: _Optional[bool] = ..., xml: _Optional[bool] = ...) -> None: ...

class Delivery(_message.Message):
    __slots__ = ("mail",)
    MAIL_FIELD_NUMBER: _ClassVar[int]
    mail: _containers.RepeatedCompositeFieldContainer[Mail]
    def __init__(self, mail: _Optional[_Iterable[_Union[Mail, _Mapping]]] = ...) -> None: ...

class Turn(_message.Message):
    __slots__ = ("timeslot", "digest", "sent", "answers", "fills", "offers", "unkeyed", "xml", "protobuf_ns", "xml_ns", "findings")
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    SENT_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    FILLS_FIELD_NUMBER: _ClassVar[int]
    OFFERS_FIELD_NUMBER: _ClassVar[int]
    UNKEYED_FIELD_NUMBER: _ClassVar[int]
    XML_FIELD_NUMBER: _ClassVar[int]
    PROTOBUF_NS_FIELD_NUMBER: _ClassVar[int]
    XML_NS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    timeslot: int
    digest: str
    sent: _containers.RepeatedCompositeFieldContainer[Message]
    answers: _containers.RepeatedCompositeFieldContainer[Message]
    fills: _containers.RepeatedCompositeFieldContainer[Fill]
    offers: _containers.RepeatedCompositeFieldContainer[Message]
    unkeyed: _containers.RepeatedScalarFieldContainer[str]
    xml: _containers.RepeatedScalarFieldContainer[str]
    protobuf_ns: int
    xml_ns: int
    findings: Findings
    def __init__(self, timeslot: _Optional[int] = ..., digest: _Optional[str] = ..., sent: _Optional[_Iterable[_Union[Message, _Mapping]]] = ..., answers: _Optional[_Iterable[_Union[Message, _Mapping]]] = ..., fills: _Optional[_Iterable[_Union[Fill, _Mapping]]] = ..., offers: _Optional[_Iterable[_Union[Message, _Mapping]]] = ..., unkeyed: _Optional[_Iterable[str]] = ..., xml: _Optional[_Iterable[str]] = ..., protobuf_ns: _Optional[int] = ..., xml_ns: _Optional[int] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ...) -> None: ...

class Fill(_message.Message):
    __slots__ = ("order_id", "allowed_mwh", "filled_mwh")
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_MWH_FIELD_NUMBER: _ClassVar[int]
    FILLED_MWH_FIELD_NUMBER: _ClassVar[int]
    order_id: int
    allowed_mwh: float
    filled_mwh: float
    def __init__(self, order_id: _Optional[int] = ..., allowed_mwh: _Optional[float] = ..., filled_mwh: _Optional[float] = ...) -> None: ...

class Status(_message.Message):
    __slots__ = ("timeslot", "digest", "waiting_for")
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    WAITING_FOR_FIELD_NUMBER: _ClassVar[int]
    timeslot: int
    digest: str
    waiting_for: str
    def __init__(self, timeslot: _Optional[int] = ..., digest: _Optional[str] = ..., waiting_for: _Optional[str] = ...) -> None: ...

class Translation(_message.Message):
    __slots__ = ("xml", "message")
    XML_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    xml: str
    message: Message
    def __init__(self, xml: _Optional[str] = ..., message: _Optional[_Union[Message, _Mapping]] = ...) -> None: ...

class Batch(_message.Message):
    __slots__ = ("seed", "adopted", "messages")
    SEED_FIELD_NUMBER: _ClassVar[int]
    ADOPTED_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    seed: int
    adopted: _containers.RepeatedCompositeFieldContainer[Message]
    messages: _containers.RepeatedCompositeFieldContainer[Message]
    def __init__(self, seed: _Optional[int] = ..., adopted: _Optional[_Iterable[_Union[Message, _Mapping]]] = ..., messages: _Optional[_Iterable[_Union[Message, _Mapping]]] = ...) -> None: ...

class Message(_message.Message):
    __slots__ = ("broker_accept", "competition", "properties", "customer_bootstrap_data", "market_bootstrap_data", "sim_start", "sim_pause", "sim_resume", "sim_end", "timeslot_update", "ts_done", "weather_report", "weather_forecast", "orderbook", "trade", "tariff_spec", "tariff_rev", "balance_report", "distribution_report", "market_tx", "market_posn", "tariff_tx", "balance_tx", "distribution_tx", "capacity_tx", "bank_tx", "cash", "balancing_control", "tariff_status", "order_status", "broker_authentication", "order", "tariff_exp", "tariff_vru", "economic_control", "balancing_order", "pause_request", "pause_release", "broker")
    BROKER_ACCEPT_FIELD_NUMBER: _ClassVar[int]
    COMPETITION_FIELD_NUMBER: _ClassVar[int]
    PROPERTIES_FIELD_NUMBER: _ClassVar[int]
    CUSTOMER_BOOTSTRAP_DATA_FIELD_NUMBER: _ClassVar[int]
    MARKET_BOOTSTRAP_DATA_FIELD_NUMBER: _ClassVar[int]
    SIM_START_FIELD_NUMBER: _ClassVar[int]
    SIM_PAUSE_FIELD_NUMBER: _ClassVar[int]
    SIM_RESUME_FIELD_NUMBER: _ClassVar[int]
    SIM_END_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_UPDATE_FIELD_NUMBER: _ClassVar[int]
    TS_DONE_FIELD_NUMBER: _ClassVar[int]
    WEATHER_REPORT_FIELD_NUMBER: _ClassVar[int]
    WEATHER_FORECAST_FIELD_NUMBER: _ClassVar[int]
    ORDERBOOK_FIELD_NUMBER: _ClassVar[int]
    TRADE_FIELD_NUMBER: _ClassVar[int]
    TARIFF_SPEC_FIELD_NUMBER: _ClassVar[int]
    TARIFF_REV_FIELD_NUMBER: _ClassVar[int]
    BALANCE_REPORT_FIELD_NUMBER: _ClassVar[int]
    DISTRIBUTION_REPORT_FIELD_NUMBER: _ClassVar[int]
    MARKET_TX_FIELD_NUMBER: _ClassVar[int]
    MARKET_POSN_FIELD_NUMBER: _ClassVar[int]
    TARIFF_TX_FIELD_NUMBER: _ClassVar[int]
    BALANCE_TX_FIELD_NUMBER: _ClassVar[int]
    DISTRIBUTION_TX_FIELD_NUMBER: _ClassVar[int]
    CAPACITY_TX_FIELD_NUMBER: _ClassVar[int]
    BANK_TX_FIELD_NUMBER: _ClassVar[int]
    CASH_FIELD_NUMBER: _ClassVar[int]
    BALANCING_CONTROL_FIELD_NUMBER: _ClassVar[int]
    TARIFF_STATUS_FIELD_NUMBER: _ClassVar[int]
    ORDER_STATUS_FIELD_NUMBER: _ClassVar[int]
    BROKER_AUTHENTICATION_FIELD_NUMBER: _ClassVar[int]
    ORDER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_EXP_FIELD_NUMBER: _ClassVar[int]
    TARIFF_VRU_FIELD_NUMBER: _ClassVar[int]
    ECONOMIC_CONTROL_FIELD_NUMBER: _ClassVar[int]
    BALANCING_ORDER_FIELD_NUMBER: _ClassVar[int]
    PAUSE_REQUEST_FIELD_NUMBER: _ClassVar[int]
    PAUSE_RELEASE_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    broker_accept: BrokerAccept
    competition: Competition
    properties: Properties
    customer_bootstrap_data: CustomerBootstrapData
    market_bootstrap_data: MarketBootstrapData
    sim_start: SimStart
    sim_pause: SimPause
    sim_resume: SimResume
    sim_end: SimEnd
    timeslot_update: TimeslotUpdate
    ts_done: TimeslotComplete
    weather_report: WeatherReport
    weather_forecast: WeatherForecast
    orderbook: Orderbook
    trade: ClearedTrade
    tariff_spec: TariffSpecification
    tariff_rev: TariffRevoke
    balance_report: BalanceReport
    distribution_report: DistributionReport
    market_tx: MarketTransaction
    market_posn: MarketPosition
    tariff_tx: TariffTransaction
    balance_tx: BalancingTransaction
    distribution_tx: DistributionTransaction
    capacity_tx: CapacityTransaction
    bank_tx: BankTransaction
    cash: CashPosition
    balancing_control: BalancingControlEvent
    tariff_status: TariffStatus
    order_status: OrderStatus
    broker_authentication: BrokerAuthentication
    order: Order
    tariff_exp: TariffExpire
    tariff_vru: VariableRateUpdate
    economic_control: EconomicControlEvent
    balancing_order: BalancingOrder
    pause_request: PauseRequest
    pause_release: PauseRelease
    broker: str
    def __init__(self, broker_accept: _Optional[_Union[BrokerAccept, _Mapping]] = ..., competition: _Optional[_Union[Competition, _Mapping]] = ..., properties: _Optional[_Union[Properties, _Mapping]] = ..., customer_bootstrap_data: _Optional[_Union[CustomerBootstrapData, _Mapping]] = ..., market_bootstrap_data: _Optional[_Union[MarketBootstrapData, _Mapping]] = ..., sim_start: _Optional[_Union[SimStart, _Mapping]] = ..., sim_pause: _Optional[_Union[SimPause, _Mapping]] = ..., sim_resume: _Optional[_Union[SimResume, _Mapping]] = ..., sim_end: _Optional[_Union[SimEnd, _Mapping]] = ..., timeslot_update: _Optional[_Union[TimeslotUpdate, _Mapping]] = ..., ts_done: _Optional[_Union[TimeslotComplete, _Mapping]] = ..., weather_report: _Optional[_Union[WeatherReport, _Mapping]] = ..., weather_forecast: _Optional[_Union[WeatherForecast, _Mapping]] = ..., orderbook: _Optional[_Union[Orderbook, _Mapping]] = ..., trade: _Optional[_Union[ClearedTrade, _Mapping]] = ..., tariff_spec: _Optional[_Union[TariffSpecification, _Mapping]] = ..., tariff_rev: _Optional[_Union[TariffRevoke, _Mapping]] = ..., balance_report: _Optional[_Union[BalanceReport, _Mapping]] = ..., distribution_report: _Optional[_Union[DistributionReport, _Mapping]] = ..., market_tx: _Optional[_Union[MarketTransaction, _Mapping]] = ..., market_posn: _Optional[_Union[MarketPosition, _Mapping]] = ..., tariff_tx: _Optional[_Union[TariffTransaction, _Mapping]] = ..., balance_tx: _Optional[_Union[BalancingTransaction, _Mapping]] = ..., distribution_tx: _Optional[_Union[DistributionTransaction, _Mapping]] = ..., capacity_tx: _Optional[_Union[CapacityTransaction, _Mapping]] = ..., bank_tx: _Optional[_Union[BankTransaction, _Mapping]] = ..., cash: _Optional[_Union[CashPosition, _Mapping]] = ..., balancing_control: _Optional[_Union[BalancingControlEvent, _Mapping]] = ..., tariff_status: _Optional[_Union[TariffStatus, _Mapping]] = ..., order_status: _Optional[_Union[OrderStatus, _Mapping]] = ..., broker_authentication: _Optional[_Union[BrokerAuthentication, _Mapping]] = ..., order: _Optional[_Union[Order, _Mapping]] = ..., tariff_exp: _Optional[_Union[TariffExpire, _Mapping]] = ..., tariff_vru: _Optional[_Union[VariableRateUpdate, _Mapping]] = ..., economic_control: _Optional[_Union[EconomicControlEvent, _Mapping]] = ..., balancing_order: _Optional[_Union[BalancingOrder, _Mapping]] = ..., pause_request: _Optional[_Union[PauseRequest, _Mapping]] = ..., pause_release: _Optional[_Union[PauseRelease, _Mapping]] = ..., broker: _Optional[str] = ...) -> None: ...

class BrokerAuthentication(_message.Message):
    __slots__ = ("username", "password", "broker_time")
    USERNAME_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    BROKER_TIME_FIELD_NUMBER: _ClassVar[int]
    username: str
    password: str
    broker_time: int
    def __init__(self, username: _Optional[str] = ..., password: _Optional[str] = ..., broker_time: _Optional[int] = ...) -> None: ...

class BrokerAccept(_message.Message):
    __slots__ = ("prefix", "key", "server_time")
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    SERVER_TIME_FIELD_NUMBER: _ClassVar[int]
    prefix: int
    key: str
    server_time: int
    def __init__(self, prefix: _Optional[int] = ..., key: _Optional[str] = ..., server_time: _Optional[int] = ...) -> None: ...

class Competition(_message.Message):
    __slots__ = ("id", "name", "description", "pom_id", "timeslot_length", "bootstrap_timeslot_count", "bootstrap_discarded_timeslots", "timeslots_open", "deactivate_timeslots_ahead", "minimum_order_quantity", "max_up_regulation_payment_ratio", "up_regulation_discount", "max_down_regulation_payment_ratio", "down_regulation_discount", "estimated_consumption_premium", "simulation_base_time", "timezone_offset", "latitude", "simulation_rate", "simulation_modulo", "brokers", "customers")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    POM_ID_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_LENGTH_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_TIMESLOT_COUNT_FIELD_NUMBER: _ClassVar[int]
    BOOTSTRAP_DISCARDED_TIMESLOTS_FIELD_NUMBER: _ClassVar[int]
    TIMESLOTS_OPEN_FIELD_NUMBER: _ClassVar[int]
    DEACTIVATE_TIMESLOTS_AHEAD_FIELD_NUMBER: _ClassVar[int]
    MINIMUM_ORDER_QUANTITY_FIELD_NUMBER: _ClassVar[int]
    MAX_UP_REGULATION_PAYMENT_RATIO_FIELD_NUMBER: _ClassVar[int]
    UP_REGULATION_DISCOUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_DOWN_REGULATION_PAYMENT_RATIO_FIELD_NUMBER: _ClassVar[int]
    DOWN_REGULATION_DISCOUNT_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_CONSUMPTION_PREMIUM_FIELD_NUMBER: _ClassVar[int]
    SIMULATION_BASE_TIME_FIELD_NUMBER: _ClassVar[int]
    TIMEZONE_OFFSET_FIELD_NUMBER: _ClassVar[int]
    LATITUDE_FIELD_NUMBER: _ClassVar[int]
    SIMULATION_RATE_FIELD_NUMBER: _ClassVar[int]
    SIMULATION_MODULO_FIELD_NUMBER: _ClassVar[int]
    BROKERS_FIELD_NUMBER: _ClassVar[int]
    CUSTOMERS_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: str
    description: str
    pom_id: str
    timeslot_length: int
    bootstrap_timeslot_count: int
    bootstrap_discarded_timeslots: int
    timeslots_open: int
    deactivate_timeslots_ahead: int
    minimum_order_quantity: float
    max_up_regulation_payment_ratio: float
    up_regulation_discount: float
    max_down_regulation_payment_ratio: float
    down_regulation_discount: float
    estimated_consumption_premium: float
    simulation_base_time: int
    timezone_offset: int
    latitude: int
    simulation_rate: int
    simulation_modulo: int
    brokers: _containers.RepeatedScalarFieldContainer[str]
    customers: _containers.RepeatedCompositeFieldContainer[CustomerInfo]
    def __init__(self, id: _Optional[int] = ..., name: _Optional[str] = ..., description: _Optional[str] = ..., pom_id: _Optional[str] = ..., timeslot_length: _Optional[int] = ..., bootstrap_timeslot_count: _Optional[int] = ..., bootstrap_discarded_timeslots: _Optional[int] = ..., timeslots_open: _Optional[int] = ..., deactivate_timeslots_ahead: _Optional[int] = ..., minimum_order_quantity: _Optional[float] = ..., max_up_regulation_payment_ratio: _Optional[float] = ..., up_regulation_discount: _Optional[float] = ..., max_down_regulation_payment_ratio: _Optional[float] = ..., down_regulation_discount: _Optional[float] = ..., estimated_consumption_premium: _Optional[float] = ..., simulation_base_time: _Optional[int] = ..., timezone_offset: _Optional[int] = ..., latitude: _Optional[int] = ..., simulation_rate: _Optional[int] = ..., simulation_modulo: _Optional[int] = ..., brokers: _Optional[_Iterable[str]] = ..., customers: _Optional[_Iterable[_Union[CustomerInfo, _Mapping]]] = ...) -> None: ...

class CustomerInfo(_message.Message):
    __slots__ = ("id", "name", "population", "power_type", "customer_class", "controllable_kw", "up_regulation_kw", "down_regulation_kw", "storage_capacity", "multi_contracting", "can_negotiate")
    class CustomerClass(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SMALL: _ClassVar[CustomerInfo.CustomerClass]
        LARGE: _ClassVar[CustomerInfo.CustomerClass]
    SMALL: CustomerInfo.CustomerClass
    LARGE: CustomerInfo.CustomerClass
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    POPULATION_FIELD_NUMBER: _ClassVar[int]
    POWER_TYPE_FIELD_NUMBER: _ClassVar[int]
    CUSTOMER_CLASS_FIELD_NUMBER: _ClassVar[int]
    CONTROLLABLE_KW_FIELD_NUMBER: _ClassVar[int]
    UP_REGULATION_KW_FIELD_NUMBER: _ClassVar[int]
    DOWN_REGULATION_KW_FIELD_NUMBER: _ClassVar[int]
    STORAGE_CAPACITY_FIELD_NUMBER: _ClassVar[int]
    MULTI_CONTRACTING_FIELD_NUMBER: _ClassVar[int]
    CAN_NEGOTIATE_FIELD_NUMBER: _ClassVar[int]
    id: int
    name: str
    population: int
    power_type: PowerType
    customer_class: CustomerInfo.CustomerClass
    controllable_kw: float
    up_regulation_kw: float
    down_regulation_kw: float
    storage_capacity: float
    multi_contracting: bool
    can_negotiate: bool
    def __init__(self, id: _Optional[int] = ..., name: _Optional[str] = ..., population: _Optional[int] = ..., power_type: _Optional[_Union[PowerType, str]] = ..., customer_class: _Optional[_Union[CustomerInfo.CustomerClass, str]] = ..., controllable_kw: _Optional[float] = ..., up_regulation_kw: _Optional[float] = ..., down_regulation_kw: _Optional[float] = ..., storage_capacity: _Optional[float] = ..., multi_contracting: _Optional[bool] = ..., can_negotiate: _Optional[bool] = ...) -> None: ...

class Properties(_message.Message):
    __slots__ = ("values",)
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.ScalarMap[str, str]
    def __init__(self, values: _Optional[_Mapping[str, str]] = ...) -> None: ...

class CustomerBootstrapData(_message.Message):
    __slots__ = ("id", "customer_name", "power_type", "net_usage")
    ID_FIELD_NUMBER: _ClassVar[int]
    CUSTOMER_NAME_FIELD_NUMBER: _ClassVar[int]
    POWER_TYPE_FIELD_NUMBER: _ClassVar[int]
    NET_USAGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    customer_name: str
    power_type: PowerType
    net_usage: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[int] = ..., customer_name: _Optional[str] = ..., power_type: _Optional[_Union[PowerType, str]] = ..., net_usage: _Optional[_Iterable[float]] = ...) -> None: ...

class MarketBootstrapData(_message.Message):
    __slots__ = ("id", "mwh", "market_price")
    ID_FIELD_NUMBER: _ClassVar[int]
    MWH_FIELD_NUMBER: _ClassVar[int]
    MARKET_PRICE_FIELD_NUMBER: _ClassVar[int]
    id: int
    mwh: _containers.RepeatedScalarFieldContainer[float]
    market_price: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[int] = ..., mwh: _Optional[_Iterable[float]] = ..., market_price: _Optional[_Iterable[float]] = ...) -> None: ...

class SimStart(_message.Message):
    __slots__ = ("start",)
    START_FIELD_NUMBER: _ClassVar[int]
    start: int
    def __init__(self, start: _Optional[int] = ...) -> None: ...

class SimPause(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SimResume(_message.Message):
    __slots__ = ("start",)
    START_FIELD_NUMBER: _ClassVar[int]
    start: int
    def __init__(self, start: _Optional[int] = ...) -> None: ...

class SimEnd(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class TimeslotUpdate(_message.Message):
    __slots__ = ("id", "first_enabled", "last_enabled", "posted_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    FIRST_ENABLED_FIELD_NUMBER: _ClassVar[int]
    LAST_ENABLED_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIME_FIELD_NUMBER: _ClassVar[int]
    id: int
    first_enabled: int
    last_enabled: int
    posted_time: int
    def __init__(self, id: _Optional[int] = ..., first_enabled: _Optional[int] = ..., last_enabled: _Optional[int] = ..., posted_time: _Optional[int] = ...) -> None: ...

class TimeslotComplete(_message.Message):
    __slots__ = ("timeslot_index",)
    TIMESLOT_INDEX_FIELD_NUMBER: _ClassVar[int]
    timeslot_index: int
    def __init__(self, timeslot_index: _Optional[int] = ...) -> None: ...

class PauseRequest(_message.Message):
    __slots__ = ("broker",)
    BROKER_FIELD_NUMBER: _ClassVar[int]
    broker: str
    def __init__(self, broker: _Optional[str] = ...) -> None: ...

class PauseRelease(_message.Message):
    __slots__ = ("broker",)
    BROKER_FIELD_NUMBER: _ClassVar[int]
    broker: str
    def __init__(self, broker: _Optional[str] = ...) -> None: ...

class WeatherReport(_message.Message):
    __slots__ = ("id", "current_timeslot", "temperature", "wind_speed", "wind_direction", "cloud_cover")
    ID_FIELD_NUMBER: _ClassVar[int]
    CURRENT_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    WIND_SPEED_FIELD_NUMBER: _ClassVar[int]
    WIND_DIRECTION_FIELD_NUMBER: _ClassVar[int]
    CLOUD_COVER_FIELD_NUMBER: _ClassVar[int]
    id: int
    current_timeslot: int
    temperature: float
    wind_speed: float
    wind_direction: float
    cloud_cover: float
    def __init__(self, id: _Optional[int] = ..., current_timeslot: _Optional[int] = ..., temperature: _Optional[float] = ..., wind_speed: _Optional[float] = ..., wind_direction: _Optional[float] = ..., cloud_cover: _Optional[float] = ...) -> None: ...

class WeatherForecast(_message.Message):
    __slots__ = ("id", "current_timeslot", "predictions")
    ID_FIELD_NUMBER: _ClassVar[int]
    CURRENT_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    PREDICTIONS_FIELD_NUMBER: _ClassVar[int]
    id: int
    current_timeslot: int
    predictions: _containers.RepeatedCompositeFieldContainer[WeatherForecastPrediction]
    def __init__(self, id: _Optional[int] = ..., current_timeslot: _Optional[int] = ..., predictions: _Optional[_Iterable[_Union[WeatherForecastPrediction, _Mapping]]] = ...) -> None: ...

class WeatherForecastPrediction(_message.Message):
    __slots__ = ("id", "forecast_time", "temperature", "wind_speed", "wind_direction", "cloud_cover")
    ID_FIELD_NUMBER: _ClassVar[int]
    FORECAST_TIME_FIELD_NUMBER: _ClassVar[int]
    TEMPERATURE_FIELD_NUMBER: _ClassVar[int]
    WIND_SPEED_FIELD_NUMBER: _ClassVar[int]
    WIND_DIRECTION_FIELD_NUMBER: _ClassVar[int]
    CLOUD_COVER_FIELD_NUMBER: _ClassVar[int]
    id: int
    forecast_time: int
    temperature: float
    wind_speed: float
    wind_direction: float
    cloud_cover: float
    def __init__(self, id: _Optional[int] = ..., forecast_time: _Optional[int] = ..., temperature: _Optional[float] = ..., wind_speed: _Optional[float] = ..., wind_direction: _Optional[float] = ..., cloud_cover: _Optional[float] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("id", "broker", "timeslot", "mwh", "limit_price")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    MWH_FIELD_NUMBER: _ClassVar[int]
    LIMIT_PRICE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    timeslot: int
    mwh: float
    limit_price: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., timeslot: _Optional[int] = ..., mwh: _Optional[float] = ..., limit_price: _Optional[float] = ...) -> None: ...

class OrderStatus(_message.Message):
    __slots__ = ("id", "broker", "order_id", "status")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TIMESLOT_DISABLED: _ClassVar[OrderStatus.Status]
    TIMESLOT_DISABLED: OrderStatus.Status
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    ORDER_ID_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    order_id: int
    status: OrderStatus.Status
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., order_id: _Optional[int] = ..., status: _Optional[_Union[OrderStatus.Status, str]] = ...) -> None: ...

class Orderbook(_message.Message):
    __slots__ = ("id", "date_executed", "timeslot", "clearing_price", "bids", "asks")
    ID_FIELD_NUMBER: _ClassVar[int]
    DATE_EXECUTED_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    CLEARING_PRICE_FIELD_NUMBER: _ClassVar[int]
    BIDS_FIELD_NUMBER: _ClassVar[int]
    ASKS_FIELD_NUMBER: _ClassVar[int]
    id: int
    date_executed: int
    timeslot: int
    clearing_price: float
    bids: _containers.RepeatedCompositeFieldContainer[OrderbookOrder]
    asks: _containers.RepeatedCompositeFieldContainer[OrderbookOrder]
    def __init__(self, id: _Optional[int] = ..., date_executed: _Optional[int] = ..., timeslot: _Optional[int] = ..., clearing_price: _Optional[float] = ..., bids: _Optional[_Iterable[_Union[OrderbookOrder, _Mapping]]] = ..., asks: _Optional[_Iterable[_Union[OrderbookOrder, _Mapping]]] = ...) -> None: ...

class OrderbookOrder(_message.Message):
    __slots__ = ("limit_price", "mwh")
    LIMIT_PRICE_FIELD_NUMBER: _ClassVar[int]
    MWH_FIELD_NUMBER: _ClassVar[int]
    limit_price: float
    mwh: float
    def __init__(self, limit_price: _Optional[float] = ..., mwh: _Optional[float] = ...) -> None: ...

class ClearedTrade(_message.Message):
    __slots__ = ("id", "timeslot", "execution_price", "execution_mwh", "date_executed")
    ID_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_PRICE_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_MWH_FIELD_NUMBER: _ClassVar[int]
    DATE_EXECUTED_FIELD_NUMBER: _ClassVar[int]
    id: int
    timeslot: int
    execution_price: float
    execution_mwh: float
    date_executed: int
    def __init__(self, id: _Optional[int] = ..., timeslot: _Optional[int] = ..., execution_price: _Optional[float] = ..., execution_mwh: _Optional[float] = ..., date_executed: _Optional[int] = ...) -> None: ...

class MarketTransaction(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "price", "mwh", "timeslot")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    MWH_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    price: float
    mwh: float
    timeslot: int
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., price: _Optional[float] = ..., mwh: _Optional[float] = ..., timeslot: _Optional[int] = ...) -> None: ...

class MarketPosition(_message.Message):
    __slots__ = ("id", "broker", "timeslot", "overall_balance")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    OVERALL_BALANCE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    timeslot: int
    overall_balance: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., timeslot: _Optional[int] = ..., overall_balance: _Optional[float] = ...) -> None: ...

class TariffSpecification(_message.Message):
    __slots__ = ("id", "broker", "expiration", "min_duration", "power_type", "signup_payment", "early_withdraw_payment", "periodic_payment", "rates", "supersedes")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    EXPIRATION_FIELD_NUMBER: _ClassVar[int]
    MIN_DURATION_FIELD_NUMBER: _ClassVar[int]
    POWER_TYPE_FIELD_NUMBER: _ClassVar[int]
    SIGNUP_PAYMENT_FIELD_NUMBER: _ClassVar[int]
    EARLY_WITHDRAW_PAYMENT_FIELD_NUMBER: _ClassVar[int]
    PERIODIC_PAYMENT_FIELD_NUMBER: _ClassVar[int]
    RATES_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDES_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    expiration: int
    min_duration: int
    power_type: PowerType
    signup_payment: float
    early_withdraw_payment: float
    periodic_payment: float
    rates: _containers.RepeatedCompositeFieldContainer[RateCore]
    supersedes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., expiration: _Optional[int] = ..., min_duration: _Optional[int] = ..., power_type: _Optional[_Union[PowerType, str]] = ..., signup_payment: _Optional[float] = ..., early_withdraw_payment: _Optional[float] = ..., periodic_payment: _Optional[float] = ..., rates: _Optional[_Iterable[_Union[RateCore, _Mapping]]] = ..., supersedes: _Optional[_Iterable[int]] = ...) -> None: ...

class RateCore(_message.Message):
    __slots__ = ("rate", "regulation_rate")
    RATE_FIELD_NUMBER: _ClassVar[int]
    REGULATION_RATE_FIELD_NUMBER: _ClassVar[int]
    rate: Rate
    regulation_rate: RegulationRate
    def __init__(self, rate: _Optional[_Union[Rate, _Mapping]] = ..., regulation_rate: _Optional[_Union[RegulationRate, _Mapping]] = ...) -> None: ...

class Rate(_message.Message):
    __slots__ = ("id", "tariff_id", "weekly_begin", "weekly_end", "daily_begin", "daily_end", "tier_threshold", "fixed", "min_value", "max_value", "notice_interval", "expected_mean", "max_curtailment", "rate_history")
    ID_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    WEEKLY_BEGIN_FIELD_NUMBER: _ClassVar[int]
    WEEKLY_END_FIELD_NUMBER: _ClassVar[int]
    DAILY_BEGIN_FIELD_NUMBER: _ClassVar[int]
    DAILY_END_FIELD_NUMBER: _ClassVar[int]
    TIER_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    FIXED_FIELD_NUMBER: _ClassVar[int]
    MIN_VALUE_FIELD_NUMBER: _ClassVar[int]
    MAX_VALUE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_INTERVAL_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_MEAN_FIELD_NUMBER: _ClassVar[int]
    MAX_CURTAILMENT_FIELD_NUMBER: _ClassVar[int]
    RATE_HISTORY_FIELD_NUMBER: _ClassVar[int]
    id: int
    tariff_id: int
    weekly_begin: int
    weekly_end: int
    daily_begin: int
    daily_end: int
    tier_threshold: float
    fixed: bool
    min_value: float
    max_value: float
    notice_interval: int
    expected_mean: float
    max_curtailment: float
    rate_history: _containers.RepeatedCompositeFieldContainer[HourlyCharge]
    def __init__(self, id: _Optional[int] = ..., tariff_id: _Optional[int] = ..., weekly_begin: _Optional[int] = ..., weekly_end: _Optional[int] = ..., daily_begin: _Optional[int] = ..., daily_end: _Optional[int] = ..., tier_threshold: _Optional[float] = ..., fixed: _Optional[bool] = ..., min_value: _Optional[float] = ..., max_value: _Optional[float] = ..., notice_interval: _Optional[int] = ..., expected_mean: _Optional[float] = ..., max_curtailment: _Optional[float] = ..., rate_history: _Optional[_Iterable[_Union[HourlyCharge, _Mapping]]] = ...) -> None: ...

class RegulationRate(_message.Message):
    __slots__ = ("id", "tariff_id", "response", "up_regulation_payment", "down_regulation_payment")
    class ResponseTime(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        MINUTES: _ClassVar[RegulationRate.ResponseTime]
        SECONDS: _ClassVar[RegulationRate.ResponseTime]
    MINUTES: RegulationRate.ResponseTime
    SECONDS: RegulationRate.ResponseTime
    ID_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_FIELD_NUMBER: _ClassVar[int]
    UP_REGULATION_PAYMENT_FIELD_NUMBER: _ClassVar[int]
    DOWN_REGULATION_PAYMENT_FIELD_NUMBER: _ClassVar[int]
    id: int
    tariff_id: int
    response: RegulationRate.ResponseTime
    up_regulation_payment: float
    down_regulation_payment: float
    def __init__(self, id: _Optional[int] = ..., tariff_id: _Optional[int] = ..., response: _Optional[_Union[RegulationRate.ResponseTime, str]] = ..., up_regulation_payment: _Optional[float] = ..., down_regulation_payment: _Optional[float] = ...) -> None: ...

class HourlyCharge(_message.Message):
    __slots__ = ("id", "rate_id", "value", "at_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    RATE_ID_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    AT_TIME_FIELD_NUMBER: _ClassVar[int]
    id: int
    rate_id: int
    value: float
    at_time: int
    def __init__(self, id: _Optional[int] = ..., rate_id: _Optional[int] = ..., value: _Optional[float] = ..., at_time: _Optional[int] = ...) -> None: ...

class TariffRevoke(_message.Message):
    __slots__ = ("id", "broker", "tariff_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ...) -> None: ...

class TariffExpire(_message.Message):
    __slots__ = ("id", "broker", "tariff_id", "new_expiration")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    NEW_EXPIRATION_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    new_expiration: int
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ..., new_expiration: _Optional[int] = ...) -> None: ...

class VariableRateUpdate(_message.Message):
    __slots__ = ("id", "broker", "tariff_id", "payload", "rate_id")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    RATE_ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    payload: HourlyCharge
    rate_id: int
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ..., payload: _Optional[_Union[HourlyCharge, _Mapping]] = ..., rate_id: _Optional[int] = ...) -> None: ...

class EconomicControlEvent(_message.Message):
    __slots__ = ("id", "broker", "tariff_id", "timeslot_index", "curtailment_ratio")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_INDEX_FIELD_NUMBER: _ClassVar[int]
    CURTAILMENT_RATIO_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    timeslot_index: int
    curtailment_ratio: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ..., timeslot_index: _Optional[int] = ..., curtailment_ratio: _Optional[float] = ...) -> None: ...

class BalancingOrder(_message.Message):
    __slots__ = ("id", "broker", "tariff_id", "exercise_ratio", "price")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    EXERCISE_RATIO_FIELD_NUMBER: _ClassVar[int]
    PRICE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    exercise_ratio: float
    price: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ..., exercise_ratio: _Optional[float] = ..., price: _Optional[float] = ...) -> None: ...

class TariffStatus(_message.Message):
    __slots__ = ("id", "broker", "tariff_id", "update_id", "message", "status")
    class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SUCCESS: _ClassVar[TariffStatus.Status]
        NO_SUCH_TARIFF: _ClassVar[TariffStatus.Status]
        NO_SUCH_UPDATE: _ClassVar[TariffStatus.Status]
        ILLEGAL_OPERATION: _ClassVar[TariffStatus.Status]
        INVALID_TARIFF: _ClassVar[TariffStatus.Status]
        INVALID_UPDATE: _ClassVar[TariffStatus.Status]
        DUPLICATE_ID: _ClassVar[TariffStatus.Status]
        INVALID_POWER_TYPE: _ClassVar[TariffStatus.Status]
        UNSUPPORTED: _ClassVar[TariffStatus.Status]
    SUCCESS: TariffStatus.Status
    NO_SUCH_TARIFF: TariffStatus.Status
    NO_SUCH_UPDATE: TariffStatus.Status
    ILLEGAL_OPERATION: TariffStatus.Status
    INVALID_TARIFF: TariffStatus.Status
    INVALID_UPDATE: TariffStatus.Status
    DUPLICATE_ID: TariffStatus.Status
    INVALID_POWER_TYPE: TariffStatus.Status
    UNSUPPORTED: TariffStatus.Status
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    UPDATE_ID_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    update_id: int
    message: str
    status: TariffStatus.Status
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ..., update_id: _Optional[int] = ..., message: _Optional[str] = ..., status: _Optional[_Union[TariffStatus.Status, str]] = ...) -> None: ...

class TariffTransaction(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "tx_type", "customer_info", "customer_count", "kwh", "charge", "regulation", "tariff_spec")
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PUBLISH: _ClassVar[TariffTransaction.Type]
        PRODUCE: _ClassVar[TariffTransaction.Type]
        CONSUME: _ClassVar[TariffTransaction.Type]
        PERIODIC: _ClassVar[TariffTransaction.Type]
        SIGNUP: _ClassVar[TariffTransaction.Type]
        WITHDRAW: _ClassVar[TariffTransaction.Type]
        REVOKE: _ClassVar[TariffTransaction.Type]
        REFUND: _ClassVar[TariffTransaction.Type]
    PUBLISH: TariffTransaction.Type
    PRODUCE: TariffTransaction.Type
    CONSUME: TariffTransaction.Type
    PERIODIC: TariffTransaction.Type
    SIGNUP: TariffTransaction.Type
    WITHDRAW: TariffTransaction.Type
    REVOKE: TariffTransaction.Type
    REFUND: TariffTransaction.Type
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    TX_TYPE_FIELD_NUMBER: _ClassVar[int]
    CUSTOMER_INFO_FIELD_NUMBER: _ClassVar[int]
    CUSTOMER_COUNT_FIELD_NUMBER: _ClassVar[int]
    KWH_FIELD_NUMBER: _ClassVar[int]
    CHARGE_FIELD_NUMBER: _ClassVar[int]
    REGULATION_FIELD_NUMBER: _ClassVar[int]
    TARIFF_SPEC_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    tx_type: TariffTransaction.Type
    customer_info: int
    customer_count: int
    kwh: float
    charge: float
    regulation: bool
    tariff_spec: int
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., tx_type: _Optional[_Union[TariffTransaction.Type, str]] = ..., customer_info: _Optional[int] = ..., customer_count: _Optional[int] = ..., kwh: _Optional[float] = ..., charge: _Optional[float] = ..., regulation: _Optional[bool] = ..., tariff_spec: _Optional[int] = ...) -> None: ...

class BalancingTransaction(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "kwh", "charge")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    KWH_FIELD_NUMBER: _ClassVar[int]
    CHARGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    kwh: float
    charge: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., kwh: _Optional[float] = ..., charge: _Optional[float] = ...) -> None: ...

class BalancingControlEvent(_message.Message):
    __slots__ = ("id", "broker", "tariff_id", "timeslot_index", "kwh", "payment")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    TARIFF_ID_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_INDEX_FIELD_NUMBER: _ClassVar[int]
    KWH_FIELD_NUMBER: _ClassVar[int]
    PAYMENT_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    tariff_id: int
    timeslot_index: int
    kwh: float
    payment: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., tariff_id: _Optional[int] = ..., timeslot_index: _Optional[int] = ..., kwh: _Optional[float] = ..., payment: _Optional[float] = ...) -> None: ...

class DistributionTransaction(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "kwh", "n_small", "n_large", "charge")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    KWH_FIELD_NUMBER: _ClassVar[int]
    N_SMALL_FIELD_NUMBER: _ClassVar[int]
    N_LARGE_FIELD_NUMBER: _ClassVar[int]
    CHARGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    kwh: float
    n_small: int
    n_large: int
    charge: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., kwh: _Optional[float] = ..., n_small: _Optional[int] = ..., n_large: _Optional[int] = ..., charge: _Optional[float] = ...) -> None: ...

class CapacityTransaction(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "peak_timeslot", "threshold", "kwh", "charge")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    PEAK_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    KWH_FIELD_NUMBER: _ClassVar[int]
    CHARGE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    peak_timeslot: int
    threshold: float
    kwh: float
    charge: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., peak_timeslot: _Optional[int] = ..., threshold: _Optional[float] = ..., kwh: _Optional[float] = ..., charge: _Optional[float] = ...) -> None: ...

class BankTransaction(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "amount")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    AMOUNT_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    amount: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., amount: _Optional[float] = ...) -> None: ...

class CashPosition(_message.Message):
    __slots__ = ("id", "broker", "posted_timeslot", "balance")
    ID_FIELD_NUMBER: _ClassVar[int]
    BROKER_FIELD_NUMBER: _ClassVar[int]
    POSTED_TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    BALANCE_FIELD_NUMBER: _ClassVar[int]
    id: int
    broker: str
    posted_timeslot: int
    balance: float
    def __init__(self, id: _Optional[int] = ..., broker: _Optional[str] = ..., posted_timeslot: _Optional[int] = ..., balance: _Optional[float] = ...) -> None: ...

class BalanceReport(_message.Message):
    __slots__ = ("id", "net_imbalance", "timeslot_index")
    ID_FIELD_NUMBER: _ClassVar[int]
    NET_IMBALANCE_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_INDEX_FIELD_NUMBER: _ClassVar[int]
    id: int
    net_imbalance: float
    timeslot_index: int
    def __init__(self, id: _Optional[int] = ..., net_imbalance: _Optional[float] = ..., timeslot_index: _Optional[int] = ...) -> None: ...

class DistributionReport(_message.Message):
    __slots__ = ("id", "timeslot", "total_consumption", "total_production")
    ID_FIELD_NUMBER: _ClassVar[int]
    TIMESLOT_FIELD_NUMBER: _ClassVar[int]
    TOTAL_CONSUMPTION_FIELD_NUMBER: _ClassVar[int]
    TOTAL_PRODUCTION_FIELD_NUMBER: _ClassVar[int]
    id: int
    timeslot: int
    total_consumption: float
    total_production: float
    def __init__(self, id: _Optional[int] = ..., timeslot: _Optional[int] = ..., total_consumption: _Optional[float] = ..., total_production: _Optional[float] = ...) -> None: ...
