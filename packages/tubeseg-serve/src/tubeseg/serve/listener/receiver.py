"""The storage and verification provider."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from socketserver import BaseServer
from typing import Any, Self

from pydicom import Dataset, uid
from pynetdicom import evt
from pynetdicom.events import Event
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from tubeseg.core.films.decoding import READABLE_SYNTAXES
from tubeseg.core.support.errors import TubesegError, one_line
from tubeseg.core.support.privacy import safe_message
from tubeseg.serve.listener.connections import entity, limit_connection
from tubeseg.serve.listener.inbox import FILM_CLASSES, Inbox, RefusedError, Status
from tubeseg.serve.listener.peers import Network

logger = logging.getLogger(__name__)

MOST_ASSOCIATIONS = 16
PDU_BYTES = 1 << 17
COMMENT_LENGTH = 64
LOSSLESS_COMPRESSIONS = (
    *(uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.RLELossless),
    *(uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL),
)
# Of those that a sender offers together the first is taken, so that nothing is compressed with loss for us.
PREFERRED_SYNTAXES = (uid.ExplicitVRLittleEndian, *uid.UncompressedTransferSyntaxes, *LOSSLESS_COMPRESSIONS)


class _Server(ThreadedAssociationServer):
    """Shakes hands in each connection's own thread. pynetdicom does it in the one that accepts them all."""

    daemon_threads = True
    request_queue_size = MOST_ASSOCIATIONS

    def get_request(self) -> tuple[socket.socket, tuple[str, int]]:
        assert self.socket is not None
        return self.socket.accept()

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        if self.ssl_context:
            request.settimeout(self.ae.network_timeout)
            try:
                request = self.ssl_context.wrap_socket(request, server_side=True)
            except OSError as error:
                cause = error.reason if isinstance(error, ssl.SSLError) else type(error).__name__
                logger.warning("no TLS with %s: %s", client_address[0], cause)
                request.close()
                return
        super().process_request_thread(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        logger.warning("the connection from %s failed", client_address[0])

    def stop(self) -> None:
        BaseServer.shutdown(self)  # pynetdicom's own is only for the servers of its start_server


class Receiver:
    """Binds the port at once, and answers while it is entered. `on_film` gets each new film, once it is safe."""

    def __init__(self, network: Network, inbox: Inbox, on_film: Callable[[Path], None]) -> None:
        self._inbox = inbox
        self._on_film = on_film
        address = network.address
        self._ae = entity(address.title, network.timeout_seconds)
        self._ae.require_called_aet = True
        self._ae.require_calling_aet = list(network.allowed_titles)
        self._ae.maximum_associations = MOST_ASSOCIATIONS
        self._ae.maximum_pdu_size = PDU_BYTES
        self._ae.add_supported_context(Verification)
        readable = [*(syntax for syntax in PREFERRED_SYNTAXES if syntax in READABLE_SYNTAXES), *READABLE_SYNTAXES]
        for film_class in FILM_CLASSES:
            self._ae.add_supported_context(film_class, list(dict.fromkeys(readable)))
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, limit_connection, [network.max_bytes, network.timeout_seconds]),
            (evt.EVT_REJECTED, _log_rejection),
            (evt.EVT_C_STORE, self._store),
        ]
        try:
            server = self._ae.make_server(
                (address.host, address.port),
                ssl_context=network.receiving_tls,
                evt_handlers=handlers,
                server_class=_Server,
            )
        except OSError as error:
            raise TubesegError(f"cannot listen on {address.host}, port {address.port}: {one_line(error)}") from None
        assert isinstance(server, _Server)
        self._server = server
        self.address = replace(address, port=server.server_address[1])

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, name="receiver", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.stop()
        self._server.server_close()
        self._ae.shutdown()

    def _store(self, event: Event) -> Dataset | int:
        try:
            path, is_new = self._inbox.accept(event.encoded_dataset())
        except RefusedError as refusal:
            return _refusal(event, refusal.status, str(refusal))
        except Exception as error:
            return _refusal(event, Status.CANNOT_UNDERSTAND, safe_message(error))
        logger.info("%s: received%s", path.name, "" if is_new else " again")
        if is_new:
            self._on_film(path)
        return int(Status.SUCCESS)


def _refusal(event: Event, status: Status, reason: str) -> Dataset:
    logger.warning("refused an object from %s: %s", event.assoc.requestor.address, reason)
    answer = Dataset()
    answer.Status = int(status)
    answer.ErrorComment = reason[:COMMENT_LENGTH]
    return answer


def _log_rejection(event: Event) -> None:
    requestor, rejection = event.assoc.requestor, event.assoc.acceptor.primitive
    reason = getattr(rejection, "reason_str", "")
    logger.warning("rejected %a at %s: %s", requestor.ae_title, requestor.address, reason)
