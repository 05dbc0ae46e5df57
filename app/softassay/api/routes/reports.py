"""A version's report, and its appraisal in a few sentences."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from softassay.api.http.context import App
from softassay.api.http.downloads import named
from softassay.api.http.fields import ModelName, VersionNumber
from softassay.report.appraisal import Appraisal, appraise_stored
from softassay.report.page import render

router = APIRouter(tags=["versions"])


@router.get("/models/{name}/versions/{number}/report", response_class=HTMLResponse)
async def get_report(app: App, name: ModelName, number: VersionNumber) -> HTMLResponse:
    """Give a version's data, method, validation and envelope as one printable file that needs no network."""
    page = await app.children.run(render, app.settings, name, number)
    return HTMLResponse(page, headers=named(f"{name}-v{number}-report.html", "inline"))


@router.get("/models/{name}/versions/{number}/appraisal")
async def get_appraisal(app: App, name: ModelName, number: VersionNumber) -> Appraisal:
    """Say in plain words what validation found for and against a version."""
    return await app.children.run(appraise_stored, app.settings, name, number)
