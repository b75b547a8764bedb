"""Decoding xarray rasters, and evaluating on their common grid."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
lazy import xarray as xr

from fuzzylang.data.categories import find_code
from fuzzylang.data.columns import ColumnSpec
from fuzzylang.data.libraries import is_instance, is_quantity
from fuzzylang.data.matching import find_candidates, match_columns, strip_brackets
from fuzzylang.data.scalars import split_quantity
from fuzzylang.diagnostics import InputError, format_list

_FILL_ATTRIBUTES = ("_FillValue", "missing_value", "nodata", "nodatavals")
_PACKING_ATTRIBUTES = ("scale_factor", "add_offset", "_Unsigned")
# GDAL-based readers store these as a sequence with an item for each band.
_BAND_ATTRIBUTES = {
    "nodatavals": "nodatavals",
    "units": "units",
    "scales": "scale_factor",
    "offsets": "add_offset",
}


def is_raster(value: Any) -> bool:
    """Return whether `value` is one xarray array."""
    return is_instance(value, "xarray", "DataArray", "Variable")


def decode_raster(raster: Any, unit: str) -> tuple[Any, str]:
    """Unpack a raster and replace its fill values with NaN. A chunked raster stays lazy.

    Parameters
    ----------
    raster
        An xarray `DataArray` or `Variable`. It is not modified.
    unit
        The unit that its label states, which applies if the raster states none.

    Returns
    -------
    raster, unit
    """
    attributes = _get_band_attributes(raster.attrs, 0, 1)
    if isinstance(stated := attributes.get("units"), str):
        unit = strip_brackets(stated.strip()) or unit
    if is_quantity(getattr(raster, "variable", raster)._data):
        magnitude, unit = split_quantity(raster.data, unit)
        raster = raster.copy(deep=False, data=magnitude)
    if raster.dtype.kind not in "fiu":
        return raster, unit
    decoded = variable = getattr(raster, "variable", raster).to_base_variable()
    if packing := {name: attributes[name] for name in _PACKING_ATTRIBUTES if name in attributes}:
        packed = xr.Dataset({"__packed__": (variable.dims, variable.data, packing)})
        decoded = xr.decode_cf(packed).variables["__packed__"]
    for name in _FILL_ATTRIBUTES:
        for fill in np.ravel(attributes.get(name, ())):
            if isinstance(fill, np.number) and not np.isnan(fill):
                # As a Python number, it is compared in the raster's own precision.
                decoded = decoded.where(variable != fill.item())
    return raster if decoded is variable else raster.copy(deep=False, data=decoded.data), unit


def decode_flags(raster: Any, spec: ColumnSpec) -> Any:
    """Translate a raster's own codes, which its CF attributes name, to the codes of `spec`.

    A value whose meaning is not a category becomes infinite, which is an invalid input.
    """
    flags, meanings = (
        np.ravel(raster.attrs.get("flag_values", ())),
        raster.attrs.get("flag_meanings"),
    )
    if not (spec.categories and isinstance(meanings, str) and len(meanings.split()) == len(flags)):
        return raster
    result = raster.where(raster.isnull(), np.inf)
    for flag, meaning in zip(flags, meanings.split(), strict=True):
        if (code := find_code(meaning, spec.categories)) is not None:
            result = result.where(raster != flag, code)
    result.attrs, result.encoding = get_georeference([raster.attrs]), raster.encoding
    return result


def _get_band_attributes(attributes: Mapping[str, Any], band: int, count: int) -> dict[str, Any]:
    result = dict(attributes)
    for name, scalar_name in _BAND_ATTRIBUTES.items():
        if np.shape(attributes.get(name, ())) == (count,):
            result[scalar_name] = result.pop(name)[band]
    return result


def split_bands(raster: Any, specs: tuple[ColumnSpec, ...]) -> Any:
    """Return a dataset of bands if a dimension's labels name the columns, or else `raster`.

    Raises
    ------
    InputError
        If the labels are evidently names, but do not match every column.
    """
    failure = None
    for dimension, index in raster.indexes.items():
        if dimension not in raster.dims or index.inferred_type != "string":
            continue
        labels = tuple(index)
        try:
            matches = match_columns(labels, specs)
        except InputError as error:
            # A misspelled band must not fall back to matching by position.
            is_last = raster.ndim > 1 and dimension == raster.dims[-1]
            if is_last or any(find_candidates(labels, specs)):
                failure = error
            continue
        bands = {}
        for position, _, _ in matches:
            band = bands[labels[position]] = raster.isel({dimension: position}, drop=True)
            band.attrs = _get_band_attributes(raster.attrs, position, len(labels))
        return xr.Dataset(bands, attrs=raster.attrs)
    if failure:
        raise failure
    return raster


def apply_to_rasters(
    function: Callable[[Sequence[Any]], Any], values: Sequence[Any], outputs: Sequence[ColumnSpec]
) -> list[Any]:
    """Apply a function of arrays to decoded rasters and numbers, broadcast by dimension name.

    Parameters
    ----------
    function
        Takes an array for each input, and returns one for each output.
    values
        A raster or a number for each input.
    outputs
        The names and units of the results.

    Returns
    -------
    list
        A raster for each output, with the inputs' coordinates and georeference.

    Raises
    ------
    InputError
        If the rasters have different coordinates.
    """
    try:
        result = xr.apply_ufunc(
            lambda *arrays: tuple(function(arrays)) if len(outputs) > 1 else function(arrays)[0],
            *values,
            output_core_dims=[()] * len(outputs),
            join="exact",
            dask="allowed",
            keep_attrs=True,
        )
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"the inputs are not on one grid: {error!s:.200}. Try .interp_like()."
        ) from None
    rasters = list(result) if len(outputs) > 1 else [result]
    # xarray silently drops coordinates that conflict, such as the latitudes of two swaths.
    coordinates = {n for v in values for n, c in getattr(v, "coords", {}).items() if c.ndim}
    if dropped := coordinates.difference(getattr(rasters[0], "coords", ())):
        raise InputError(f"the inputs are not on one grid: they differ in {format_list(dropped)}")
    sources = list(filter(is_raster, values))
    for raster, output in zip(rasters, outputs, strict=True):
        raster.encoding = get_georeference([source.encoding for source in sources])
        raster.attrs = get_georeference([source.attrs for source in sources])
        raster.attrs |= {"units": output.unit} if output.unit else {}
        if hasattr(raster, "name"):
            raster.name = output.name
    return rasters


def get_georeference(sources: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the inputs' attributes that also hold for a result, unlike units and fill values."""
    names = ("grid_mapping", "crs")
    return {name: source[name] for source in sources[::-1] for name in names if name in source}
