FROM python:3.12-slim
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY trafficsim trafficsim
RUN pip install --no-cache-dir --constraint constraints.txt .
ENV TRAFFICSIM_CACHE=/cache HF_HOME=/cache/huggingface HF_HUB_DISABLE_TELEMETRY=1
WORKDIR /data
ENTRYPOINT ["trafficsim"]
