import pytest
import torch

from gnban_rdl.forecasters.gnban.training.muon import Muon


def stepped(failed):
    torch.manual_seed(0)
    matrices = [torch.zeros(shape) for shape in ((8, 30), (40, 6), (70, 140))]
    for matrix in matrices:
        matrix.grad = torch.randn_like(matrix) * (torch.nan if failed else 1)
    Muon(matrices, 0).step(torch.tensor(1.0), torch.tensor(1.0), torch.tensor(float(failed)))
    return matrices


def test_step_follows_the_gradient_with_its_singular_values_levelled():
    for matrix in stepped(failed=False):
        left, _, right = torch.linalg.svd(matrix.grad, full_matrices=False)
        assert torch.cosine_similarity(-matrix.flatten(), (left @ right).flatten(), 0) > 0.97
        assert matrix.square().mean().sqrt() == pytest.approx(0.3, rel=0.25)


def test_failed_batch_changes_nothing():
    assert not any(matrix.any() for matrix in stepped(failed=True))
