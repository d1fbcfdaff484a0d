"""The review server's addresses. A film or an output is asked for by its id, never by a path."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, Flask, Response, abort, request, send_file, send_from_directory
from werkzeug.exceptions import HTTPException

from tubeseg.core.support.errors import TubesegError
from tubeseg.core.support.privacy import safe_message
from tubeseg.serve.review.film_view import choices, film_view
from tubeseg.serve.review.guards import Guards
from tubeseg.serve.review.label_file import label_file
from tubeseg.serve.review.reviews import Reviews, StaleRevision, UnknownFilm
from tubeseg.serve.review.worklist import Worklist

logger = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
# Python asks the Windows registry for these, where they are sometimes wrong.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}
MOST_REQUEST_BYTES = 1 << 20
WHITE = 2**16 - 1


def create_app(reviews: Reviews, worklist: Worklist, guards: Guards) -> Flask:
    """The application, with all its addresses under the guards' token."""
    routes = Blueprint("review", __name__)

    @routes.get("/")
    def page() -> Response:
        return send_from_directory(STATIC, "index.html")

    @routes.get("/static/<name>")
    def asset(name: str) -> Response:
        return send_from_directory(STATIC, name, mimetype=MEDIA_TYPES.get(Path(name).suffix))

    routes.get("/choices")(choices)
    routes.get("/status")(worklist.status)

    @routes.get("/order")
    def order() -> list[str]:
        return worklist.order(request.args.get("show", "all"), request.args.get("search", ""))

    @routes.get("/rows")
    def rows() -> list[dict[str, Any]]:
        return worklist.rows(request.args.getlist("id"))

    @routes.get("/films/<film_id>")
    def film(film_id: str) -> dict[str, Any]:
        return film_view(reviews, reviews.get(film_id))

    @routes.post("/films/<film_id>")
    def edit(film_id: str) -> dict[str, Any]:
        body = request.get_json()
        if not isinstance(body, dict) or not isinstance(body.get("edit"), dict):
            abort(400, "Send a revision and an edit.")
        review = reviews.edit(film_id, body.get("revision"), body["edit"])
        worklist.update(review)
        return film_view(reviews, review)

    @routes.get("/films/<film_id>/pixels")
    def pixels(film_id: str) -> Response:
        film = reviews.read_film(reviews.record(film_id))
        greys = np.rint(film.pixels * WHITE).astype("<u2")
        shape = {"Film-Shape": "{},{}".format(*film.shape)}
        return Response(greys.tobytes(), headers=shape, mimetype="application/octet-stream")

    @routes.get("/films/<film_id>/outputs/<kind>")
    def output(film_id: str, kind: str) -> Response:
        path = reviews.output_path(film_id, kind)
        if path is None:
            abort(404, "This film has no such output.")
        return send_file(path, as_attachment=True)

    @routes.get("/labels.jsonl")
    def labels() -> Response:
        return Response(label_file(reviews).content, mimetype="application/jsonl")

    app = Flask(__name__, static_folder=None)
    guards.protect(app)
    app.register_blueprint(routes, url_prefix=f"/{guards.token}")
    app.register_error_handler(Exception, _error_response)
    return app


def _error_response(error: Exception) -> Response:
    """Any error as one line of plain text."""
    if isinstance(error, HTTPException):
        return Response(error.description, error.code, mimetype="text/plain")
    statuses: dict[type, int] = {UnknownFilm: 404, StaleRevision: 409}
    status = statuses.get(type(error), 400 if isinstance(error, TubesegError) else 500)
    if status == 500:
        logger.error("a request failed: %s", safe_message(error))
    return Response(safe_message(error), status, mimetype="text/plain")
