"""The network and its optimiser, against a plain loop over Hugging Face's model."""

import copy

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from truegain.trainer.data.tokens import Tokens
from truegain.trainer.loop.optimiser import Optimiser
from truegain.trainer.model.hardware import Hardware
from truegain.trainer.model.network import Network
from truegain.trainer.model.pretrained import is_bert
from truegain.trainer.model.rule import Rule

CPU = torch.device("cpu")
LENGTHS = np.array([9, 3, 7, 12, 5])
TOKENS = Tokens(
    np.random.default_rng(0).integers(3, 50, LENGTHS.sum(), dtype=np.int32),
    np.cumsum(LENGTHS) - LENGTHS,
    LENGTHS,
    np.arange(len(LENGTHS)),
)
ALL = np.arange(len(LENGTHS))
GOLD = torch.tensor([0, 2, 1, 1, 0])


def random_model(kind):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 48}
    config = AutoConfig.for_model(kind, vocab_size=50, num_labels=3, initializer_range=0.2, **sizes)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    for name, weight in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.1)
    return model


def own_logits(model):
    ids, mask = map(torch.from_numpy, TOKENS.padded(ALL, model.config.pad_token_id))
    return model(input_ids=ids, attention_mask=mask.long()).logits


def logits(network, part):
    return network.last(network.features(TOKENS, part))


def backward(network, parts):
    for part in parts:
        torch.nn.functional.cross_entropy(logits(network, part), GOLD[part], reduction="sum").backward()


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "camembert", "electra", "distilbert"])
def test_three_steps_in_micro_batches_equal_those_of_a_plain_loop(kind):
    reference = random_model(kind)
    network = Network(copy.deepcopy(reference), Hardware(CPU))
    optimiser = Optimiser(network, network.last)
    last = [name for name, weight in reference.named_parameters() if len(weight) == 3]
    for name, weight in reference.named_parameters():
        # Outside the BERT family, only the tables are frozen.
        weight.requires_grad_(("embeddings." if is_bert(reference.config) else "_embeddings.") not in name)
    named = dict(reference.named_parameters())
    body = [weight for name, weight in named.items() if name not in last]
    adam = torch.optim.AdamW([{"params": body}, {"params": [named[n] for n in last], "lr": 0.01}], lr=0.001)
    before = own_logits(reference)

    for _ in range(3):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(own_logits(reference), GOLD, reduction="sum").backward()
        assert torch.nn.utils.clip_grad_norm_(reference.parameters(), 1.0) > 1
        adam.step()
        backward(network, [ALL[:2], ALL[2:]])
        assert optimiser.step(0.001)

    after = own_logits(reference)
    assert (after - before).abs().max() > 0.3
    torch.testing.assert_close(logits(network, ALL), after, atol=1e-4, rtol=0)
    torch.testing.assert_close(own_logits(network.assemble(Rule.plain(3))), after, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "electra"])
def test_the_gradient_in_bfloat16_is_close_to_that_in_float32(kind):
    gradients = []
    for bf16 in (False, True):
        network = Network(random_model(kind), Hardware(CPU, bf16))
        backward(network, [ALL[:2], ALL[2:]])
        gradients.append(torch.cat([w.grad.flatten() for w in network.model.parameters() if w.requires_grad]))
    exact, rounded = gradients
    assert 0 < (rounded - exact).norm() / exact.norm() < 0.04


def test_a_folded_rule_gives_the_rules_scores():
    network = Network(random_model("bert"), Hardware(CPU))
    rule = Rule(1.7, np.array([0.1, -0.4, 0.3]), np.array([0.0, 1.0, 2.0]))
    expected = rule.scores(network.logits(TOKENS))
    assert own_logits(network.assemble(rule)).detach().numpy() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "camembert"])
@pytest.mark.parametrize("cached", [False, True])
def test_frozen_layers_stay_as_they_are_and_the_others_get_their_true_gradient(kind, cached):
    reference = random_model(kind)
    network = Network(copy.deepcopy(reference), Hardware(CPU), frozen=1)
    optimiser = Optimiser(network, network.last)
    if cached:
        network.cache_frozen_layers(TOKENS)
        network.model.base_model.embeddings.forward = None
    backward(network, [ALL[:2], ALL[2:]])
    torch.nn.functional.cross_entropy(own_logits(reference), GOLD, reduction="sum").backward()

    found, expected = (
        m.base_model.encoder.layer[1].intermediate.dense.weight.grad for m in (network.model, reference)
    )
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    optimiser.step(0.01)
    before, after = reference.state_dict(), network.assemble(Rule.plain(3)).state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {name for name in before if any(map(name.count, (".layer.1.", "pooler", "classifier")))}
