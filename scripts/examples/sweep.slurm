#!/bin/bash
# One sweep over the GPUs of four nodes. To resume it, submit it again, with any number of nodes.
#SBATCH --job-name=jaxrts-sweep
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-node=4
#SBATCH --time=04:00:00
#SBATCH --requeue

srun jaxrts --distributed sweep --games 1000 --out runs/sweep
