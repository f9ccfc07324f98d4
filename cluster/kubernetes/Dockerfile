# One image for the client, the scheduler and the workers. From the repository's root:
#
#   docker build -f cluster/kubernetes/Dockerfile -t knnsweep .
FROM python:3.13-slim
COPY pyproject.toml README.md /src/
COPY knnsweep /src/knnsweep
RUN pip install --no-cache-dir "/src[s3]"
RUN useradd --create-home --uid 1000 knnsweep
USER 1000
WORKDIR /home/knnsweep
