"""Shifting and scaling ranges that float32 cannot resolve, such as [1e9, 1e9 + 1]."""

from collections.abc import Mapping
from dataclasses import replace

from fuzzylang import ir
from fuzzylang.geometry.fuzzy_set import AxisTransform
from fuzzylang.geometry.membership import MembershipFunction
from fuzzylang.model import Formula

type Transforms = Mapping[int, AxisTransform]
"""By the index of a variable. One that is absent is not rescaled."""
_MAX_OFFSET_RATIO = 100
"""At this ratio of offset to width, float32 resolves a range to about 1e-5 of its width."""
_MAX_SCALE = 1e30


def choose_float32_transforms(system: ir.System) -> Transforms:
    """Return a transform for each variable that needs one. Category codes are never rescaled."""
    transforms = {}
    for variable in system.variables:
        if variable.range is None or variable.categories:
            continue
        low, high = variable.range
        transform = AxisTransform.from_range(low, high)
        unit = transform.unit
        if isinstance(variable, ir.Output) and not variable.defuzzifier.is_normalized:
            # A weighted sum is not shift-invariant, so it is only scaled.
            transform = AxisTransform(low / unit, high / unit, 0.0, unit)
        is_distant = abs(transform.origin) > _MAX_OFFSET_RATIO * (high - low)
        if is_distant or not 1 / _MAX_SCALE < unit < _MAX_SCALE:
            transforms[variable.index] = transform
    return transforms


def apply_transform(transform: AxisTransform | None, x: float) -> float:
    """Convert a value from the variable's own unit to the kernels' coordinates."""
    return (x - transform.origin) / transform.unit if transform else x


def invert_transform(transform: AxisTransform | None, x: float) -> float:
    """Convert a value from the kernels' coordinates to the variable's own unit."""
    return transform.origin + transform.unit * x if transform else x


def rescale_system(system: ir.System, transforms: Transforms) -> ir.System:
    """Return the same rules over the variables (x - origin) / unit."""
    if not transforms:
        return system
    return replace(
        system,
        inputs=tuple(_rescale_input(variable, transforms) for variable in system.inputs),
        outputs=tuple(_rescale_output(variable, transforms) for variable in system.outputs),
        derived=tuple(_rescale_derived(variable, transforms) for variable in system.derived),
    )


def _rescale_variable[V: ir.Variable](variable: V, transforms: Transforms) -> V:
    transform = transforms.get(variable.index)
    # A formula term is a value on an output, and a membership elsewhere.
    result_transform = transform if isinstance(variable, ir.Output) else None
    terms = tuple(
        _rescale_shape_term(term, transform)
        if isinstance(term, ir.ShapeTerm)
        else _rescale_formulas(term, transforms, result_transform)
        for term in variable.terms
    )
    return replace(variable, terms=terms, range=transform[:2] if transform else variable.range)


def _rescale_input(variable: ir.Input, transforms: Transforms) -> ir.Input:
    value = variable.missing_value
    value = None if value is None else apply_transform(transforms.get(variable.index), value)
    return replace(_rescale_variable(variable, transforms), missing_value=value)


def _rescale_derived(variable: ir.Derived, transforms: Transforms) -> ir.Derived:
    transform = transforms.get(variable.index)
    expression = _rescale_expression(variable.expression, transforms, transform)
    return replace(_rescale_variable(variable, transforms), expression=expression)


def _rescale_output(output: ir.Output, transforms: Transforms) -> ir.Output:
    transform = transforms.get(output.index)
    conclusions = {
        old: replace(
            old,
            function=_rescale_function(old.function, transform),
            lower=old.lower and _rescale_function(old.lower, transform),
        )
        if isinstance(old, ir.SetConclusion)
        else _rescale_formulas(old, transforms, transform)
        for old in output.conclusions
    }
    rules = tuple(
        replace(
            rule,
            premise=_rescale_premise(rule.premise, transforms),
            conclusion=conclusions[rule.conclusion],
        )
        for rule in output.rules
    )
    default = None if output.default is None else apply_transform(transform, output.default)
    return replace(_rescale_variable(output, transforms), rules=rules, default=default)


def _rescale_premise(node: ir.Premise, transforms: Transforms) -> ir.Premise:
    match node:
        case ir.Comparison(variable, _, threshold):
            return replace(node, threshold=apply_transform(transforms.get(variable), threshold))
        case ir.Conjunction() | ir.Disjunction():
            operands = tuple(_rescale_premise(operand, transforms) for operand in node.operands)
            return replace(node, operands=operands)
        case ir.Hedged() | ir.IfMissing():
            return replace(node, operand=_rescale_premise(node.operand, transforms))
        case ir.Membership() | ir.Concluded() | ir.IsMissing() | ir.Otherwise() | ir.Always():
            return node


def _rescale_shape_term(term: ir.ShapeTerm, transform: AxisTransform | None) -> ir.ShapeTerm:
    if (bound := term.lower_bound) and bound.shape:
        bound = replace(bound, parameters=_rescale_function(term.lower, transform).parameters)
    return replace(term, function=_rescale_function(term.function, transform), lower_bound=bound)


def _rescale_formulas[T: ir.FormulaTerm | ir.FormulaConclusion](
    owner: T, transforms: Transforms, result_transform: AxisTransform | None
) -> T:
    ends = [_rescale_expression(end, transforms, result_transform) for end in owner.expressions]
    return replace(owner, expression=ends[0], upper_expression=owner.upper_expression and ends[1])


def _rescale_function(
    function: MembershipFunction, transform: AxisTransform | None
) -> MembershipFunction:
    if transform is None:
        return function
    rescale = function.shape.rescale_parameters
    return replace(
        function, parameters=rescale(function.parameters, transform.origin, transform.unit)
    )


def _rescale_expression(
    expression: ir.Expression, transforms: Transforms, result_transform: AxisTransform | None
) -> ir.Expression:
    postfix: list[float | str] = []
    for item in expression.formula.postfix:
        postfix.append(item)
        if transform := transforms.get(expression.indices.get(str(item), -1)):
            postfix += [transform.unit, "*()", transform.origin, "+()"]
    if result_transform:
        postfix += [result_transform.origin, "-()", result_transform.unit, "/()"]
    if len(postfix) == len(expression.formula.postfix):
        return expression
    formula = expression.formula.replace_unchecked(postfix=tuple(postfix))
    # Expanding an affine formula here cancels the offsets in double precision.
    if coefficients := formula.to_affine():
        constant = coefficients.pop("", None)
        formula = Formula.from_coefficients(coefficients, constant)
    return replace(expression, formula=formula)
