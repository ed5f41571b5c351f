#!/bin/bash
# The whole job on one node. Submit it from the project's root, with the options of `kernhone optimize`:
#
#     sbatch night.sbatch --build make --check 'make test' -- ./app input.dat
#
# Submit it again to go on with a run that was stopped.

#SBATCH --gres=gpu:4
#SBATCH --cpus-per-task=16
#SBATCH --time=8:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# With exec, Slurm's signals reach kernhone itself.
if [[ -e kernhone-run/run.sqlite ]]; then
  exec kernhone resume
fi
exec kernhone optimize --time-limit 7.8h "$@"
