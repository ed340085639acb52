"""Short ways to write schemas and to find rows."""

from coco_tui.schema.form import Form

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
NUMBER = {"type": "number"}
BOOLEAN = {"type": "boolean"}
NULL = {"type": "null"}


def obj(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def array(items):
    return {"type": "array", "items": items}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def doubling(keyword, leaf, levels=40):
    """Definitions in which "d0" reaches the leaf in 2**levels ways."""
    return {f"d{n}": {keyword: [ref(f"d{n + 1}")] * 2} for n in range(levels)} | {f"d{levels}": leaf}


def single(schema, **root):
    """A form with one optional property, and that property's field."""
    form = Form(obj(x=schema) | root)
    return form, form.rows()[0]


def row(form, label):
    return next(field for field in form.rows() if field.label == label)


def outline(form):
    return ["  " * field.depth + field.label for field in form.rows()]


def sent(form):
    built = form.build()
    assert not built.errors
    return built.value
