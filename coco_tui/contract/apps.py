"""Reads what a tool and a resource declare for an MCP App."""

from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps

EXTENSION = "io.modelcontextprotocol/ui"
SCHEME = "ui://"
MIME_TYPE = "text/html;profile=mcp-app"
FLAT_KEY = "ui/resourceUri"
AUDIENCES = ("model", "app")
# By member of `csp`: what the origins in it are allowed for.
CSP = {
    "connectDomains": "Connects to",
    "resourceDomains": "Loads from",
    "frameDomains": "Frames",
    "baseUriDomains": "Base URIs",
}


def settings_of(definition: Json) -> JsonObject:
    """Return the `_meta.ui` of a tool, a resource or a resource's contents."""
    return as_object(as_object(as_object(definition).get("_meta")).get("ui"))


def resource_uri(tool: Json) -> str:
    """Return the URI of the App that shows a tool's results, or "" if it has none."""
    flat = as_object(as_object(tool).get("_meta")).get(FLAT_KEY)
    return as_text(settings_of(tool).get("resourceUri")) or as_text(flat)


def visibility(tool: Json) -> list[str]:
    """Return who may call a tool: the model, an App, or both."""
    stated = settings_of(tool).get("visibility")
    return [each for each in AUDIENCES if not isinstance(stated, list) or each in stated]


def app_mark(tool: Json) -> str:
    """Return the word that marks an App's tool, or "" for an ordinary one."""
    if "model" not in visibility(tool):
        return "app-only"
    return "app" if resource_uri(tool) else ""


def tool_facts(tool: Json) -> dict[str, str]:
    return {"Resource": resource_uri(tool) or "none", "Visible to": ", ".join(visibility(tool)) or "nobody"}


def resource_facts(settings: JsonObject) -> dict[str, str]:
    """Describe what an App asks its host to let it do."""
    csp = as_object(settings.get("csp"))
    origins = {
        title: ", ".join(as_text(each) or dumps(each) for each in as_list(csp.get(name)))
        for name, title in CSP.items()
    }
    border = settings.get("prefersBorder")
    return {
        **({title: text for title, text in origins.items() if text} or {"CSP": "no outside origins"}),
        "Permissions": ", ".join(as_object(settings.get("permissions"))) or "none",
        **({"Domain": domain} if (domain := as_text(settings.get("domain"))) else {}),
        **({"Border": "wanted" if border else "not wanted"} if isinstance(border, bool) else {}),
    }
