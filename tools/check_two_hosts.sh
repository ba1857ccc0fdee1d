#!/usr/bin/env bash
# Trains the example across two hosts, made as network namespaces joined only to each other. Needs root.
# Then a rank on the second host is killed, which must end the job on both.
set -euo pipefail
example=$(realpath "$(dirname "$0")/../examples/train_on_several_ranks.py")
python=${PYTHON:-python3}
work=$(mktemp -d)
hosts=("sampan-$$-0" "sampan-$$-1")

remove_hosts() {
  for host in "${hosts[@]}"; do
    ip netns pids "$host" | xargs -r kill -9 || true
    ip netns delete "$host"
  done
  rm -r "$work"
}
trap remove_hosts EXIT

for host in "${hosts[@]}"; do ip netns add "$host"; done
ip -n "${hosts[0]}" link add wire type veth peer name wire netns "${hosts[1]}"
for i in 0 1; do
  ip -n "${hosts[i]}" address add "10.77.0.$((i + 1))/24" dev wire
  for link in lo wire; do ip -n "${hosts[i]}" link set "$link" up; done
done

# Left to itself, MPI would see that the two share a kernel, and use shared memory.
on_host() {
  local number=$1
  shift
  UCX_TLS=tcp,self timeout -k 5 60 ip netns exec "${hosts[number]}" "$python" -m sampan.distributed.launch \
    --ips 10.77.0.1,10.77.0.2 --log_dir "$work/$number" "$@"
}

on_host 1 "$example" >/dev/null &
on_host 0 "$example"
wait $!
sent=$(ip netns exec "${hosts[1]}" cat /sys/class/net/wire/statistics/tx_bytes)
echo "The second host sent $sent bytes."
((sent > 240 * 9610 * 4)) # steps, weights, bytes

cat >"$work/dies.py" <<'END'
import os, pathlib, sampan
sampan.distributed.init_parallel_env()
if sampan.distributed.get_rank() == 1:
    pathlib.Path(__file__).touch()
    os.kill(os.getpid(), 9)
sampan.distributed.barrier()
END
on_host 1 "$work/dies.py" 2>/dev/null &
on_host 0 "$work/dies.py" 2>"$work/errors" && exit 1
wait $! && exit 1
grep "Rank 1 was killed" "$work/errors"
seconds=$(($(date +%s) - $(stat -c %Y "$work/dies.py")))
echo "Both hosts stopped within $((seconds + 1)) s."
((seconds < 10))
[[ -z $(ip netns pids "${hosts[0]}")$(ip netns pids "${hosts[1]}") ]]
echo "No process is left."
