"""Data sets, samplers and the loader that makes batches of them."""

from sampan.io.dataloader.batch_sampler import *
from sampan.io.dataloader.dataset import *
from sampan.io.dataloader.sampler import *
from sampan.io.dataloader.worker import get_worker_info
from sampan.io.reader import DataLoader
