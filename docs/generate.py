"""`python -m docs.generate` writes records.schema.json, and the tables of fields in records.md."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from sojourn.infra.records.schemas import RECORDS

FOLDER = Path(__file__).parent
_TABLE = re.compile(r"(<!-- fields of (\w+) -->\n)(\n(\|.*\n)+)?")


def generated() -> dict[Path, str]:
    """What each file should hold."""
    references, definitions = msgspec.json.schema_components(RECORDS)
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Sojourn's records",
        "anyOf": references,
        "$defs": definitions,
    }
    page = (FOLDER / "records.md").read_text("utf-8")
    return {
        FOLDER / "records.schema.json": json.dumps(schema, indent=2) + "\n",
        FOLDER / "records.md": _TABLE.sub(lambda found: f"{found[1]}\n{_table(definitions[found[2]])}", page),
    }


def _table(record: dict[str, Any]) -> str:
    rows = [
        f"| `{name}`{'' if name in record['required'] else ' (optional)'} | {_type(field)} "
        f"| {field['description']} |\n"
        for name, field in record["properties"].items()
    ]
    return "".join(["| Field | Type | Meaning |\n|---|---|---|\n", *rows])


def _type(field: dict[str, Any]) -> str:
    match field:
        case {"$ref": target}:
            name = target.rpartition("/")[2]
            return f"[{name.lower()}](#{name.lower()})"
        case {"anyOf": options}:
            return " or ".join(map(_type, options))
        case {"enum": words}:
            return " or ".join(f"`{word}`" for word in words)
        case {"items": item}:
            return f"list of {_type(item)}"
        case {"format": "date-time"}:
            return "time"
    return str(field["type"])


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
