# Two images. From the top of the checkout:
#   docker build -f docker/Dockerfile --build-arg KIND=single .      `steamstore up`, on SQLite
#   docker build -f docker/Dockerfile --build-arg ACCEPT_EULA=Y .    a fleet's workers and dashboard
ARG KIND=fleet

FROM python:3.11-slim-bookworm AS build
RUN python -m venv /opt/steamstore
ENV PATH=/opt/steamstore/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY requirements.txt ./
RUN pip install -r requirements.txt
COPY pyproject.toml setup.py scrapy.cfg README.md ./
COPY steamstore steamstore
# scrapyd runs the egg with the highest version, and scrapyd-deploy also takes the time for one.
RUN pip install -r requirements.txt ".[scrapyd]" \
    && mkdir -p /opt/steamstore/eggs/steamstore \
    && scrapyd-deploy --build-egg "/opt/steamstore/eggs/steamstore/$(date +%s).egg"

FROM python:3.11-slim-bookworm AS single
RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /data
CMD ["steamstore", "up", "--host", "0.0.0.0"]

FROM python:3.11-slim-bookworm AS fleet
# Y accepts the licence of Microsoft's ODBC driver.
ARG ACCEPT_EULA
ADD https://packages.microsoft.com/config/debian/12/packages-microsoft-prod.deb /tmp/
RUN dpkg -i /tmp/packages-microsoft-prod.deb \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends msodbcsql18 libgssapi-krb5-2 \
    && rm -rf /var/lib/apt/lists/* /tmp/packages-microsoft-prod.deb
COPY docker/scrapyd.conf /etc/scrapyd/scrapyd.conf
WORKDIR /var/lib/scrapyd
CMD ["scrapyd", "--pidfile="]

FROM ${KIND}
RUN useradd --create-home --uid 10001 steamstore \
    && install -d -o steamstore -g steamstore /data /var/lib/scrapyd /var/lib/scrapyd/eggs
COPY --from=build /opt/steamstore /opt/steamstore
COPY --from=build --chown=steamstore:steamstore /opt/steamstore/eggs /var/lib/scrapyd/eggs
ENV PATH=/opt/steamstore/bin:$PATH PYTHONUNBUFFERED=1 STEAMSTORE_DATA_DIR=/data
USER 10001
EXPOSE 6800 8000
