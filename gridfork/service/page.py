"""The web page's files. Plotly's script comes from the installed package."""

import functools
import re
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from starlette.staticfiles import StaticFiles

_FOLDER = Path(__file__).with_name("static")
_SCRIPT = "plotly.min.js"


def serve_on(app: FastAPI) -> None:
    plotly = StaticFiles(packages=[("plotly", "package_data")])

    @functools.cache
    def text() -> str:
        # Plotly would add its maps' styles inline, which the page's policy refuses, unless their id is taken.
        ids = re.findall(rb'getElementById\("([0-9a-f]{64})"\)', Path(plotly.lookup_path(_SCRIPT)[0]).read_bytes())
        taken = "".join(f'<template id="{each.decode()}"></template>' for each in ids)
        return (_FOLDER / "index.html").read_text(encoding="utf-8").replace("</head>", f"{taken}</head>")

    @app.get("/", include_in_schema=False)
    def index() -> Response:
        return HTMLResponse(text())

    @app.get(f"/static/{_SCRIPT}", include_in_schema=False)
    async def script(http: Request) -> Response:
        return await plotly.get_response(_SCRIPT, http.scope)

    app.mount("/static", StaticFiles(directory=_FOLDER))
