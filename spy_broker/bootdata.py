"""What a boot record tells the brokers: two weeks of customers' use and of prices."""

import math
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from gridfork.files.sheet import MAX_BYTES
from gridfork.spy_broker import boot, xmlfile
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker.logfile import LogFile


class BootData(NamedTuple):
    start_ms: int
    customers: set[str]
    messages: list[pb.Message]
    content: bytes


def read(path: Path) -> BootData:
    file = LogFile("boot", path, "boot record", lambda name: name.endswith(".xml"), MAX_BYTES)
    content = b"".join(file.chunks())
    start_ms, root = boot.start_ms(content), xmlfile.parse(content, boot.NOT_WHOLE)
    try:
        usage = [
            pb.CustomerBootstrapData(
                id=int(each.attrib["id"]),
                customer_name=each.attrib["customerName"],
                power_type=each.attrib["powerType"],
                net_usage=_numbers(each, "netUsage"),
            )
            for each in root.iter("customer-bootstrap-data")
        ]
        [market] = [
            pb.MarketBootstrapData(
                id=int(each.attrib["id"]), mwh=_numbers(each, "mwh"), market_price=_numbers(each, "marketPrice")
            )
            for each in root.iter("market-bootstrap-data")
        ]
        weather = [
            pb.WeatherReport(
                id=int(each.attrib["id"]),
                current_timeslot=int(each.attrib["currentTimeslot"]),
                temperature=float(each.attrib["temperature"]),
                wind_speed=float(each.attrib["windSpeed"]),
                wind_direction=float(each.attrib["windDirection"]),
                cloud_cover=float(each.attrib["cloudCover"]),
            )
            for each in root.iter("weather-report")
        ]
        if len(market.mwh) != len(market.market_price) or not sum(market.mwh):
            raise ValueError("its market data are incomplete")
    except (ValueError, KeyError) as error:
        raise file.error(f"is a damaged boot record: {str(error)[:200]}") from None
    messages = [*(pb.Message(customer_bootstrap_data=each) for each in usage), pb.Message(market_bootstrap_data=market)]
    messages += [pb.Message(weather_report=each) for each in weather]
    return BootData(start_ms, {each.customer_name for each in usage}, messages, content)


def _numbers(parent: etree._Element, name: str) -> list[float]:
    numbers = [float(each) for each in (parent.findtext(name) or "").split(",") if each]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"its {name} holds what is not a number")
    return numbers
