# An image for an orchestrator or a worker. Add the tools that your scripts call.
# Build it at the top of dispat's sources: docker build --file docs/examples/Dockerfile .
FROM rust:1.95-bookworm AS build
COPY . /source
RUN cargo install --locked --path /source --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 dispat
COPY --from=build /usr/local/bin/dispat /usr/local/bin/dispat
USER 10001
WORKDIR /home/dispat
# Scripts leave orphans, which the first process of a container has to reap.
ENTRYPOINT ["tini", "--"]
CMD ["dispat", "--help"]
