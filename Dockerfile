# One image for every process. Each is started with its own command: see docs/install.md.
ARG BASE=docker.io/library/python:3.11-slim

FROM ${BASE} AS build
WORKDIR /src
COPY . .
# What is uninstalled serves only the embedded cluster. Bytecode stays, or with a read-only root
# every start would compile it again.
RUN python -m venv --without-pip /opt/batchyard \
    && pip --python /opt/batchyard install --no-cache-dir --constraint constraints.txt . \
    && pip --python /opt/batchyard uninstall --yes py-rattler pyroute2 dnspython

FROM ${BASE}
# Celery takes a user whose group has no name for root.
RUN groupadd --gid 65532 batchyard \
    && useradd --uid 65532 --gid 65532 --home-dir /tmp --no-create-home --no-log-init batchyard
COPY --from=build /opt/batchyard /opt/batchyard
ENV PATH=/opt/batchyard/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can tell that it is not root. It writes only to /tmp.
USER 65532:65532
CMD ["batchyard", "--help"]
