"""Sending exports to the destination, until each has arrived."""

import logging
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pydicom import uid
from pydicom.filereader import read_file_meta_info
from pynetdicom import build_context, evt
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from tubeseg.core.folder import private_folder
from tubeseg.core.support import json_lines
from tubeseg.core.support.privacy import muted_libraries, safe_message
from tubeseg.serve.listener.connections import entity, keep_responses, limit_connection
from tubeseg.serve.listener.peers import Address, Network

logger = logging.getLogger(__name__)

OBJECTS_PER_ASSOCIATION = 96
DUPLICATE_INSTANCE = 0x0111  # some archives answer so when they hold the object already
FIRST_WAIT_SECONDS = 1.0
LONGEST_WAIT_FOR_DESTINATION_SECONDS = 15.0
LONGEST_WAIT_FOR_OBJECT_SECONDS = 600.0
STOP_SECONDS = 5.0


@dataclass
class _Retry:
    """When something may next be tried. Each failure doubles the wait."""

    longest_seconds: float
    wait_seconds: float = 0.0
    due: float = 0.0

    def postpone(self) -> None:
        self.wait_seconds = min(max(2 * self.wait_seconds, FIRST_WAIT_SECONDS), self.longest_seconds)
        self.due = time.monotonic() + self.wait_seconds


class Outbox:
    """Sends from a thread of its own while it is entered.

    Only deliveries are recorded: whatever else the results list is still to be sent, so a kill loses nothing.
    """

    def __init__(self, out: Path, network: Network, destination: Address) -> None:
        self._out = out
        self._network = network
        self._destination = destination
        self._journal = private_folder(out) / "sent.jsonl"
        self._sent = {entry["file"] for entry in json_lines.intact_records(self._journal)}
        self._waiting: dict[str, _Retry] = {}
        self._connecting = _Retry(LONGEST_WAIT_FOR_DESTINATION_SECONDS)
        self._changed = threading.Condition()
        self._is_stopping = False
        self._ae = entity(network.address.title, network.timeout_seconds)
        self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify()
        self._thread.join(STOP_SECONDS)
        self._ae.shutdown()

    def add(self, files: Iterable[str]) -> None:
        """Queue those of `files`, relative to the output folder, that have not been delivered."""
        with self._changed:
            for file in files:
                if file not in self._sent:
                    self._waiting.setdefault(file, _Retry(LONGEST_WAIT_FOR_OBJECT_SECONDS))
            self._changed.notify()

    def _run(self) -> None:
        while files := self._next_due():
            try:
                with muted_libraries():
                    problem = self._send(files)
            except Exception as error:  # such as a host name that does not resolve for the moment
                problem = safe_message(error)
            if problem is None:
                self._connecting = _Retry(LONGEST_WAIT_FOR_DESTINATION_SECONDS)
                continue
            if not self._connecting.wait_seconds:
                logger.warning("cannot send to %s: %s; answers wait, and are retried", self._destination, problem)
            self._connecting.postpone()

    def _next_due(self) -> list[str]:
        """Wait until there are files to send. There are none once it is time to stop."""
        with self._changed:
            while not self._is_stopping:
                if not self._waiting:
                    self._changed.wait()
                    continue
                now = time.monotonic()
                soonest = max(self._connecting.due, min(retry.due for retry in self._waiting.values()))
                if soonest <= now:
                    due = (file for file, retry in self._waiting.items() if retry.due <= now)
                    return list(islice(due, OBJECTS_PER_ASSOCIATION))
                self._changed.wait(soonest - now)
        return []

    def _send(self, files: list[str]) -> str | None:
        """Send `files` over one association, and return what kept it from being made."""
        classes = {file: sop_class for file in files if (sop_class := self._class_of(file))}
        if not classes:
            return None
        association = self._associate([_context(sop_class) for sop_class in set(classes.values())])
        if association.is_rejected:
            return "it rejects the association"
        if not association.is_established and not association.rejected_contexts:
            return "it cannot be reached"
        accepted = {context.abstract_syntax for context in association.accepted_contexts}
        try:
            for file, sop_class in classes.items():
                if sop_class not in accepted:
                    self._postpone(file, f"the destination does not take {sop_class.name}")
                elif association.is_established and not self._is_stopping:
                    self._store(association, file)
        finally:
            association.release()
        return None

    def _class_of(self, file: str) -> uid.UID | None:
        try:
            return read_file_meta_info(self._out / file).MediaStorageSOPClassUID
        except Exception as error:
            self._postpone(file, safe_message(error))
            return None

    def _associate(self, contexts: list[PresentationContext]) -> Association:
        network, destination = self._network, self._destination
        handlers: list[Any] = [
            (evt.EVT_CONN_OPEN, limit_connection, [network.max_bytes, network.timeout_seconds]),
            (evt.EVT_CONN_OPEN, keep_responses),
        ]
        return self._ae.associate(
            destination.host,
            destination.port,
            contexts,
            ae_title=destination.title,
            tls_args=(network.sending_tls, destination.host) if network.sending_tls else None,
            evt_handlers=handlers,
        )

    def _store(self, association: Association, file: str) -> None:
        try:
            status = association.send_c_store(self._out / file).get("Status")
        except Exception as error:
            self._postpone(file, safe_message(error))
            return
        if status is None:
            self._postpone(file, "the destination did not answer")
        elif status == DUPLICATE_INSTANCE or code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING):
            self._delivered(file)
        else:
            self._postpone(file, f"the destination answered with status {status:04X}")

    def _delivered(self, file: str) -> None:
        with self._changed:
            self._sent.add(file)
            del self._waiting[file]
        json_lines.append(self._journal, [json_lines.encode({"file": file})])
        logger.info("%s: sent", file)

    def _postpone(self, file: str, problem: str) -> None:
        """One object that cannot be delivered must not hold up the others."""
        with self._changed:
            retry = self._waiting[file]
            if not retry.wait_seconds:
                logger.warning("%s: not sent, as %s; it waits, and is retried", file, problem)
            retry.postpone()


def _context(sop_class: uid.UID) -> PresentationContext:
    return build_context(sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
