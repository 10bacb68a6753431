# The brokerlab command alone. By default it serves the reference broker.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/brokerlab ./cmd/brokerlab && mkdir /out/data

FROM scratch
COPY --from=build /out/brokerlab /bin/brokerlab
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
VOLUME /data
EXPOSE 9092
ENTRYPOINT ["brokerlab"]
CMD ["serve", "--listen=0.0.0.0:9092", "--advertise=127.0.0.1:9092", "--data-dir=/data"]
