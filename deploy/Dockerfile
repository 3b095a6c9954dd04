# One image for a Ray cluster's head and workers. From the checkout's root:
#   docker build -f deploy/Dockerfile -t gridfork .
ARG BASE=python:3.14-slim-trixie
FROM maven:3.10-eclipse-temurin-25 AS java
FROM ${BASE}

COPY --from=java /opt/java/openjdk /usr/lib/jvm/temurin-25
COPY --from=java /usr/share/maven /opt/maven
ENV JAVA_HOME=/usr/lib/jvm/temurin-25 PATH=/opt/maven/bin:$PATH

# KubeRay's health probes run wget.
RUN apt-get update && apt-get install --yes --no-install-recommends wget && rm -rf /var/lib/apt/lists/*

ENV GRIDFORK_CACHE=/opt/gridfork GRIDFORK_HOME=/var/lib/gridfork RAY_USAGE_STATS_ENABLED=0

COPY pyproject.toml requirements.lock README.md LICENSE /src/
COPY gridfork /src/gridfork
COPY agents /src/agents
COPY branching_env /src/branching_env
COPY server-patch /src/server-patch
COPY snapshot /src/snapshot
COPY spy_broker /src/spy_broker
# The lock gives the tested versions. KubeRay needs ray[default], for the agent that answers its probes.
RUN sed -n 's/ \\$//; /^[a-z]/p' /src/requirements.lock >/src/constraints.txt \
    && pip install --no-cache-dir --constraint /src/constraints.txt '/src[ray]' 'ray[default]' \
    && rm -rf /src

# The jars and CRIU. Setup carries on without a CRIU that fails to build; this image must not.
RUN gridfork setup && ls "$GRIDFORK_CACHE"/criu-*/criu && rm -rf /var/lib/apt/lists/* "$GRIDFORK_HOME"

CMD ["gridfork", "doctor"]
