"""Compiles a Job into an Argo Workflow. It has no side effects, and listens at $LISTEN or 127.0.0.1:8080."""

import json
import os
from graphlib import CycleError, TopologicalSorter
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any, Self

from pydantic import BaseModel, ValidationError, model_validator

RETRIES = 2


class Step(BaseModel):
    name: str
    image: str
    command: list[str] | None = None
    after: list[str] = []


class Spec(BaseModel):
    steps: list[Step]

    @model_validator(mode="after")
    def check_graph(self) -> Self:
        graph = {step.name: step.after for step in self.steps}
        if unknown := {name for names in graph.values() for name in names} - graph.keys():
            raise ValueError(f"spec.steps has no step {min(unknown)}. Add it, or take it out of after.")
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            raise ValueError(f"spec.steps has the cycle {' -> '.join(error.args[1])}. Break it.") from None
        return self


class Metadata(BaseModel):
    name: str


class Job(BaseModel):
    metadata: Metadata
    spec: Spec


class Request(BaseModel):
    parent: Job
    children: dict[str, dict[str, Any]]


def workflow(job: Job) -> dict[str, Any]:
    tasks = [{"name": it.name, "template": f"run-{it.name}", "dependencies": it.after} for it in job.spec.steps]
    containers = [
        {
            "name": f"run-{step.name}",
            "retryStrategy": {"limit": RETRIES},
            "container": {"name": "main"} | step.model_dump(include={"image", "command"}, exclude_none=True),
        }
        for step in job.spec.steps
    ]
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Workflow",
        "metadata": {"name": job.metadata.name},
        "spec": {"entrypoint": "graph", "templates": [{"name": "graph", "dag": {"tasks": tasks}}, *containers]},
    }


def sync(request: Request) -> dict[str, Any]:
    running = request.children["Workflow.argoproj.io/v1alpha1"].get(request.parent.metadata.name, {})
    phase = running.get("status", {}).get("phase", "Pending")
    has_failed = phase in ("Failed", "Error")
    conditions = [{"type": "Ready", "status": "False", "message": "The workflow has failed."}] if has_failed else []
    return {"status": {"phase": phase, "conditions": conditions}, "children": [workflow(request.parent)]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            status, reply = HTTPStatus.OK, sync(Request.model_validate_json(body))
        except ValidationError as error:
            status, reply = HTTPStatus.UNPROCESSABLE_ENTITY, {"message": error.errors()[0]["msg"]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


if __name__ == "__main__":
    host, _, port = os.environ.get("LISTEN", "127.0.0.1:8080").rpartition(":")
    HTTPServer((host, int(port)), Handler).serve_forever()
