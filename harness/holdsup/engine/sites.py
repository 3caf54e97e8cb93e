"""The places in a model where an activation can be read or replaced."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from torch import Tensor, nn
from torch.utils.hooks import RemovableHandle

from holdsup.models.anatomy import Anatomy, Component, Head

Hook = Callable[[Tensor], Tensor | None]


class Site(NamedTuple):
    """Each is (prompts, positions, width), but for "pattern": (prompts, heads, queries, keys)."""

    kind: Literal["embedding", "pattern", "z", "mlp", "residual"]
    layer: int = 0


def locate(anatomy: Anatomy, component: Component) -> tuple[Site, slice]:
    """The site where a component's output passes, and its columns there."""
    if isinstance(component, Head):
        return Site("z", component.layer), anatomy.columns(component)
    return Site("mlp", component.layer), slice(None)


def attach(anatomy: Anatomy, site: Site, hook: Hook) -> RemovableHandle:
    match site.kind:
        case "embedding":
            return _on_output(anatomy.model.get_input_embeddings(), hook)
        case "pattern":
            return _on_output(anatomy.attention(site.layer), hook, index=1)
        case "z":
            return anatomy.projection(site.layer).register_forward_pre_hook(lambda _, args: hook(args[0]))
        case "mlp":
            return _on_output(anatomy.mlp(site.layer), hook)
        case "residual":
            return _on_output(anatomy.blocks[site.layer], hook)


def _on_output(module: nn.Module, hook: Hook, index: int = 0) -> RemovableHandle:
    def on_output(_module: nn.Module, _args: Any, output: Any) -> Any:
        if isinstance(output, Tensor):
            return hook(output)
        changed = hook(output[index])
        return None if changed is None else (*output[:index], changed, *output[index + 1 :])

    return module.register_forward_hook(on_output)
