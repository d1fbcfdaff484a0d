"""Starts and stops the review server."""

import logging
import signal
import socket
import threading
from pathlib import Path

import click
from waitress.server import create_server

from tubeseg.core.support.errors import UsageError, one_line
from tubeseg.serve.review.app import MOST_REQUEST_BYTES, create_app
from tubeseg.serve.review.guards import LOOPBACK, Guards
from tubeseg.serve.review.outputs import OutputUpdater
from tubeseg.serve.review.reviews import Reviews
from tubeseg.serve.review.worklist import Worklist

THREADS = 6  # as many requests as a browser sends at once


def serve(out: Path, port: int, *, open_browser: bool) -> None:
    """Serve the output folder `out` until interrupted, then finish writing the corrected outputs."""
    reviews = Reviews(out)
    outputs = OutputUpdater(reviews)
    worklist = Worklist(reviews, on_outdated=outputs.schedule)
    guards = Guards()
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise UsageError(f"port {port} cannot be used: {one_line(error)}") from None
    app = create_app(reviews, worklist, guards)
    server = create_server(app, sockets=[listener], threads=THREADS, max_request_body_size=MOST_REQUEST_BYTES)
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    for task in (worklist.follow, outputs.run):
        threading.Thread(target=task, daemon=True).start()
    origin = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    click.echo(f"Review at {origin}/{guards.token}/")
    click.echo("Keep this address to yourself: it shows the patients' films. Ctrl+C stops the server.")
    if open_browser:
        threading.Thread(target=click.launch, args=[f"{origin}/{guards.new_ticket()}/"], daemon=True).start()
    try:
        server.run()
    finally:
        server.close()
        outputs.finish()
