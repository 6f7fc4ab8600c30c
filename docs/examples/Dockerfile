# An image for an orchestrator or a worker. Add the tools that your scripts call.
# It takes dispat from a folder with the archive of one version and its checksum, such as the one that
# .ci/archive writes to: docker build --file docs/examples/Dockerfile target/dist
FROM debian:trixie-slim AS unpack
ARG TARGETARCH
WORKDIR /archive
COPY dispat-*-linux_${TARGETARCH}.tar.gz* ./
# The last command fails if the program was built for a later glibc than this image has.
RUN sha256sum --check ./*.sha256 && tar -xzf ./*.tar.gz --strip-components 1 && ./dispat --version

FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 dispat
COPY --from=unpack /archive/dispat /usr/local/bin/dispat
USER 10001
WORKDIR /home/dispat
# Scripts leave orphans, which the first process of a container has to reap.
ENTRYPOINT ["tini", "--"]
CMD ["dispat", "--help"]
