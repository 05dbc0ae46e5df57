"""The routes, put together."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Lifespan

from softassay.api.http import openapi, problems
from softassay.api.http.context import Services
from softassay.api.http.direct import DirectRoute
from softassay.api.http.gate import Gate
from softassay.api.routes import (
    accounts,
    advice,
    alarms,
    assays,
    backtests,
    backup,
    datasets,
    feed,
    feedback,
    fits,
    health,
    jobs,
    live,
    models,
    predict,
    predict_file,
    reports,
    trend,
    versions,
)
from softassay.api.v2 import inference

_MODULES = (
    datasets,
    fits,
    models,
    versions,
    jobs,
    predict,
    live,
    feed,
    alarms,
    accounts,
    assays,
    feedback,
    backtests,
    advice,
    trend,
    predict_file,
    reports,
    backup,
    inference,
    health,
)
_ROUTERS: list[APIRouter] = [module.router for module in _MODULES]

_DESCRIPTION = """
Upload plant data, fit a soft sensor, and poll it for estimates.

Under `softassay demo` the examples run as they stand, against a simulated incinerator.
"""


def create(services: Services, lifespan: Lifespan[FastAPI], pages: list[APIRouter]) -> ASGIApp:
    """Build the application, with the routers of `pages` beside the API."""
    app = FastAPIOffline(
        title="softassay",
        version=version("softassay"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/static",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True, "defaultModelsExpandDepth": 0},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.REFUSALS, problems.handle),
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in (*_ROUTERS, *pages):
        app.include_router(router)
    generate = app.openapi

    def document() -> dict[str, object]:
        if app.openapi_schema is None:
            openapi.complete(generate())
        return generate()

    app.openapi = document  # type: ignore[method-assign]
    direct = [route for router in _ROUTERS for route in router.routes if isinstance(route, DirectRoute)]
    app.add_middleware(Gate, services=services, direct=[])
    return Gate(app, services, direct).for_direct_routes
