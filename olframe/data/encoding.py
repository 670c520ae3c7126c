"""From a page's columns to the model's coordinates and labels."""

import itertools
import operator

import numpy as np

from olframe.data.cells import category, folded, quoted
from olframe.data.derived_pages import Coded, derive_page, first_rows
from olframe.data.features import MAX_FEATURES, Features
from olframe.data.kinds import MEASUREMENTS, kind_of_text
from olframe.data.libsvm import SparsePage
from olframe.data.matrices import hashed, merged
from olframe.data.page import Page
from olframe.data.roles import Roles
from olframe.data.schema import Schema
from olframe.engine.sources import LIMIT
from olframe.geometry.vectors import Array
from olframe.protocol.batch import SparseMatrix
from olframe.protocol.loss import Loss
from olframe.registry.specs import describe


def encode_page(page: Page, roles: Roles, schema: Schema, learning: bool) -> Array | SparseMatrix:
    """Dense rows, unless the model has categories or counts. A gap is NaN in either."""
    features = schema.features
    names, places = _numbers(roles, schema)
    cure = "--only or --ignore" if schema.experts else "--categorical, --only or --ignore"
    values = page.numbers(names, f"; for a column of text, see {cure}")
    if learning and features.undecided:
        filled = ~np.isnan(values).all(axis=0)
        if decided := features.undecided.intersection(itertools.compress(names, filled)):
            features.undecided -= decided
            schema.derivation.meet(features, {})
    width, counts = features.width or len(names), {}
    if schema.derivation.columns:
        numbers = dict(zip(names, values.T, strict=True))
        counts = derive_page(page, numbers, roles.categories, schema, learning)
        derived = {name: counts.pop(name) for name in schema.derivation.of_kind("numbers")}
        values = np.column_stack([values, *(np.array(it)[codes] for it, codes in derived.values())])
        places += [features.numbers[name] for name in derived]
    elif len(names) == width and not features.categories:
        return values
    gaps = [features.numbers[name] for name in roles.absent if name in features.numbers]
    values = np.pad(values, ((0, 0), (0, len(gaps))), constant_values=np.nan) if gaps else values
    coordinates = np.array(places + gaps, np.int64)
    if len(coordinates) < width or features.categories:
        return _sparse(page, roles, schema, values, coordinates, counts, learning)
    return values[:, np.argsort(coordinates)].copy()


def encode_indices(page: SparsePage, schema: Schema, learning: bool) -> SparseMatrix:
    features, highest = schema.features, int(page.indices.max(initial=0))
    schema.derivation.require_nameless()
    rows = SparseMatrix(page.data, page.indices, page.indptr, (len(page.labels), highest + 1))
    if features.hash_bits:
        rows = hashed(rows, features.hash_bits)
    elif highest >= MAX_FEATURES:
        position = np.searchsorted(page.indptr, page.indices.argmax(), "right") - 1
        problem = f"index {highest} is past the limit of {MAX_FEATURES - 1:,}: give --hash-bits"
        raise page.labels.refusal(int(position), None, problem)
    width = max(features.width, rows.shape[1])
    if learning:
        features.width = width
    return rows._replace(shape=(len(page.labels), width))


def encode_labels(page: Page, column: str, schema: Schema, loss: Loss) -> Array:
    if loss.has_classes:
        return encode_classes(page, column, schema)
    labels = page.numbers([column], "; for classes, give --loss logistic or softmax")[:, 0]
    # The engine checks a label when it scores it, and one that waits in a block it only learns.
    with np.errstate(all="ignore"):
        fit = (np.abs(labels) <= LIMIT) & np.isfinite(loss.value(0.5 + 0 * labels, labels))
    if (unfit := ~fit & ~np.isnan(labels)).any():
        label = labels[position := int(unfit.argmax())]
        problem = f"the {describe(loss)} loss is not defined for the label {label:g}"
        too_large = f"the label {label:g} is beyond the limit of ±{LIMIT:g}"
        raise page.refusal(position, column, problem if abs(label) <= LIMIT else too_large)
    return labels


def encode_weights(page: Page, column: str | None, labels: Array) -> Array | None:
    if column is None:
        return None
    weights = page.numbers([column])[:, 0]
    if (unfit := ~((weights >= 0) & (weights <= LIMIT) | np.isnan(labels))).any():
        problem = f"a sample weight must be from 0 to {LIMIT:g}"
        raise page.refusal(int(unfit.argmax()), column, problem)
    return weights


def encode_classes(page: Page, column: str, schema: Schema) -> Array:
    """Signs or the numbers of classes, and NaN for a row with no label."""
    texts, codes = page.coded(column)
    with page.locating(column, codes):
        schema.classes, labels = schema.classes.encode(texts, codes, schema.options.missing, False)
    return labels


