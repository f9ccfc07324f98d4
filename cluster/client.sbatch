#!/bin/bash
# Runs the client and its scheduler as a small job, which submits the workers' jobs:
#
#   sbatch cluster/client.sbatch usps --k 1..100 --cluster cluster/slurm.yaml -o usps.zarr
#
# Submit it with knnsweep on the PATH. If it runs out of time, submit it again to resume.
#SBATCH --job-name=knnsweep-client
#SBATCH --output=knnsweep-client-%j.log
#SBATCH --cpus-per-task=2
#SBATCH --mem=4G
#SBATCH --time=24:00:00
#SBATCH --signal=B:TERM@60

# exec lets the signal reach knnsweep, which then saves and cancels its workers' jobs.
exec knnsweep run "$@"
