# From the repository's root: docker build -f deploy/Dockerfile -t arena-server .
FROM rust:1.94-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p arena --no-default-features --features agones,prometheus

FROM debian:bookworm-slim
COPY --from=build /src/target/release/arena /usr/local/bin/arena
USER 65532:65532
EXPOSE 7000/udp
# Without a shell in between, so that SIGTERM reaches the server.
ENTRYPOINT ["arena", "serve", "--listen", "0.0.0.0:7000"]
