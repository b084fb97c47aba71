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

# Running a series and a table once compiles the numba kernels into the image. Containers then start quickly.
RUN plantwatch demo --seconds 10 \
    && plantwatch simulate shifts --out /tmp/warm/shifts.csv \
    && plantwatch train /tmp/warm/shifts.csv --label incident --out /tmp/warm/model \
    && rm -r /tmp/warm

EXPOSE 9464
CMD ["plantwatch", "--help"]
