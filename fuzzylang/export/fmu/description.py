"""What a unit consists of, and its modelDescription.xml."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from fuzzylang.diagnostics import make_printable
from fuzzylang.version import VERSION


@dataclass(frozen=True, kw_only=True)
class UnitVariable:
    """A ScalarVariable. Its value reference is its index in `Unit.variables`."""

    name: str
    causality: Literal["input", "output"]
    unit: str = ""
    range: tuple[float, float] | None = None
    start: float | None = None
    items: Mapping[str, int] = field(default_factory=dict)
    """If there are any, the variable is an Enumeration, and not a Real."""
    dependencies: tuple[int, ...] = ()
    """The inputs that an output reads."""


@dataclass(frozen=True, kw_only=True)
class Unit:
    """A controller, as C that computes its outputs at a communication point."""

    identifier: str
    name: str
    variables: tuple[UnitVariable, ...]
    sources: Mapping[str, str]
    """The text of each `.c` and `.h` file, by name."""
    body: tuple[str, ...]
    """The statements of `const char *compute(double *values, const double *previous)`.

    Both arrays are indexed by value reference. `previous` holds the values of the last completed
    step, and NaN for an output before the first. It returns a warning, or NULL.
    """
    sample_time: float | None = None
    """If given, each step must be a multiple of it, and calls `compute` once for each sample."""


def format_description(unit: Unit, guid: str, source_names: list[str]) -> bytes:
    """Return modelDescription.xml, with its elements in the order of the FMI 2.0 schema."""
    root = Element(
        "fmiModelDescription",
        fmiVersion="2.0",
        generationTool=f"fuzzylang {VERSION}",
        modelName=make_printable(unit.name),
        guid=guid,
        variableNamingConvention="flat",
    )
    interface = SubElement(
        root,
        "CoSimulation",
        modelIdentifier=unit.identifier,
        canHandleVariableCommunicationStepSize="false" if unit.sample_time else "true",
        canNotUseMemoryManagementFunctions="true",
        canGetAndSetFMUstate="true",
    )
    source_files = SubElement(interface, "SourceFiles")
    source_files.extend(Element("File", name=name) for name in source_names)
    units, types = SubElement(root, "UnitDefinitions"), SubElement(root, "TypeDefinitions")
    unit_names = dict.fromkeys(
        make_printable(v.unit) for v in unit.variables if v.unit and not v.items
    )
    units.extend(Element("Unit", name=name) for name in unit_names)
    if unit.sample_time:
        SubElement(root, "DefaultExperiment", stepSize=repr(unit.sample_time))
    variables, structure = SubElement(root, "ModelVariables"), SubElement(root, "ModelStructure")
    unknowns = [SubElement(structure, tag) for tag in ("Outputs", "InitialUnknowns")]
    for reference, variable in enumerate(unit.variables):
        variables.append(_make_variable(variable, reference, types))
        for parent in unknowns if variable.causality == "output" else ():
            # Unlike value references, these indices start at 1.
            dependencies = " ".join(str(index + 1) for index in variable.dependencies)
            SubElement(parent, "Unknown", index=str(reference + 1), dependencies=dependencies)
    for element in (units, types):
        if not len(element):
            root.remove(element)
    indent(root)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode").encode() + b"\n"


def _make_variable(variable: UnitVariable, reference: int, types: Element) -> Element:
    """Return a ScalarVariable, and add the type of an Enumeration to `types`."""
    name = make_printable(variable.name)
    element = Element(
        "ScalarVariable",
        name=name,
        valueReference=str(reference),
        causality=variable.causality,
        variability="discrete" if variable.items else "continuous",
    )
    if variable.items:
        # A type may not have the name of a variable, and no variable's name has a space.
        value = SubElement(element, "Enumeration", declaredType=f"{name} type")
        enumeration = SubElement(
            SubElement(types, "SimpleType", name=f"{name} type"), "Enumeration"
        )
        for item, code in variable.items.items():
            SubElement(enumeration, "Item", name=make_printable(item), value=str(code))
    else:
        value = SubElement(element, "Real")
        if variable.unit:
            value.set("unit", make_printable(variable.unit))
        if variable.range:
            value.attrib.update(min=repr(variable.range[0]), max=repr(variable.range[1]))
    if variable.start is not None:
        value.set("start", repr(int(variable.start) if variable.items else variable.start))
    return element
