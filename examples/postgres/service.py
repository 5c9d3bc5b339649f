"""Databases and users in PostgreSQL, as the service behind two HookProviders.

DATABASE_URL   an administrator's connection string
HOOK_TOKEN     what Fairlead sends as its bearer token
PASSWORD_KEY   users' passwords are derived from this, so the service stores nothing
LISTEN         host:port; the default is 127.0.0.1:8080
"""

import hmac
import json
import os
from abc import ABC, abstractmethod
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal

import psycopg
from psycopg import errors
from psycopg.sql import SQL, Identifier
from psycopg.sql import Literal as Quoted
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic.alias_generators import to_camel

LONGEST_NAME = 63


class Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True)


class Request(Model):
    name: str
    namespace: str
    spec: dict[str, Any]
    mark: dict[str, str]
    idempotency_key: str


class Observation(Model):
    exists: bool = True
    id: str | None = None
    mark: dict[str, str] | None = None
    state: dict[str, Any] = {}
    outputs: dict[str, str] = {}
    secret_outputs: dict[str, str] = {}


class UserSpec(Model):
    connection_limit: int = Field(default=-1, ge=-1)


class DatabaseSpec(UserSpec):
    owner: str
    encoding: Literal["UTF8", "SQL_ASCII"] = "UTF8"


class Thing(ABC):
    """What one request is about. Its mark is its comment."""

    def __init__(self, server: psycopg.Connection[Any], request: Request) -> None:
        self.server, self.request = server, request
        self.name = self.named(request.name)

    def named(self, resource: str) -> str:
        # Kubernetes allows no underscore in either, so no namespace can name another's thing.
        name = f"{self.request.namespace}_{resource}"
        if len(name.encode()) > LONGEST_NAME:
            raise ValueError(f"{name} has more than {LONGEST_NAME} characters. Choose a shorter name.")
        return name

    def run(self, statement: str, **values: str | int) -> None:
        """Runs a statement in which {name}, {owner} and {draft} are identifiers, and all else are literals."""
        values = {"name": self.name, "mark": json.dumps(self.request.mark), **values}
        parts = {k: Identifier(str(v)) if k in ("name", "owner", "draft") else Quoted(v) for k, v in values.items()}
        self.server.execute(SQL(statement).format(**parts))

    def found(self, oid: int, comment: str | None, state: Model) -> Observation:
        try:
            mark = TypeAdapter(dict[str, str]).validate_json(comment or "")
        except ValidationError:
            mark = None
        address = {"host": self.server.info.host, "port": str(self.server.info.port)}
        return Observation(id=str(oid), mark=mark, state=state.model_dump(by_alias=True), outputs=address)

    @abstractmethod
    def observe(self) -> Observation: ...
    @abstractmethod
    def create(self) -> None: ...
    @abstractmethod
    def update(self) -> None: ...
    @abstractmethod
    def delete(self) -> None: ...


class User(Thing):
    def password(self) -> str:
        return hmac.new(os.environ["PASSWORD_KEY"].encode(), self.name.encode(), "sha256").hexdigest()

    def observe(self) -> Observation:
        query = "SELECT oid, shobj_description(oid, 'pg_authid'), rolconnlimit FROM pg_roles WHERE rolname = %s"
        if not (row := self.server.execute(query, [self.name]).fetchone()):
            return Observation(exists=False)
        observation = self.found(row[0], row[1], UserSpec(connection_limit=row[2]))
        observation.outputs["username"] = self.name
        observation.secret_outputs = {"password": self.password()}
        return observation

    def create(self) -> None:
        with self.server.transaction():
            self.run("CREATE ROLE {name}")
            self.update()

    def update(self) -> None:
        limit = UserSpec.model_validate(self.request.spec).connection_limit
        password = self.server.pgconn.encrypt_password(self.password().encode(), self.name.encode()).decode()
        with self.server.transaction():
            self.run("ALTER ROLE {name} LOGIN PASSWORD {hash} CONNECTION LIMIT {limit}", hash=password, limit=limit)
            self.run("COMMENT ON ROLE {name} IS {mark}")

    def delete(self) -> None:
        self.run("DROP ROLE IF EXISTS {name}")


