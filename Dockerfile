FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY app app
COPY models models
COPY migrations migrations
RUN python -m venv /opt/softassay \
 && /opt/softassay/bin/pip install --no-cache-dir --constraint constraints.txt ".[postgres,plant]"

FROM python:3.11-slim-bookworm
# `softassay backup` needs pg_dump of the server's major version; bookworm has 15.
RUN apt-get update \
 && apt-get install -y --no-install-recommends postgresql-client \
 && rm -rf /var/lib/apt/lists/*
RUN useradd --system --uid 10001 --home-dir /data softassay \
 && install --directory --owner softassay /data
COPY --from=build /opt/softassay /opt/softassay
ENV PATH=/opt/softassay/bin:$PATH \
    SOFTASSAY_DATABASE_URL=sqlite:////data/softassay.db \
    SOFTASSAY_HOST=0.0.0.0
USER softassay
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
  CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["softassay"]
CMD ["serve"]
