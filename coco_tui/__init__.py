"""Coco: a terminal inspector and debugger for Model Context Protocol servers."""

__version__ = "0.1.0"

# The public API, by the module that holds each name. `__init__.pyi` gives their types.
_MODULES = {
    "CocoError": "errors",
    "ConnectOptions": "api.options",
    **dict.fromkeys(("App", "AsyncServer", "Result", "Server"), "api.server"),
    **dict.fromkeys(("AsyncEventStream", "EventStream"), "api.events"),
    **dict.fromkeys(("aconnect", "adiff", "alint", "connect", "diff", "lint"), "api.public"),
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    """Load a public name at its first use, so that importing the package costs nothing."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
