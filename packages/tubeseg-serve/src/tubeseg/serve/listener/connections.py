"""What each connection needs beyond pynetdicom's settings."""

import logging
import socket
import time

from pynetdicom import AE, evt
from pynetdicom.events import Event

logger = logging.getLogger(__name__)

READ_BYTES = 1 << 16
TIMEOUTS_PER_MESSAGE = 20


def entity(title: str, timeout_seconds: float) -> AE:
    """An application entity that gives up on a silent peer."""
    ae = AE(title)
    ae.connection_timeout = ae.acse_timeout = ae.dimse_timeout = ae.network_timeout = timeout_seconds
    return ae


def limit_connection(event: Event, max_bytes: int, timeout_seconds: float) -> None:
    """Limit a peer's size and time. It handles ``EVT_CONN_OPEN``.

    pynetdicom's own timeouts run between protocol units. Inside one it reads whatever length the peer claims,
    from a socket with no timeout, so the reading is done here.
    """
    transport = event.assoc.dul.socket
    assert transport is not None and transport.socket is not None
    transport.socket.settimeout(timeout_seconds)
    transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    reader = _LimitedReader(transport.socket, event.assoc.remote["address"], max_bytes, timeout_seconds)
    transport.recv = reader.recv  # type: ignore[method-assign]
    event.assoc.bind(evt.EVT_DIMSE_SENT, reader.start_again)


def keep_responses(event: Event) -> None:
    """Let only the sender take responses, on an association that we request. It handles ``EVT_CONN_OPEN``.

    pynetdicom's own thread polls the same queue for requests. On a busy machine it can be late to pause, and then
    throws a response away, so that an object which was stored would time out and be sent again.
    """
    take = event.assoc.dimse.get_msg
    event.assoc.dimse.get_msg = lambda block=False: take(block) if block else (None, None)  # type: ignore[method-assign]


class _LimitedReader:
    """Reads one connection. pynetdicom closes it when this raises an OSError."""

    def __init__(self, connection: socket.socket, peer: str, max_bytes: int, timeout_seconds: float) -> None:
        self._connection = connection
        self._peer = peer
        self._max_bytes = max_bytes
        self._timeout_seconds = timeout_seconds
        self.start_again()

    def start_again(self, event: Event | None = None) -> None:
        """Allow one more message."""
        self._bytes_left = self._max_bytes
        self._message_due = time.monotonic() + TIMEOUTS_PER_MESSAGE * self._timeout_seconds

    def recv(self, nr_bytes: int) -> bytearray:
        self._bytes_left -= nr_bytes
        if self._bytes_left < 0:
            logger.warning("cut off %s: its object is over the limit of %d MB", self._peer, self._max_bytes >> 20)
            raise ConnectionAbortedError
        try:
            return self._read(nr_bytes, min(time.monotonic() + self._timeout_seconds, self._message_due))
        except TimeoutError:
            logger.warning("cut off %s: it has stalled", self._peer)
            raise

    def _read(self, count: int, due: float) -> bytearray:
        received = bytearray()
        while len(received) < count:
            if time.monotonic() > due:
                raise TimeoutError
            part = self._connection.recv(min(count - len(received), READ_BYTES))
            if not part:
                break
            received += part
        return received
