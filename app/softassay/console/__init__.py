"""The console: static pages that call the same API as any other client."""

from softassay.console.routes import router

__all__ = ["router"]
