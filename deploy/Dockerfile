# From the root of the checkout: docker build -f deploy/Dockerfile -t fairlead:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --package fairlead
# The binary, the libraries that it links to, and the public certificate authorities.
RUN mkdir /image && cp target/release/fairlead /image/ \
 && cp --parents --dereference $(ldd /image/fairlead | grep -o '/[^ ]*') /etc/ssl/certs/ca-certificates.crt /image/

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENTRYPOINT ["/fairlead"]
