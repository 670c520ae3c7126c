"""numba's private hooks, which shorten compiling and leave the machine code as fast.

This is imported only with the releases of numba that it has been tested on.

numba would link and optimise each function, callees included, and generate machine code that is
never run. Leaving all that to the entry point more than halves the time to compile.
"""

import collections
import functools
import operator
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from llvmlite import binding as llvm
from numba import types
from numba.core import config, ir
from numba.core.analysis import must_use_alloca
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import get_definition, guard
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.core.typing.templates import AttributeTemplate, make_overload_method_template
from numba.core.untyped_passes import IRProcessing
from numba.extending import infer_getattr, models, overload, register_model

from olframe.jit.marks import CLASSES

MANY_FUNCTIONS = 120
"""An entry point that inlines more is a large composite. Its many short loops gain nothing from
being unrolled, which would double the time that LLVM takes."""


class _UnoptimisedLibrary(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True

    def own_module(self) -> Any:
        return super()._get_module_for_linking()

    def _get_module_for_linking(self) -> Any:
        """With every callee, each linked once and after a caller, or the linker would drop it."""
        whole, inlined = self.own_module().clone(), [self]
        others: list[Any] = []
        for library in inlined:
            for callee in library._linking_libraries:
                known = inlined if isinstance(callee, _UnoptimisedLibrary) else others
                if callee not in known:
                    known.append(callee)
        for library in inlined[1:]:
            whole.link_in(library.own_module(), preserve=True)
        for library in others:
            whole.link_in(library._get_module_for_linking(), preserve=True)
        return whole


@register_model(types.NamedTuple)
class _WholeStates(models.TupleModel):
    """A marked class is one argument. numba would take it apart and rebuild it at every call."""

    def is_marked(self) -> bool:
        return self.fe_type.instance_class in CLASSES

    def get_argument_type(self) -> Any:
        return self.get_value_type() if self.is_marked() else super().get_argument_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value if self.is_marked() else super().as_argument(builder, value)

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value if self.is_marked() else super().from_argument(builder, value)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Squares(FunctionPass):
    """Turns x**2 into x*x. numba would make a loop of it, which only unrolling removes."""

    _name = "olframe_squares"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for power in block.find_exprs("binop"):
                if power.fn is operator.pow:
                    exponent = guard(get_definition, state.func_ir, power.rhs)
                    if isinstance(exponent, ir.Const) and repr(exponent.value) == "2":
                        power.fn, power.rhs = operator.mul, power.lhs
        return True


class _RegisterLower(Lower):
    """Keeps off the stack what the first block alone assigns, such as `self`.

    LLVM would spend a third of its time taking such states apart to get them off again.
    """

    def _find_singly_assigned_variable(self) -> None:
        super()._find_singly_assigned_variable()
        targets = {
            label: [it.target.name for it in block.find_insts(ir.Assign)]
            for label, block in self.blocks.items()
        }
        counts = collections.Counter(name for names in targets.values() for name in names)
        once = {name for name in targets[min(targets)] if counts[name] == 1}
        self._singly_assigned_vars |= once - must_use_alloca(self.blocks)


@register_pass(mutates_CFG=True, analysis_only=False)
class _RegisterLowering(NativeLowering):
    _name = "olframe_lowering"
    lowering_class = _RegisterLower


class Inlining(Compiler):
    def define_pipelines(self) -> list[Any]:
        (passes,) = super().define_pipelines()
        passes.add_pass_after(_Squares, IRProcessing)
        passes.passes = [
            (_RegisterLowering if it is NativeLowering else it, what) for it, what in passes.passes
        ]
        passes.finalize()
        return [passes]

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _UnoptimisedLibrary(target.codegen(), "inlined"), *rest)


class _OnceOptimisedLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        if sum(not it.is_declaration for it in self._final_module.functions) > MANY_FUNCTIONS:
            options = llvm.create_pipeline_tuning_options(speed_level=int(config.OPT))
            options.loop_vectorization, options.slp_vectorization = True, False
            options.loop_unrolling = options.loop_interleaving = False
            builder = llvm.create_pass_builder(self._codegen._tm, options)
            passes = builder.getModulePassManager()
        passes.run(self._final_module, builder)


class Entering(Compiler):
    """For entry points: without the first of numba's two passes, which prunes reference counts."""

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        library = _OnceOptimisedLibrary(target.codegen(), "entry")
        library.enable_object_caching()
        super().__init__(typing, target, library, *rest)


def resolve_methods(resolver_for: Callable[[Any, str], Any], options: dict[str, Any]) -> None:
    """`overload_method`, without its one table by name: numba would search that at every dot."""

    @functools.cache
    def template(context: Any, resolver: Any) -> Any:
        overload(resolver, jit_options=options)(resolver)
        context.refresh()
        name = str(id(resolver))
        return make_overload_method_template(types.BaseTuple, name, resolver, "never")(context)

    @infer_getattr
    class Methods(AttributeTemplate):
        key = types.BaseTuple

        def generic_resolve(self, state: Any, name: str) -> Any:
            resolver = resolver_for(state, name)
            return resolver and template(self.context, resolver)._resolve(state, str(id(resolver)))
