"""Random LoRA adapters, made and evaluated by PEFT."""

import copy
import warnings

import peft
import safetensors.torch
import torch

from support.models import load_reference


def with_adapter(model, folder, seed=0, **settings):
    """Saves an adapter that changes every logit, and returns a copy of the model that has it."""
    settings = {"r": 4, "lora_alpha": 6, "target_modules": "all-linear", **settings}
    torch.manual_seed(seed)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # PEFT announces each default that it picks
        adapted = peft.get_peft_model(copy.deepcopy(model), peft.LoraConfig(**settings)).eval()
        for name, parameter in adapted.named_parameters():
            if ".lora_B." in name:
                parameter.normal_(0, 0.1)
        adapted.save_pretrained(folder)
    return adapted


def load_adapter(model, folder):
    """A copy of the model with a saved adapter, all of whose tensors PEFT must use."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        adapted = peft.PeftModel.from_pretrained(copy.deepcopy(model), folder).eval()
    saved = safetensors.torch.load_file(folder / "adapter_model.safetensors")
    torch.testing.assert_close(peft.get_peft_model_state_dict(adapted), saved, rtol=0, atol=0)
    return adapted


def adapt_folder(model_folder, folder, **settings):
    return with_adapter(load_reference(model_folder), folder, **settings)


def linear_modules(model):
    """What "all-linear" meant before PEFT made it reach routed experts too."""
    found = [name for name, module in model.named_modules() if isinstance(module, torch.nn.Linear)]
    return [name for name in found if name != "lm_head"]
