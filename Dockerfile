FROM python:3.13-slim AS build
COPY . /source
RUN python -m venv /opt/sojourn && /opt/sojourn/bin/pip install --no-cache-dir /source

FROM python:3.13-slim
COPY --from=build /opt/sojourn /opt/sojourn
RUN useradd --uid 10001 --no-create-home sojourn && install -d -o sojourn /var/cache/sojourn
ENV PATH=/opt/sojourn/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/var/cache/sojourn
USER 10001
# Compiles the models into the image, so that a new worker does not have to.
RUN sojourn demo --out /tmp/demo && rm -r /tmp/demo
ENTRYPOINT ["sojourn"]
CMD ["worker"]
