FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --only-binary=:all: "/source[watch,web]" && rm -r /source

# Models, features and the page's corrections outlast a container in this volume. Any user may
# write to it, so that `--user` can be the owner of the footage.
RUN install -d -m 1777 /storage
ENV HF_HOME=/storage/huggingface GERUND_CACHE=/storage/cache GERUND_DATA=/storage/data
VOLUME /storage

USER 1000
WORKDIR /footage
ENTRYPOINT ["gerund"]
CMD ["--help"]
