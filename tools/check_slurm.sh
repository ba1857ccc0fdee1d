#!/usr/bin/env bash
# Trains the example under srun, on a one-node Slurm that lives in network and process namespaces of its own.
# Then a rank is killed, which must end the job. Needs root, and Debian's munge, slurmctld, slurmd and slurm-client.
set -euo pipefail
[[ $$ == 1 ]] || exec unshare --ipc --net --uts --pid --fork --mount-proc --kill-child "$0" "$@"
example=$(realpath "$(dirname "$0")/../examples/train_on_several_ranks.py")
python=${PYTHON:-python3}
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"
chmod 755 .
# MPICH names its shared memory after the job's number, which another Slurm on this machine may have used.
mount -t tmpfs none /dev/shm
hostname localhost
ip link set lo up
# Slurm resolves no name on a host whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

export SLURM_CONF=$work/slurm.conf UCX_TLS=self,sm
cat >"$SLURM_CONF" <<END
ClusterName=check
SlurmctldHost=localhost
AuthInfo=socket=$work/munge
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=localhost CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
mungekey --create --keyfile key
munged --key-file "$work/key" --socket "$work/munge" --pid-file "$work/munge.pid" --log-file "$work/munge.log" \
  --seed-file "$work/seed"
slurmctld
slurmd

start=(timeout 60 srun --ntasks 2 --mpi=pmi2 --kill-on-bad-exit "$python")
"${start[@]}" "$example" | tee output
grep -q "rank 1 of 2, epoch 10" output

cat >dies.py <<'END'
import os, pathlib, sampan
sampan.distributed.init_parallel_env()
if sampan.distributed.get_rank() == 1:
    pathlib.Path(__file__).touch()
    os.kill(os.getpid(), 9)
sampan.distributed.barrier()
END
"${start[@]}" dies.py 2>errors && exit 1
grep "task 1: Killed" errors
seconds=$(($(date +%s) - $(stat -c %Y dies.py)))
echo "The job stopped within $((seconds + 1)) s."
((seconds < 10))
pgrep --full dies.py && exit 1
echo "No process is left."
