# The daemon, its worker and the `tierup` tool. Build it from the root of the checkout.

# Any image of Debian 12. It only builds: the result starts from nothing.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY tools/setup.sh tools/
RUN bash -euc 'root=$PWD; source tools/setup.sh; install_missing "${build_packages[@]}"'
COPY . .
RUN --mount=type=cache,target=/root/.cache/ccache deploy/image/build.sh /image && mkdir /empty

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=10001:10001 /empty /var/cache/tierup
# TIERUP_SERVER is for the tool. The others are defaults for the daemon's flags.
ENV PATH=/usr/bin \
    TIERUP_SERVER=unix:/tmp/tierupd.sock \
    TIERUP_TLS_CERT=/run/secrets/tls.crt \
    TIERUP_TLS_KEY=/run/secrets/tls.key \
    TIERUP_TLS_CA=/run/secrets/ca.crt \
    TIERUP_CACHE_DIR=/var/cache/tierup \
    TIERUP_METRICS=:9090 \
    TIERUP_LOG_FORMAT=json
USER 10001:10001
EXPOSE 7070 9090
HEALTHCHECK --interval=10s --timeout=6s --start-period=10s CMD ["tierup", "status"]
# To gRPC, 0.0.0.0 is all addresses of both kinds.
ENTRYPOINT ["tierupd", "--listen=0.0.0.0:7070,unix:/tmp/tierupd.sock"]
