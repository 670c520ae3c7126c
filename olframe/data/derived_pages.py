"""Derived columns for a page of rows, computed once for each distinct set of inputs."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from olframe.data.cells import category
from olframe.data.derivation import computed
from olframe.data.moments import read_moments
from olframe.data.page import Page
from olframe.data.schema import Schema
from olframe.geometry.vectors import Array

Coded = tuple[list[Any], Array]
"""A column's distinct cells in order of first appearance, and each row's place among them."""


def derive_page(
    page: Page, numbers: Mapping[str, Array], texts: Sequence[str], schema: Schema, learning: bool
) -> dict[str, Coded]:
    """`numbers` and `texts` are the columns that the page gives. Any other is missing."""
    derivation, coded = schema.derivation, dict[str, Coded]()
    for name in sorted(derivation.inputs - derivation.columns.keys()):
        if name in numbers:
            coded[name] = _coded(numbers[name])
        elif name in texts:
            coded[name] = _texts(page, name, schema, learning)
        else:
            coded[name] = [None], np.zeros(len(page), int)
    for name, column in derivation.columns.items():
        inputs, codes = [coded[it] for it in column.inputs], np.zeros(len(page), np.int64)
        for cells, own in inputs:
            codes = _coded(codes.astype(np.int64) * len(cells) + own)[1]
        rows = first_rows(codes)
        cells = [[cells[at] for at in own[rows].tolist()] for cells, own in inputs]
        coded[name] = [computed(column, each) for each in zip(*cells, strict=True)], codes
    return {name: coded[name] for name in derivation.columns}


def first_rows(codes: Array) -> Array:
    """Where each code first appears, given that they count up from 0 as they do."""
    highest = np.maximum.accumulate(codes)
    return np.searchsorted(highest, np.arange(highest[-1] + 1 if len(codes) else 0))


def _coded(values: Array) -> Coded:
    coded = pa.array(values).dictionary_encode()
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _texts(page: Page, column: str, schema: Schema, learning: bool) -> Coded:
    texts, codes = page.coded(column)
    cells = [category(text, page.notation.missing) for text in texts]
    if schema.derivation.sources.get(column) != "dates":
        return cells, codes
    with page.locating(column, codes):
        return read_moments(cells, schema.times if learning else copy.copy(schema.times)), codes
