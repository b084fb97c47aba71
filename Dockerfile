FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY monitor /src/monitor
COPY offline /src/offline
COPY plantwatch /src/plantwatch
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src

RUN useradd --uid 10001 --create-home plantwatch && install -d -o plantwatch /data
USER 10001
WORKDIR /data
ENV NUMBA_CACHE_DIR=/home/plantwatch/numba PYTHONUNBUFFERED=1

# The demo trains and serves, which compiles the numba kernels into the image. Containers then start quickly.
RUN plantwatch demo --seconds 10

EXPOSE 9464
CMD ["plantwatch", "--help"]
