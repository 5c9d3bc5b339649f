openapi: 3.1.0
info:
  title: The service behind a Fairlead HookProvider
  version: "1"
  description: >-
    Fairlead compares, plans, retries and keeps the finalizer, the status and the Secret. The service only does as it is
    told. Any call may be repeated, and no redirect is followed.
security: [{}, {bearer: []}]
paths:
  /healthz:
    get:
      summary: Any reply below 500 says that the service is up.
      responses: {default: {description: The body is not read.}}
  /observe:
    post:
      summary: Reads the thing, and changes nothing.
      description: >-
        It must be found without the id too, by the name, the spec or the mark. Say that it does not exist only if that is
        certain. A thing of that name which has another mark, or none, is reported as it is.
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        "200":
          description: What there is.
          content: {application/json: {schema: {$ref: "#/components/schemas/Observation"}}}
        default: {$ref: "#/components/responses/Failure"}
  /create:
    post:
      summary: Makes the thing and stores the mark with it, both or neither.
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        2XX:
          description: It has been made, or is being made. The body may be empty.
          content: {application/json: {schema: {type: object, properties: {id: {type: string}}}}}
        default: {$ref: "#/components/responses/Failure"}
  /update:
    post:
      summary: Makes the thing equal to the spec, and stores the mark. A field that is absent gets its default.
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        2XX: {description: It has been changed.}
        default: {$ref: "#/components/responses/Failure"}
  /delete:
    post:
      summary: Destroys the thing. It has just been observed with this mark.
      requestBody: {$ref: "#/components/requestBodies/Request"}
      responses:
        2XX: {description: "It is gone, or going."}
        default: {$ref: "#/components/responses/Failure"}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
  requestBodies:
    Request:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Request"}}}
  responses:
    Failure:
      description: >-
        422 with a message says that the spec is invalid, and 409 with a message that something else has to happen first;
        users see both. 429 pauses the kind, for as long as Retry-After says. Anything else is retried, and its body is
        never shown.
      content: {application/json: {schema: {type: object, properties: {message: {type: string}}}}}
  schemas:
    Strings: {type: object, additionalProperties: {type: string}}
    Request:
      type: object
      required: [name, namespace, spec, mark, idempotencyKey]
      properties:
        name: {type: string, description: The resource's name.}
        namespace: {type: string, description: The resource's namespace.}
        spec: {type: object, description: "Its spec, without mode, adopt, deletionPolicy and output."}
        mark: {$ref: "#/components/schemas/Strings", description: Says whose the thing is. Store it as it is.}
        idempotencyKey:
          type: string
          description: The same for each repetition of one creation, and new for each other write.
        id: {type: string, description: "The thing's id, once the service has told it."}
    Observation:
      type: object
      required: [exists]
      properties:
        exists: {type: boolean}
        id: {type: string}
        mark: {$ref: "#/components/schemas/Strings", description: "The mark that is stored, if any."}
        state: {type: object, description: "The thing in the shape of a spec, with every field that a spec can have."}
        settling: {type: boolean, description: A slow operation is under way. Nothing is written meanwhile.}
        outputs: {$ref: "#/components/schemas/Strings", description: For the status and the Secret.}
        secretOutputs: {$ref: "#/components/schemas/Strings", description: "For the Secret alone, in every reply."}