class Database(Thing):
    def observe(self) -> Observation:
        query = """SELECT oid, shobj_description(oid, 'pg_database'), datconnlimit, pg_get_userbyid(datdba),
            pg_encoding_to_char(encoding) FROM pg_database WHERE datname = %s"""
        if not (row := self.server.execute(query, [self.name]).fetchone()):
            return Observation(exists=False)
        owner = row[3].removeprefix(f"{self.request.namespace}_")
        state = DatabaseSpec.model_construct(connection_limit=row[2], owner=owner, encoding=row[4])
        observation = self.found(row[0], row[1], state)
        observation.outputs["database"] = self.name
        return observation

    def create(self) -> None:
        # No transaction can hold CREATE DATABASE, so it gets its name only together with its mark.
        spec, draft = DatabaseSpec.model_validate(self.request.spec), f"draft_{self.request.idempotency_key}"
        self.run("DROP DATABASE IF EXISTS {draft}", draft=draft)
        statement = "CREATE DATABASE {draft} OWNER {owner} TEMPLATE template0 ENCODING {encoding}"
        self.run(statement, draft=draft, owner=self.named(spec.owner), encoding=spec.encoding)
        with self.server.transaction():
            self.run("ALTER DATABASE {draft} RENAME TO {name}", draft=draft)
            self.run("REVOKE ALL ON DATABASE {name} FROM PUBLIC")
            self.update()

    def update(self) -> None:
        spec = DatabaseSpec.model_validate(self.request.spec)
        with self.server.transaction():
            self.run("ALTER DATABASE {name} OWNER TO {owner}", owner=self.named(spec.owner))
            self.run("ALTER DATABASE {name} CONNECTION LIMIT {limit}", limit=spec.connection_limit)
            self.run("COMMENT ON DATABASE {name} IS {mark}")

    def delete(self) -> None:
        self.run("DROP DATABASE IF EXISTS {name}")


KINDS: dict[str, type[Thing]] = {"users": User, "databases": Database}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        try:
            psycopg.connect(os.environ["DATABASE_URL"]).close()
            self.answer(HTTPStatus.OK, {})
        except psycopg.OperationalError:
            self.answer(HTTPStatus.SERVICE_UNAVAILABLE, {})

    def do_POST(self) -> None:
        kind, _, verb = self.path.strip("/").partition("/")
        body = self.rfile.read(int(self.headers["Content-Length"]))
        token = self.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(token, f"Bearer {os.environ['HOOK_TOKEN']}".encode()):
            return self.answer(HTTPStatus.UNAUTHORIZED, {})
        if kind not in KINDS or verb not in Thing.__abstractmethods__:
            return self.answer(HTTPStatus.NOT_FOUND, {})
        try:
            with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as server:
                result = getattr(KINDS[kind](server, Request.model_validate_json(body)), verb)()
            self.answer(HTTPStatus.OK, result.model_dump(by_alias=True, exclude_none=True) if result else {})
        except ValueError as error:
            self.answer(HTTPStatus.UNPROCESSABLE_ENTITY, {"message": str(error)})
        except (errors.UndefinedObject, errors.DependentObjectsStillExist, errors.ObjectInUse) as error:
            self.answer(HTTPStatus.CONFLICT, {"message": error.diag.message_primary})
        except psycopg.OperationalError:
            self.answer(HTTPStatus.SERVICE_UNAVAILABLE, {})

    def answer(self, status: HTTPStatus, body: dict[str, Any]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


if __name__ == "__main__":
    host, _, port = os.environ.get("LISTEN", "127.0.0.1:8080").rpartition(":")
    ThreadingHTTPServer((host, int(port)), Handler).serve_forever()