def _numbers(roles: Roles, schema: Schema) -> tuple[list[str], list[int]]:
    """The columns of numbers, in the order of their coordinates, and those."""
    features = schema.features
    if features.nameless:
        places = {name: features.position(name) for name in roles.numbers + roles.categories}
    elif not features.width:  # Nothing has been learned.
        places = {name: at for at, name in enumerate(roles.numbers)}
    else:
        places = {name: features.place_of_number(name) for name in roles.numbers}
    names = sorted(places, key=places.__getitem__)
    return names, [places[name] for name in names]


def _sparse(
    page: Page,
    roles: Roles,
    schema: Schema,
    values: Array,
    places: Array,
    counts: dict[str, Coded],
    learning: bool,
) -> SparseMatrix:
    features, missing = schema.features, page.notation.missing
    coded = {}
    for column in features.categories:
        if column in roles.categories and column not in schema.derivation.replaced:
            texts, codes = page.coded(column)
            coded[column] = [category(text, missing) for text in texts], codes
            if learning and len(features.categories[column]) <= 1:
                _refuse_late_numbers(page, column, texts, codes, schema)
    if learning and not features.hash_bits:
        _add_categories(schema, coded, counts)
    indices = np.empty((len(page), len(places) + len(coded)), np.int64)
    data = np.ones(indices.shape)
    indices[:, : len(places)], data[:, : len(places)] = places, values
    for slot, (column, (names, codes)) in enumerate(coded.items(), len(places)):
        found = [-1 if it is None else features.place_of_category(column, it) for it in names]
        indices[:, slot] = np.array(found)[codes]
    order = np.argsort(indices, axis=1, kind="stable")
    indices, data = np.take_along_axis(indices, order, 1), np.take_along_axis(data, order, 1)
    stored = (data != 0) & (indices >= 0)
    indptr = np.append(0, np.cumsum(stored.sum(axis=1)))
    rows = SparseMatrix(data[stored], indices[stored], indptr, (len(page), features.width))
    if counts:
        rows = _side_by_side([rows, *(_counted(features, *it) for it in counts.items())])
    return merged(rows) if features.hash_bits else rows


def _counted(features: Features, column: str, coded: Coded) -> SparseMatrix:
    """A derived column of counts, without the names that have no coordinate."""
    cells, codes = coded
    names = list(itertools.chain.from_iterable(cells))
    place_of = {name: features.place_of_category(column, name) for name in set(names)}
    places = np.array([place_of[name] for name in names], int)
    amounts = np.array([amount for cell in cells for amount in cell.values()], float)
    stored = (places >= 0) & (amounts != 0)
    starts = np.append(0, np.cumsum(stored))[np.cumsum([0, *map(len, cells)])]
    lengths = np.diff(starts)[codes]
    indptr = np.append(0, np.cumsum(lengths))
    taken = np.repeat(starts[codes] - indptr[:-1], lengths) + np.arange(indptr[-1])
    shape = len(codes), features.width
    return SparseMatrix(amounts[stored][taken], places[stored][taken], indptr, shape)


def _side_by_side(parts: list[SparseMatrix]) -> SparseMatrix:
    """Each row's entries in all the parts, in the order of their coordinates."""
    count, width = parts[0].shape
    rows = np.concatenate([np.repeat(np.arange(count), np.diff(it.indptr)) for it in parts])
    indices = np.concatenate([it.indices for it in parts])
    order = np.argsort(rows * width + indices, kind="stable")
    data, indptr = np.concatenate([it.data for it in parts]), np.sum([it.indptr for it in parts], 0)
    return SparseMatrix(data[order], indices[order], indptr, (count, width))


def _refuse_late_numbers(
    page: Page, column: str, texts: list[str], codes: Array, schema: Schema
) -> None:
    """A column that opens with a long run of some marker, such as ND, looks like text at first."""
    if folded(column) in map(folded, schema.options.categorical):
        return
    first = texts[: 10 * MEASUREMENTS]
    numeric = [at for at, text in enumerate(first) if kind_of_text(text) == "numbers"]
    if len(numeric) >= max(MEASUREMENTS, len(first) - 2) and numeric[0] > 0:
        marker, position = quoted(first[0]), int((codes == numeric[0]).argmax())
        cure = f"give --missing {marker} if that marks a missing value, or else --categorical"
        raise page.refusal(position, column, f"numbers follow rows of {marker}: {cure}")


def _add_categories(schema: Schema, coded: dict[str, Coded], counts: dict[str, Coded]) -> None:
    """In the order in which rows read one by one would have brought them."""
    arrivals = []
    for column, known in schema.features.categories.items():
        if column in coded:
            names, codes = coded[column]
            firsts = zip(first_rows(codes).tolist(), names, strict=True)
            arrivals += [(row, column, it) for row, it in firsts if not (it is None or it in known)]
        elif column in counts:
            cells, codes = counts[column]
            firsts = zip(first_rows(codes).tolist(), cells, strict=True)
            arrivals += [(row, column, it) for row, own in firsts for it in own if it not in known]
    for _, column, name in sorted(arrivals, key=operator.itemgetter(0)):
        schema.features.add_category(column, name)
