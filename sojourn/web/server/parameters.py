"""A route refuses a query parameter that it does not take, or a mistyped filter would let all through."""

from collections import Counter

from fastapi import HTTPException, Request


async def refuse_stray_parameters(request: Request) -> None:
    if not request.query_params:
        return
    operation = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    known = {one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"}
    given = Counter(name for name, _ in request.query_params.multi_items())
    faults = [
        {"loc": ["query", name], "msg": "repeated" if name in known else "unknown parameter", "type": "stray"}
        for name, count in given.items()
        if count > 1 or name not in known
    ]
    if faults:
        raise HTTPException(422, faults)
