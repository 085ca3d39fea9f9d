"""ELMo's bidirectional language model, on arrays as TensorFlow stored them."""

from collections.abc import Iterator
from typing import Any

import torch
from torch.nn import functional

from horsa.encoders.elmo.tokens import PADDING
from horsa.encoders.elmo.weights import Architecture, Weights, cell_name

#: Each LSTM's last output and cell, by direction and layer.
State = dict[tuple[int, int], tuple[Any, Any]]


class BiLM:
    """A character CNN with highways, then a stack of LSTMs in each direction."""

    def __init__(self, architecture: Architecture, weights: Weights, device: str = "cpu") -> None:
        self._sizes = architecture
        self._weights = {name: torch.from_numpy(a).to(device) for name, a in weights.items()}

    def layers(self, characters: Any, state: State) -> Iterator[Any]:
        """Yield sentences × tokens × (2 × projection) for each layer, the lowest first.

        `characters` is sentences × tokens × character ids. Tokens of nothing but padding may end a
        sentence; each direction reads them last, so they change none of its vectors. An LSTM starts
        from its entry in `state`, or from zero if there is none, and leaves its last state there.
        """
        distinct, rows = characters.flatten(0, 1).cpu().unique(dim=0, return_inverse=True)
        embedded = self.embed(distinct.to(characters.device))[rows.to(characters.device)]
        forward = embedded.unflatten(0, characters.shape[:2])
        yield torch.cat([forward, forward], dim=-1)
        lengths = (characters[..., 0] != PADDING).sum(dim=1, keepdim=True)
        steps = torch.arange(characters.shape[1], device=characters.device)
        mirror = torch.where(steps < lengths, lengths - 1 - steps, steps)[..., None]
        streams = [forward, forward.take_along_dim(mirror, dim=1)]
        for layer in range(self._sizes.n_layers):
            for direction, inputs in enumerate(streams):
                outputs = self._lstm(inputs, direction, layer, state)
                skip = layer > 0 and self._sizes.skip_connections
                streams[direction] = outputs + inputs if skip else outputs
            yield torch.cat([streams[0], streams[1].take_along_dim(mirror, dim=1)], dim=-1)

    def embed(self, characters: Any) -> Any:
        """Return tokens × projection, for tokens × character ids."""
        weights = self._weights
        letters = weights["char_embed"][characters.long()].transpose(1, 2)
        found = []
        for number in range(len(self._sizes.filters)):
            kernel = weights[f"CNN/W_cnn_{number}"][0].permute(2, 1, 0)
            convolved = functional.conv1d(letters, kernel, weights[f"CNN/b_cnn_{number}"])
            found.append(convolved.amax(dim=-1))
        tokens = getattr(torch, self._sizes.activation)(torch.cat(found, dim=-1))
        for number in range(self._sizes.n_highways):
            # Despite its name, the "carry" gate lets the transformed part through.
            gate = self._affine(tokens, f"CNN_high_{number}", "carry").sigmoid()
            transformed = self._affine(tokens, f"CNN_high_{number}", "transform").relu()
            tokens = gate * transformed + (1 - gate) * tokens
        return self._affine(tokens, "CNN_proj", "proj")

    def _affine(self, inputs: Any, group: str, part: str) -> Any:
        return inputs @ self._weights[f"{group}/W_{part}"] + self._weights[f"{group}/b_{part}"]

    def _lstm(self, inputs: Any, direction: int, layer: int, state: State) -> Any:
        sizes, name = self._sizes, cell_name(direction, layer)
        from_input, from_output = self._weights[f"{name}/W_0"].split(sizes.projection)
        zeros = (inputs.new_zeros(len(inputs), n) for n in (sizes.projection, sizes.cell))
        output, cell = state.get((direction, layer)) or zeros
        # The inputs' share of every step's gates is one large product.
        steps = functional.linear(inputs.transpose(0, 1), from_input.T, self._weights[f"{name}/B"])
        outputs = []
        for gates in steps:
            write, candidate, forget, read = gates.addmm_(output, from_output).chunk(4, dim=-1)
            # TensorFlow adds 1 to the forget gate when it runs, and does not store it.
            cell = (forget + 1).sigmoid() * cell + write.sigmoid() * candidate.tanh()
            cell = _clip(cell, sizes.cell_clip)
            output = (read.sigmoid() * cell.tanh()) @ self._weights[f"{name}/W_P_0"]
            output = _clip(output, sizes.projection_clip)
            outputs.append(output)
        state[direction, layer] = output, cell
        return torch.stack(outputs, dim=1)


def _clip(values: Any, limit: float | None) -> Any:
    return values.clamp(-limit, limit) if limit else values
