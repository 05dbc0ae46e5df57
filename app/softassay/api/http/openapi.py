"""The parts of the OpenAPI document that FastAPI cannot see: keys, problem details, hand-parsed bodies."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from softassay.api.http import problems
from softassay.api.http.access import role_for
from softassay.api.http.direct import documented_bodies


def complete(document: dict[str, Any]) -> None:
    """Add those parts in place."""
    models: list[type[BaseModel]] = [*documented_bodies(), problems.Problem]
    _, extra = models_json_schema(
        [(model, "validation") for model in models],
        ref_template="#/components/schemas/{model}",
    )
    components = document.setdefault("components", {})
    schemas = components["schemas"] = extra["$defs"] | components.get("schemas", {})
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    # A record that is both sent and returned may appear twice, and generators name classes by the title.
    for name in (name for name in schemas if name.endswith(("-Input", "-Output"))):
        schemas[name]["title"] = name.replace("-", "")
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused; `detail` says why.", "content": content}
            operation["responses"]["503"] = {"description": "Unavailable for now.", "content": content}
            if role := role_for(method.upper(), path):
                operation["security"] = [{"key": []}, {}]
                operation["description"] = f"{operation.get('description', '')}\n\nRole: `{role}`."
