FROM python:3.11-slim AS build
WORKDIR /source
COPY requirements requirements
RUN python -m venv /opt/memlane \
    && /opt/memlane/bin/pip install --no-cache-dir --require-hashes -r requirements/main.txt \
    && pip install --no-cache-dir --require-hashes -r requirements/setup.txt
COPY . .
RUN python -m hatchling build --target wheel \
    && /opt/memlane/bin/pip install --no-cache-dir --no-deps dist/*.whl

FROM python:3.11-slim
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 1000 --user-group --create-home memlane \
    && install -d -o memlane -g memlane -m 0700 /data /cache
COPY --from=build /opt/memlane /opt/memlane
USER 1000:1000
ENV PATH=/opt/memlane/bin:$PATH
ENV MEMLANE_HOME=/data
ENV MEMLANE_LOG_FORMAT=json
ENV HF_HOME=/cache/huggingface
ENTRYPOINT ["memlane"]
CMD ["--help"]
