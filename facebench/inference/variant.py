"""The second pass as a named variant, for benchmarks, where one pass is the protocol."""

from facebench.geometry import Array
from facebench.inference.aligner import Aligner, CropAligner
from facebench.methods.output import Output

SECOND_PASS = "second_pass"


class WithSecondPass(Aligner):
    """Its variant is `second_pass`, or `NAME+second_pass` on another than the model's primary."""

    def __init__(self, model: CropAligner) -> None:
        super().__init__(model.training)
        self.model, self.seen, self.notes = model, model.seen, model.notes
        self.other_code, self.primary_variant = model.other_code, model.primary_variant
        variant = SECOND_PASS
        if model.output.variant != model.primary_variant:
            variant = f"{model.output.variant}+{SECOND_PASS}"
        self.output, self.scheme = Output(variant, model.output.scheme), model.scheme

    def outputs(self) -> list[Output]:
        return [self.output]

    def locate(self, image: Array, boxes: Array) -> Array:
        return self.model.locate(image, boxes)

    def follow(self, image: Array, shapes: Array) -> Array:
        return self.model.follow(image, shapes)
