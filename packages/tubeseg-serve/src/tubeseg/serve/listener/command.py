"""``tubeseg listen``."""

import logging
import signal
from pathlib import Path
from typing import Any

import click

from tubeseg.core.cli.analysis_options import analysis_for, analysis_options
from tubeseg.core.cli.options import FILE, FOLDER
from tubeseg.core.cli.terminal import printable
from tubeseg.core.support.errors import UsageError

DEFAULT_WORKERS = 2
BYTES_PER_MB = 1 << 20


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), required=True, help="0 takes any free port.")
@click.option("--out", type=FOLDER, required=True, help="The folder for results. Start again to carry on.")
@click.option("--send", metavar="AE@HOST:PORT", help="Store each film's picture, segmentation and report there.")
@click.option("--title", default="TUBESEG", help="Our AE title.")
@click.option("--host", default="127.0.0.1", help="The address to listen on; 0.0.0.0 is all of this machine's.")
@click.option("--allow", multiple=True, metavar="AE", help="Accept only these calling titles. [default: any]")
@click.option("--tls-cert", type=FILE, help="Accept only TLS, with this PEM certificate.")
@click.option("--tls-key", type=FILE, help="Its private key. [default: in the certificate's file]")
@click.option("--tls-ca", type=FILE, help="The authority that every peer's certificate must be from.")
@click.option("--send-tls/--send-plain", default=None, help="[default: TLS if there is a --tls-cert]")
@click.option("--max-mb", type=click.IntRange(1, 1024), default=256, help="Cut off an object larger than this.")
@click.option("--timeout", type=click.FloatRange(0.1, 3600), default=30.0, help="Seconds that a peer may stall for.")
@click.option("--workers", type=click.IntRange(1), help="Processes, of one core each. [default: 2, or 1 on one core]")
@analysis_options
def listen(
    port: int,
    out: Path,
    send: str | None,
    title: str,
    host: str,
    allow: tuple[str, ...],
    tls_cert: Path | None,
    tls_key: Path | None,
    tls_ca: Path | None,
    send_tls: bool | None,
    max_mb: int,
    timeout: float,
    workers: int | None,
    exports: tuple[str, ...],
    **choices: Any,
) -> None:
    """Take CR and DX films over DICOM networking, analyse them, and send the answers back.

    It runs until it is interrupted. The same command then finishes whatever was acknowledged.
    """
    from tubeseg.core.batch.workers import usable_cores
    from tubeseg.core.reports.wording import DISCLAIMER
    from tubeseg.serve.listener.peers import Address, Network, Tls, checked_title
    from tubeseg.serve.listener.service import DICOM_WRITER, Listener

    sends_tls = bool(tls_cert) if send_tls is None else send_tls
    if not tls_cert and (tls_key or (tls_ca and not sends_tls)):
        raise UsageError("--tls-key and --tls-ca need --tls-cert")
    tls = Tls(tls_cert, tls_key, tls_ca)
    network = Network(
        address=Address(checked_title(title), host, port),
        allowed_titles=tuple(map(checked_title, allow)),
        receiving_tls=tls.for_receiving(),
        destination=None if send is None else Address.parse(send),
        sending_tls=tls.for_sending() if sends_tls else None,
        max_bytes=max_mb * BYTES_PER_MB,
        timeout_seconds=timeout,
    )
    if not host.strip():
        raise UsageError("--host is empty: to listen on all addresses, give 0.0.0.0")
    analysis = analysis_for(out, exports=(*exports, DICOM_WRITER) if send else exports, **choices)
    _log_to_terminal()
    with Listener(analysis, network, workers or min(usable_cores(), DEFAULT_WORKERS)) as listener:
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda number, frame: listener.stop())
        click.echo(f"Listening as {listener.address}\nResults are in {printable(str(analysis.out))}\n{DISCLAIMER}")
        listener.run()


def _log_to_terminal() -> None:
    logger = logging.getLogger(__package__)
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    logger.propagate = False
