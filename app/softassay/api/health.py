"""Routes for those who run the service."""

from fastapi import APIRouter

router = APIRouter(tags=["operations"])


@router.get("/health")
async def health() -> dict[str, str]:
    """Answers whenever the process is alive."""
    return {"status": "alive"}
