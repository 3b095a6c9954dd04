"""Small, sound files of each kind that users bring."""

import io
import tarfile
from datetime import UTC, datetime, timedelta

NAMES = ["=1+1", "<script>", "@x", "-2", "+3", 'a "b"; é']
START = datetime(2023, 6, 1, tzinfo=UTC)
START_MS = int(START.timestamp()) * 1000
HEADER = "time,temperature,wind_speed,wind_direction,cloud_cover"

REQUEST = b"""{"timeslot": 480, "broker": "me", "horizon": 48, "budget": 90, "discount": 0.9, "reward": "cash",
 "baseline": [{"type": "handover", "policy": "simple"}],
 "actions": {"buy": [{"type": "buy", "delivery": 493, "mwh": 20, "limit": 45}],
  "tariff": [{"type": "tariff", "name": "a", "price": 0.09, "rates": [{"price": 0.1, "hours": [7, 9]}]}],
  "rule": [{"type": "alter", "broker": "rival", "messages": ["order"], "scale": {"mwh": 2}}]}}"""
SCENARIO = b"""seed = 7
timeslots = 48
weather = "file"
server.a.fees = [1, true]
[brokers.me]
policy = "simple"
[brokers.tuc]
jar = "~/a.jar"
properties = {a.b = 2024-01-31}
[brokers.node]
command = ["node", "a.js"]
timeout_s = 1.5
"""
BOOT = b"""<?xml version="1.0" encoding="UTF-8"?>
<powertac-bootstrap-data><config>
<competition pomId="1.9.0" timeslotLength="60" bootstrapTimeslotCount="336" bootstrapDiscardedTimeslots="24"
 timeslotsOpen="24" deactivateTimeslotsAhead="1">
<simulationBaseTime><iMillis>1255132800000</iMillis></simulationBaseTime></competition></config><bootstrap>
<customer-bootstrap-data id="1" customerName="Homes" powerType="CONSUMPTION"><netUsage>-1.5,-2</netUsage>
</customer-bootstrap-data>
<market-bootstrap-data id="2"><mwh>1,2</mwh><marketPrice>-30,-40</marketPrice></market-bootstrap-data>
<weather-report id="3" currentTimeslot="24" temperature="5" windSpeed="2" windDirection="90" cloudCover="0.5"/>
</bootstrap></powertac-bootstrap-data>"""


def old_log(timeslots=(360, 361, 362), version="1.4.3"):
    """A tiny game in the layout of 2017: no schema, no line for a timeslot's end, and no expiration in a tariff's."""
    lines = [
        *("Competition::0::new::tiny", f"Competition::0::withPomId::{version}"),
        "Competition::0::withSimulationBaseTime::1255132800000",
        "Competition::0::withBootstrapTimeslotCount::336",
        *("CustomerInfo::5::new::=Homes::10", "Competition::0::addCustomer::5"),
        *(f"Broker::{number}::new::{name}" for number, name in enumerate(["default broker", *NAMES], 11)),
        *(f"Competition::0::addBroker::{name}" for name in NAMES),
        "TariffTransaction::6::new::12::360::SIGNUP::200000001::5::10::0.0::0.0::false",
        "Rate::200000002::-rr::200000001::-1::-1::-1::-1::0.0::true::-0.1::0.0::0::0.0::0.0",
        "TariffSpecification::200000001::-rr::12::CONSUMPTION::3600000::2.0::-1.0::-0.5::null",
        *("Tariff::200000001::new::200000001", "Tariff::200000001::setState::OFFERED"),
    ]
    for count, now in enumerate(timeslots, 1):
        lines += [
            f"TariffTransaction::7::new::12::{now}::CONSUME::200000001::5::10::-30.0::3.0::false",
            f"CashPosition::8::new::12::{3.0 * count}::{now}",
            f"msg.DistributionReport::9::new::{now}::30.0::0.0",
            f"Order::200000003::-rr::12::{now + 2}::0.1::null",
        ]
    return "".join(f"1:org.powertac.common.{line}\n" for line in [*lines, "msg.SimEnd::null::new"])


def archive(**files):
    with tarfile.open(fileobj=(content := io.BytesIO()), mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


def truth(hour):
    return 10 + hour % 24 / 2, 8 + hour % 5, 10 * hour % 360, 0.4 + hour % 3 / 10


def when(hour):
    return START + timedelta(hours=hour)


def table(hours, header=HEADER, row=lambda hour: (f"{when(hour):%Y-%m-%dT%H:%M}", *truth(hour))):
    return "\n".join([header, *(",".join(map(str, row(hour))) for hour in hours)]).encode()


def epw(hours):
    head = "LOCATION,Düsseldorf,-,DEU\r\nDESIGN CONDITIONS,0\r\n" + "COMMENTS,x\r\n" * 6
    rows = []
    for hour in hours:
        (heat, speed, direction, cloud), time = truth(hour), when(hour)
        stamp = [1980 + time.month, time.month, time.day, time.hour + 1, 60, "?9?9?9E0*_"]
        rows.append(",".join(map(str, [*stamp, heat, *[99] * 13, direction, speed, round(10 * cloud), *[9] * 12])))
    return (head + "\r\n".join(rows)).encode("latin-1")


def xml(hours):
    def values(hour):
        return 'date="{:%Y-%m-%d %H:00}" temp="{}" windspeed="{}" winddir="{}" cloudcover="{}"'.format(
            when(hour), *truth(hour)
        )

    rows = [f"<weatherReport {values(hour)}/>" for hour in hours]
    rows += [
        f'<weatherForecast {values(hour + lead)} id="{lead}" origin="{when(hour):%Y-%m-%d %H:00}"/>'
        for hour in hours
        for lead in range(1, 25)
    ]
    return f"<data>{''.join(rows)}</data>".encode()
