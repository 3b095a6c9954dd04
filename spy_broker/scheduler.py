"""Asks Power TAC's tournament scheduler for a broker's next game."""

import logging
import time
from http.client import HTTPException
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen
from xml.etree import ElementTree

from gridfork.errors import ServerError
from gridfork.spy_broker.bridge import Venue, is_url

_MAX_BYTES = 1 << 16
_REQUEST_S = 30
_RETRY_S = 20
_LONGEST_REST_S = 3600

_log = logging.getLogger("gridfork")


def next_game(url: str, tournament: str, token: str, patience_s: float) -> Venue | None:
    """Waits as long as the scheduler says to. None where it has no more games; it says so of a wrong token too.

    Raises ServerError once it has given no proper answer for `patience_s`.
    """
    parts = urlsplit(url)
    query = urlencode({"authToken": token, "requestJoin": tournament, "type": "xml"})
    request = parts._replace(query="&".join(filter(None, (parts.query, query)))).geturl()
    deadline = time.monotonic() + patience_s
    while True:
        try:
            answer = _ask(request, min(_REQUEST_S, patience_s))
        except (OSError, HTTPException, ValueError, ElementTree.ParseError) as error:
            problem = f"the tournament scheduler at {url} gave no proper answer: {error}"
            if (left_s := deadline - time.monotonic()) <= 0:
                raise ServerError(problem) from None
            _log.warning("Will ask again, since %s", problem)
            time.sleep(min(_RETRY_S, left_s))
            continue
        if not isinstance(answer, int):
            return answer
        _log.info("The scheduler has no game yet, and is asked again in %d s", answer)
        time.sleep(answer)
        deadline = time.monotonic() + patience_s


def _ask(request: str, timeout_s: float) -> Venue | int | None:
    """A game, the seconds to wait for one, or None."""
    with urlopen(request, timeout=timeout_s) as reply:
        root = ElementTree.fromstring(reply.read(_MAX_BYTES).strip())
    said = {each.tag: (each.text or "").strip() for each in root.iter()}
    if "retry" in said:
        return min(max(int(said["retry"]), 1), _LONGEST_REST_S)
    if "done" in said:
        return None
    venue = Venue(said.get("jmsUrl", ""), said.get("queueName", ""), said.get("serverQueue", ""))
    if not (venue.queue and venue.server_queue):
        raise ValueError("it says none of login, retry and done")
    if not is_url(venue.url):
        raise ValueError(f"its server's URL, {venue.url[:100]!r}, is not like tcp://HOST:PORT")
    return venue
