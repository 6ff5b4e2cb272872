# From the top of the repository: docker build -f deploy/Dockerfile -t govern .
# Both stages need the same base, since the environment links to its Python. Pin it by digest in your own build.
ARG BASE=python:3.11-slim-trixie

FROM ${BASE} AS build
ENV UV_PROJECT_ENVIRONMENT=/opt/govern UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
RUN pip install --no-cache-dir uv==0.14.0
WORKDIR /source
# The dependencies get a layer of their own. Each is checked against its hash in uv.lock.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project
COPY . .
RUN uv sync --locked --no-dev --no-editable

FROM ${BASE}
RUN groupadd --gid 10001 govern \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin govern \
    && install -d /project \
    && install -d -o 10001 -g 10001 -m 0700 /project/.govern
COPY --from=build /opt/govern /opt/govern
COPY deploy/healthcheck.py /opt/healthcheck.py
ENV PATH=/opt/govern/bin:$PATH
# Govern writes only to /project/.govern and /tmp, so the rest can be read-only.
WORKDIR /project
USER 10001:10001
EXPOSE 6543 8543
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s CMD ["python", "/opt/healthcheck.py"]
ENTRYPOINT ["govern"]
CMD ["serve", "--host", "0.0.0.0", "--log-format", "json"]
