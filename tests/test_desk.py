"""The desk by itself, with no server."""

import itertools
import sys
from types import SimpleNamespace

from stories import VARIABLE

from gridfork import RateUpdate
from gridfork.branching_env.powertac.desk import Desk, Ticket
from gridfork.spy_broker import gridfork_pb2 as pb
from gridfork.spy_broker import messages

TICKET, NOW = Ticket("me", 0, False), 400


def desk_with_a_tariff():
    desk = Desk(SimpleNamespace(start_ms=0), ["me"])
    desk.send(TICKET, VARIABLE, NOW)
    return desk


def announce(desk, delivery):
    return desk.send(TICKET, RateUpdate(tariff="variable", delivery=delivery, price=0.05), NOW)


def test_a_rate_update_takes_no_more_steps_for_those_that_are_pending():
    def lines_run(pending):
        desk, lines, tracer = desk_with_a_tariff(), itertools.count(), sys.gettrace()
        assert all(announce(desk, 500 + each) for each in range(pending))

        def count(*_):
            next(lines)
            return count

        sys.settrace(count)
        try:
            assert announce(desk, 499)
        finally:
            sys.settrace(tracer)
        return next(lines)

    assert lines_run(1000) < 2 * lines_run(2)


def test_a_delivery_can_be_priced_again_once_the_server_has_refused_its_price():
    desk = desk_with_a_tariff()
    first = announce(desk, 500)
    desk.follow([first], [first])
    assert announce(desk, 500) is None
    status = pb.TariffStatus(update_id=first.body.id, status=pb.TariffStatus.SUCCESS + 1)
    desk.settle(NOW, messages.read([pb.Message(tariff_status=status)]), ())
    assert announce(desk, 500)
