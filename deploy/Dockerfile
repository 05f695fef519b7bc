# Build from the repository's root: docker build -f deploy/Dockerfile -t runhold .
FROM python:3.13-slim

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt "/source[postgres]" \
    && rm -r /source \
    && useradd --system runhold \
    && install -d -o runhold -m 700 /data

USER runhold
ENV RUNHOLD_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["runhold"]
CMD ["serve", "--host", "0.0.0.0"]
