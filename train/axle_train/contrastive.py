"""The supervised contrastive loss (SCL)."""

import torch
from torch import Tensor
from torch.nn import functional

TEMPERATURE = 0.1


def supervised_contrastive_loss(embeddings: Tensor, labels: Tensor) -> Tensor:
    """Draw each sample towards the others of its class. Every label must occur at least twice."""
    directions = functional.normalize(embeddings, dim=1)
    itself = torch.eye(len(labels), dtype=torch.bool, device=labels.device)
    similarity = (directions @ directions.T / TEMPERATURE).masked_fill(itself, -torch.inf)
    alike = (labels[:, None] == labels) & ~itself
    log_shares = similarity.log_softmax(dim=1).masked_fill(~alike, 0)
    return -(log_shares.sum(dim=1) / alike.sum(dim=1)).mean()
