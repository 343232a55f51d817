# docker build -f deploy/Dockerfile -t arena-server .
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
      gcc libc6-dev make cmake pkg-config \
      libenet-dev libsodium-dev libzstd-dev libjansson-dev libcivetweb-dev
COPY . /source
RUN cmake -S /source -B /build -DTICKWIRE_TESTS=OFF -DTICKWIRE_BENCH=OFF \
    && cmake --build /build --parallel "$(nproc)" --target arena-server

FROM debian:12-slim
RUN apt-get update && apt-get install -y --no-install-recommends \
      libenet7 libsodium23 libzstd1 libjansson4 libcivetweb1 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /build/bin/arena-server /usr/local/bin/
COPY deploy/arena-server.ini /etc/
# Where the world, the key, the bans and the recordings go. Mount a folder here, not single files.
RUN install -d -o 65534 -g 65534 /data
VOLUME /data
WORKDIR /data
USER 65534:65534
EXPOSE 24680/udp
# Arguments replace the CMD. Give `docker stop` longer than the drain: --stop-timeout 60.
ENTRYPOINT ["arena-server"]
CMD ["--config", "/etc/arena-server.ini"]
