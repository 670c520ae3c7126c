"""Losses of a prediction and a label."""

import collections
import functools
import math
from typing import Any, ClassVar, NamedTuple, cast

import attrs

from olframe.jit import Routine, callback, compiled, kernel, routine

VALUE, SLOPE, CURVATURE = range(3)
# A call costs a fifth of a small round, so the loop computes the two simplest losses itself.
LINEAR, SQUARE, CALLED = range(3)


class Loss:
    """A convex function of the prediction. Write each method to serve numbers and arrays alike."""

    compiles: ClassVar[bool] = False
    """Whether numba can compile the three methods. If not, the loop calls back into Python."""
    binary: ClassVar[bool] = False
    """Whether labels are −1 and +1."""
    multinomial: ClassVar[bool] = False
    """Whether it is the softmax loss: a prediction holds a score for each class, along its last
    axis, and a label is a class's number. Learners see only `for_one_class()`."""
    quadratic: ClassVar[bool] = False
    """Whether it is (prediction − label)²."""
    linear: ClassVar[bool] = False
    """Whether it is prediction · label."""
    span: ClassVar[tuple[float, float]] = (-math.inf, math.inf)
    """The range in which experts' forecasts must lie."""

    @property
    def has_classes(self) -> bool:
        return self.binary or self.multinomial

    def value(self, prediction: Any, label: Any) -> Any:
        raise NotImplementedError

    def slope(self, prediction: Any, label: Any) -> Any:
        """A subgradient in the prediction."""
        raise NotImplementedError

    def curvature(self, prediction: Any, label: Any) -> Any:
        """The second derivative in the prediction."""
        return 0.0 * prediction

    def kink(self, label: Any) -> Any:
        """The prediction at which a loss of two linear pieces bends; None for any other loss."""
        return None

    def output(self, prediction: Any) -> Any:
        """What users are shown for a prediction, such as the probability for a logit."""
        return prediction

    def for_experts(self) -> "Loss":
        """The same loss as a function of `output`, which is what experts forecast."""
        return self

    def for_one_class(self) -> "Loss":
        """The loss as a function of one score, where there are several and the rest stand still."""
        return self


@attrs.frozen
class Linear(Loss):
    """ŷ·y. With y = 1 the row is the gradient."""

    compiles = linear = True

    def value(self, prediction: Any, label: Any) -> Any:
        return prediction * label

    def slope(self, prediction: Any, label: Any) -> Any:
        return label + 0.0 * prediction


@compiled
class LossRoutine(NamedTuple):
    """A loss as the compiled loop calls it."""

    form: int
    routine: Routine

    def call(self, request: int, prediction: float, label: float) -> float:
        if self.form == SQUARE:
            error = prediction - label
            return error * error if request == VALUE else 2 * error if request == SLOPE else 2.0
        if self.form == LINEAR:
            return prediction * label if request == VALUE else label if request == SLOPE else 0.0
        return self.routine.call(request, prediction, label)

    def of_issued(self, prediction: float, note: Any, label: float) -> float:
        """The loss of a forecast. One that is a single number needs nothing from its note."""
        return self.call(VALUE, prediction, label)


def loss_routine(loss: Loss) -> LossRoutine:
    if loss.linear or loss.quadratic:
        return LossRoutine(LINEAR if loss.linear else SQUARE, Routine(0, 0))
    if loss.compiles:
        twin = _compiled_twin(cast(Any, type(loss)))
        parameters = twin(*(getattr(loss, name) for name in twin._fields))
        return LossRoutine(CALLED, routine(_answer, parameters))
    methods = loss.value, loss.slope, loss.curvature
    return LossRoutine(CALLED, callback(lambda request, *pair: methods[request](*pair)))


@functools.cache
def _compiled_twin(cls: Any) -> Any:
    """A NamedTuple class with a loss's parameters and methods."""
    names = [field.name for field in attrs.fields(cls)] if attrs.has(cls) else []
    twin: Any = collections.namedtuple(cls.__name__, names, module=cls.__module__)  # type: ignore[misc]
    for method in ("value", "slope", "curvature"):
        setattr(twin, method, getattr(cls, method))
    return compiled(twin)


@kernel
def _answer(loss: Loss, request: int, prediction: float, label: float) -> float:
    if request == SLOPE:
        return loss.slope(prediction, label)
    return loss.value(prediction, label) if request == VALUE else loss.curvature(prediction, label)
