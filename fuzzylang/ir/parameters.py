"""The parameter vector: the numbers of a system that can change while its structure stays.

It holds the weight of each written rule, then at their `offset` the parameters of each shape and
the numbers of each expression and `LowerBound`. Ranges, the heights of type-1 and upper
memberships, hedge amounts and thresholds are structure.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fuzzylang.ir.expressions import Expression
from fuzzylang.ir.system import (
    Conclusion,
    FormulaConclusion,
    FormulaTerm,
    LowerBound,
    Output,
    Rule,
    SetConclusion,
    ShapeTerm,
    System,
    Term,
    Variable,
)


def get_parameters(system: System) -> list[float]:
    """Return the parameter vector of `system`."""
    vector = [0.0] * system.parameter_count
    for offset, values in _iterate_blocks(system):
        vector[offset : offset + len(values)] = values
    return vector


def _iterate_blocks(system: System) -> Iterator[tuple[int, Sequence[float]]]:
    for variable in system.variables:
        for term in variable.terms:
            if isinstance(term, ShapeTerm):
                yield term.offset, term.function.parameters
                if term.lower_bound:
                    yield term.lower_bound.offset, term.lower_bound.numbers
            else:
                yield from ((end.offset, end.numbers) for end in term.expressions)
    for derived in system.derived:
        yield derived.expression.offset, derived.expression.numbers
    for rule in (rule for output in system.outputs for rule in output.rules):
        yield rule.index, (rule.weight,)
        if isinstance(rule.conclusion, FormulaConclusion) and rule.conclusion.term is None:
            yield from ((end.offset, end.numbers) for end in rule.conclusion.expressions)


def replace_parameters(system: System, vector: Sequence[float]) -> System:
    """Return `system` with another parameter vector, which the caller must keep valid.

    Premises, and the terms whose numbers do not change, are shared with `system`.
    """
    values = [float(value) for value in vector]
    if len(values) != system.parameter_count:
        raise ValueError(f"vector must have {system.parameter_count} items, got {len(values)}")
    return replace(
        system,
        inputs=tuple(_replace_terms(variable, values) for variable in system.inputs),
        outputs=tuple(_replace_output(output, values) for output in system.outputs),
        derived=tuple(
            replace(_replace_terms(v, values), expression=_replace_numbers(v.expression, values))
            for v in system.derived
        ),
    )


def _replace_numbers(expression: Expression, values: list[float]) -> Expression:
    numbers = expression.numbers
    new_numbers = values[expression.offset : expression.offset + len(numbers)]
    if new_numbers == numbers:
        return expression
    remaining, formula = iter(new_numbers), expression.formula
    postfix = tuple(item if isinstance(item, str) else next(remaining) for item in formula.postfix)
    return replace(expression, formula=formula.replace_unchecked(postfix=postfix))


def _replace_term(term: Term, values: list[float]) -> Term:
    if isinstance(term, FormulaTerm):
        replaced = FormulaTerm(term.name, *(_replace_numbers(e, values) for e in term.expressions))
        return term if replaced == term else replaced
    parameters = tuple(values[term.offset : term.offset + len(term.function.parameters)])
    lower_bound = term.lower_bound and _replace_lower_bound(term.lower_bound, values)
    if parameters == term.function.parameters and lower_bound == term.lower_bound:
        return term
    return ShapeTerm(
        term.name, replace(term.function, parameters=parameters), term.offset, lower_bound
    )


def _replace_lower_bound(bound: LowerBound, values: list[float]) -> LowerBound:
    end = bound.offset + len(bound.parameters)
    lag = None if bound.lag is None else values[end + 1]
    return replace(bound, parameters=tuple(values[bound.offset : end]), height=values[end], lag=lag)


def _replace_terms[V: Variable](variable: V, values: list[float]) -> V:
    return replace(variable, terms=tuple(_replace_term(term, values) for term in variable.terms))


def _replace_output(output: Output, values: list[float]) -> Output:
    output = _replace_terms(output, values)
    shared = {id(rule.conclusion): rule.conclusion for rule in output.rules}
    conclusions = {key: _replace_conclusion(c, output.terms, values) for key, c in shared.items()}
    rules = (
        Rule(r.index, r.conclusion_index, r.premise, values[r.index], conclusions[id(r.conclusion)])
        for r in output.rules
    )
    return replace(output, rules=tuple(rules))


def _replace_conclusion(
    conclusion: Conclusion, terms: Sequence[Term], values: list[float]
) -> Conclusion:
    if isinstance(conclusion, FormulaConclusion):
        expression, *upper = (_replace_numbers(end, values) for end in conclusion.expressions)
        return FormulaConclusion(conclusion.term, expression, conclusion.implication, *upper)
    term = terms[conclusion.term]
    assert isinstance(term, ShapeTerm)
    return SetConclusion.from_term(conclusion.term, term, conclusion.hedges, conclusion.implication)
