"""Train a classifier of handwritten digits on several ranks. Run again, it goes on from its checkpoint.

python -m sampan.distributed.launch --nproc_per_node 2 examples/train_on_several_ranks.py --checkpoint digits.state
"""

import argparse
from pathlib import Path

from sklearn.datasets import load_digits

import sampan
from sampan import distributed, nn

BATCH = 64  # over all ranks
HELD_OUT = 261


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--checkpoint", type=Path, help="a file that every rank can read")
    options = parser.parse_args()
    distributed.init_parallel_env()
    rank, ranks = distributed.get_rank(), distributed.get_world_size()

    pixels, digits = load_digits(return_X_y=True)
    images, labels = sampan.to_tensor(pixels / 16, "float32"), sampan.to_tensor(digits, "int64")
    sampan.seed(0)
    net = sampan.DataParallel(nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10)))
    optimizer = sampan.optimizer.Adam(5e-3, parameters=net.parameters())
    done = 0
    if options.checkpoint and options.checkpoint.exists():
        saved = sampan.load(str(options.checkpoint))
        net.set_state_dict(saved["net"])
        optimizer.set_state_dict(saved["optimizer"])
        done = saved["epochs"]

    sampler = sampan.io.DistributedBatchSampler(range(len(digits) - HELD_OUT), max(BATCH // ranks, 1), shuffle=True)
    for epoch in range(done, options.epochs):
        sampler.set_epoch(epoch)
        for batch in sampler:
            nn.functional.cross_entropy(net(images[batch]), labels[batch]).backward()
            optimizer.step()
            optimizer.clear_grad()
        if rank == 0 and options.checkpoint:
            state = {"net": net.state_dict(), "optimizer": optimizer.state_dict(), "epochs": epoch + 1}
            sampan.save(state, str(options.checkpoint))
        right = net(images[-HELD_OUT:]).argmax(1) == labels[-HELD_OUT:]
        print(f"rank {rank} of {ranks}, epoch {epoch + 1}: accuracy {right.numpy().mean():.2%}")


if __name__ == "__main__":
    main()
