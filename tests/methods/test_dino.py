import pytest
import torch
from safetensors.torch import load_file

from facebench.hub import download
from facebench.methods.dino import CHECKPOINT, Backbone


def test_the_backbone_computes_what_the_transformers_library_does():
    from transformers import Dinov2Model

    ours, images = Backbone(tokens=5, blocks=4, frozen=0), torch.rand(2, 3, 70, 70)
    ours.load_published(load_file(download(CHECKPOINT, "model.safetensors")))
    reference = Dinov2Model.from_pretrained(CHECKPOINT)
    with torch.no_grad():
        states = reference((images - ours.mean) / ours.spread, output_hidden_states=True)
        found = ours(images).flatten(2).mT
    tokens = [states.hidden_states[block][:, 1:] for block in (2, 4)]
    wanted = torch.cat([torch.nn.functional.layer_norm(each, (384,)) for each in tokens], -1)
    assert found.numpy() == pytest.approx(wanted.numpy(), abs=2e-3)
