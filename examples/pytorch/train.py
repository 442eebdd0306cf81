"""Fits a line with DistributedDataParallel over gloo."""

import torch
import torch.distributed as dist
from tqdm import trange

dist.init_process_group("gloo")
torch.manual_seed(dist.get_rank())
features = torch.randn(256, 4)
targets = features.sum(dim=1, keepdim=True)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
for _ in trange(10, disable=None):
    optimizer.zero_grad()
    loss = torch.nn.functional.mse_loss(model(features), targets)
    loss.backward()
    optimizer.step()
    print(f"rank {dist.get_rank()} of {dist.get_world_size()}: loss {loss.item():.5f}")
dist.barrier()
dist.destroy_process_group()
